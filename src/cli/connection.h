// A libpq connection whose failures are exceptions, and whose waits obey Ctrl-C.
#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace restock::cli {

// What is left empty comes from the PG* variables, as in psql.
struct Server {
    std::string dbname; // or a connection string or URI
    std::string host;
    std::string port;
    std::string user;
};

// The server could not be reached, or was lost.
class ConnectionError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// what() is the server's message with its detail, hint and context.
class SqlError : public std::runtime_error {
public:
    explicit SqlError(const PGresult *result);
    const std::string &sqlstate() const { return sqlstate_; }

private:
    std::string sqlstate_;
};

class Result {
public:
    explicit Result(PGresult *result) : result_(result, PQclear) {}

    int rows() const { return PQntuples(raw()); }
    int columns() const { return PQnfields(raw()); }
    // Empty for NULL.
    std::string text(int row, int column) const { return PQgetvalue(raw(), row, column); }
    std::string text(int row, const char *column) const;
    int64_t number(int row, const char *column) const { return std::stoll(text(row, column)); }
    // Of a bytea.
    std::string bytes(int row, const char *column) const;
    PGresult *raw() const { return result_.get(); }

private:
    std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

// The text of $1, $2, ...; nullopt is NULL.
using Parameters = std::vector<std::optional<std::string>>;

class Connection {
public:
    explicit Connection(const Server &server);

    // Runs one statement. After COPY ... FROM STDIN, go on with put_copy_data() and end_copy().
    Result exec(const std::string &sql, const Parameters &parameters = {});

    // exec() in two halves.
    void send(const std::string &sql, const Parameters &parameters = {});
    Result finish();
    // Waits until finish() would not block on one of these, and gives that one.
    static Connection &wait_for_any(std::span<Connection *const> connections);

    void put_copy_data(std::string_view data);
    // With a reason, makes the COPY fail.
    Result end_copy(const char *abort_reason = nullptr);

    PGconn *raw() const { return connection_.get(); }

private:
    static void await_sockets(std::span<Connection *const> connections, short events);
    [[noreturn]] void fail() const;
    void flush();
    void cancel();

    std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
    std::chrono::steady_clock::time_point next_cancel_;
};

} // namespace restock::cli
