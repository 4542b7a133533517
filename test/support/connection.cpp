#include "support/connection.h"

#include <chrono>
#include <thread>
#include <utility>

namespace restock::test {

SqlError::SqlError(std::string sqlstate, const std::string &message)
    : std::runtime_error(message), sqlstate_(std::move(sqlstate))
{
}

std::optional<std::string> Result::at(int row, int column) const
{
    if (row < 0 || row >= rows() || column < 0 || column >= columns())
        throw std::out_of_range("the result has no such row or column");
    if (PQgetisnull(result_.get(), row, column) != 0)
        return std::nullopt;
    return PQgetvalue(result_.get(), row, column);
}

int64_t Result::number(const char *column) const
{
    return std::stoll(at(0, PQfnumber(result_.get(), column)).value());
}

std::vector<std::string> Result::lines() const
{
    std::vector<std::string> lines(rows());
    for (int row = 0; row < rows(); row++)
        for (int column = 0; column < columns(); column++)
            lines[row] += (column > 0 ? "|" : "") + at(row, column).value_or("");
    return lines;
}

Connection::Connection(const std::string &conninfo)
    : connection_(PQconnectdb(conninfo.c_str()), PQfinish)
{
    if (PQstatus(raw()) != CONNECTION_OK)
        throw SqlError("", PQerrorMessage(raw()));
    exec("SET client_min_messages = warning");
}

Result Connection::checked(PGresult *raw_result, const std::string &sql) const
{
    Result result(raw_result);
    const ExecStatusType status = PQresultStatus(raw_result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY)
        return result;

    constexpr size_t longest_quote = 2000;
    const char *sqlstate = PQresultErrorField(raw_result, PG_DIAG_SQLSTATE);
    throw SqlError(sqlstate != nullptr ? sqlstate : "",
                   PQerrorMessage(raw()) + ("STATEMENT:  " + sql.substr(0, longest_quote)));
}

Result Connection::exec(const std::string &sql)
{
    return checked(PQexec(raw(), sql.c_str()), sql);
}

Result Connection::exec(const std::string &sql, const std::vector<std::string> &parameters)
{
    std::vector<const char *> values;
    values.reserve(parameters.size());
    for (const std::string &parameter : parameters)
        values.push_back(parameter.c_str());
    return checked(PQexecParams(raw(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                values.data(), nullptr, nullptr, 0),
                   sql);
}

std::string Connection::value(const std::string &sql)
{
    const std::vector<std::string> rows = lines(sql);
    if (rows.size() != 1)
        throw std::runtime_error(std::to_string(rows.size()) + " rows instead of one from " + sql);
    return rows.front();
}

std::string Connection::sqlstate(const std::string &sql)
{
    try {
        exec(sql);
        return "00000";
    } catch (const SqlError &error) {
        if (error.sqlstate().empty())
            throw;
        return error.sqlstate();
    }
}

bool Connection::roll_back()
{
    const bool idle = PQtransactionStatus(raw()) == PQTRANS_IDLE;
    PQclear(PQexec(raw(), idle ? "SELECT pg_sleep(0.001)" : "ROLLBACK"));
    return PQstatus(raw()) == CONNECTION_OK;
}

void Connection::wait_until(const std::string &condition)
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (value(condition) != "t") {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("gave up waiting for " + condition);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

void Connection::copy(const std::string &sql, const std::string &data)
{
    PGresult *start = PQexec(raw(), sql.c_str());
    if (PQresultStatus(start) != PGRES_COPY_IN) {
        checked(start, sql);
        throw std::runtime_error("not a COPY FROM STDIN: " + sql);
    }
    PQclear(start);
    sent_ = sql;
    if (PQputCopyData(raw(), data.data(), static_cast<int>(data.size())) != 1 ||
        PQputCopyEnd(raw(), nullptr) != 1)
        throw SqlError("", PQerrorMessage(raw()));
    finish();
}

void Connection::send(const std::string &sql)
{
    sent_ = sql;
    if (PQsendQuery(raw(), sql.c_str()) == 0)
        throw SqlError("", PQerrorMessage(raw()));
}

Result Connection::finish()
{
    // An error ends the statements, so it is always the last result.
    PGresult *last = nullptr;
    while (PGresult *next = PQgetResult(raw()))
        PQclear(std::exchange(last, next));
    return checked(last, sent_);
}

std::string Connection::literal(const std::string &text) const
{
    const std::unique_ptr<char, decltype(&PQfreemem)> quoted(
        PQescapeLiteral(raw(), text.data(), text.size()), PQfreemem);
    if (!quoted)
        throw SqlError("", PQerrorMessage(raw()));
    return quoted.get();
}

} // namespace restock::test
