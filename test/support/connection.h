// A small libpq wrapper for the tests and the benchmarks. Failures are exceptions.
#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace restock::test {

class SqlError : public std::runtime_error {
public:
    SqlError(std::string sqlstate, const std::string &message);
    // Empty when the connection was lost.
    const std::string &sqlstate() const { return sqlstate_; }

private:
    std::string sqlstate_;
};

class Result {
public:
    explicit Result(PGresult *result) : result_(result, PQclear) {}

    int rows() const { return PQntuples(result_.get()); }
    int columns() const { return PQnfields(result_.get()); }
    // Empty for NULL.
    std::optional<std::string> at(int row, int column) const;
    // A column of the first row, by name.
    int64_t number(const char *column) const;
    // Each row as psql -At shows it: columns joined by '|', NULL as nothing.
    std::vector<std::string> lines() const;

private:
    std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

class Connection {
public:
    // Whatever conninfo leaves out comes from the environment.
    explicit Connection(const std::string &conninfo);

    // Runs one or more statements, and gives the last result.
    Result exec(const std::string &sql);
    // Runs one statement with $1, $2, ...
    Result exec(const std::string &sql, const std::vector<std::string> &parameters);

    std::vector<std::string> lines(const std::string &sql) { return exec(sql).lines(); }
    // The only row of the result.
    std::string value(const std::string &sql);
    int64_t number(const std::string &sql) { return std::stoll(value(sql)); }
    // The SQLSTATE that the statements raise, or "00000".
    std::string sqlstate(const std::string &sql);
    // Ends any transaction; false if the connection is lost.
    bool roll_back();
    // Repeats a query until it gives true; throws after a minute.
    void wait_until(const std::string &condition);

    // Runs a COPY ... FROM STDIN statement.
    void copy(const std::string &sql, const std::string &data);

    // exec() in two halves, for a statement that is expected to block.
    void send(const std::string &sql);
    Result finish();

    std::string literal(const std::string &text) const;
    int backend_pid() const { return PQbackendPID(connection_.get()); }
    PGconn *raw() const { return connection_.get(); }

private:
    Result checked(PGresult *raw_result, const std::string &sql) const;

    std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
    std::string sent_;
};

} // namespace restock::test
