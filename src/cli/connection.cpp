#include "cli/connection.h"

#include "cli/interrupt.h"

#include <poll.h>

#include <array>

namespace restock::cli {
namespace {

// A signal just before poll() is noticed this much later at worst.
constexpr int poll_milliseconds = 200;

std::string trimmed(std::string message)
{
    message.erase(message.find_last_not_of('\n') + 1);
    return message;
}

PGconn *connect(const Server &server)
{
    // Later keywords win, so a connection string overrides the options, as in psql.
    const std::array<const char *, 6> keywords{
        "host", "port", "user", "dbname", "fallback_application_name", nullptr};
    const std::array<const char *, 6> values{server.host.c_str(), server.port.c_str(),
                                             server.user.c_str(), server.dbname.c_str(),
                                             "restock",           nullptr};
    return PQconnectdbParams(keywords.data(), values.data(), 1);
}

void refuse_if_interrupted()
{
    if (interrupted())
        throw std::runtime_error("interrupted");
}

} // namespace

SqlError::SqlError(const PGresult *result)
    : std::runtime_error(trimmed(PQresultErrorMessage(result)))
{
    if (const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE))
        sqlstate_ = sqlstate;
}

std::string Result::text(int row, const char *column) const
{
    const char *value = PQgetvalue(raw(), row, PQfnumber(raw(), column));
    if (value == nullptr)
        throw std::runtime_error(std::string("the server's answer has no value for ") + column);
    return value;
}

std::string Result::bytes(int row, const char *column) const
{
    size_t size = 0;
    const std::unique_ptr<unsigned char, decltype(&PQfreemem)> unescaped(
        PQunescapeBytea(reinterpret_cast<const unsigned char *>(text(row, column).c_str()), &size),
        PQfreemem);
    if (unescaped == nullptr)
        throw std::bad_alloc();
    return {reinterpret_cast<const char *>(unescaped.get()), size};
}

Connection::Connection(const Server &server) : connection_(connect(server), PQfinish)
{
    if (PQstatus(raw()) != CONNECTION_OK || PQsetnonblocking(raw(), 1) != 0)
        fail();
}

Result Connection::exec(const std::string &sql, const Parameters &parameters)
{
    send(sql, parameters);
    return finish();
}

void Connection::send(const std::string &sql, const Parameters &parameters)
{
    refuse_if_interrupted();
    std::vector<const char *> values;
    values.reserve(parameters.size());
    for (const auto &parameter : parameters)
        values.push_back(parameter ? parameter->c_str() : nullptr);
    if (PQsendQueryParams(raw(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 0) == 0)
        fail();
    flush();
}

Result Connection::finish()
{
    const auto next_result = [this] {
        return Result(PQgetResult(wait_for_any(std::array{this}).raw()));
    };
    Result result = next_result();
    if (PQresultStatus(result.raw()) == PGRES_COPY_IN)
        return result;

    // The commit can fail after the statement has given its result.
    const auto failed = [&] { return PQresultStatus(result.raw()) == PGRES_FATAL_ERROR; };
    for (Result next = next_result(); next.raw() != nullptr; next = next_result())
        if (!failed())
            result = std::move(next);

    if (PQstatus(raw()) != CONNECTION_OK)
        fail();
    if (failed())
        throw SqlError(result.raw());
    return result;
}

Connection &Connection::wait_for_any(std::span<Connection *const> connections)
{
    for (;;) {
        for (Connection *connection : connections)
            if (PQconsumeInput(connection->raw()) == 0 || PQisBusy(connection->raw()) == 0)
                return *connection;
        await_sockets(connections, POLLIN);
    }
}

void Connection::put_copy_data(std::string_view data)
{
    constexpr size_t largest_message = 1 << 20;
    for (size_t sent = 0; sent < data.size(); sent += largest_message) {
        refuse_if_interrupted();
        const std::string_view piece = data.substr(sent, largest_message);
        if (PQputCopyData(raw(), piece.data(), static_cast<int>(piece.size())) != 1)
            fail();
        flush();
    }
}

Result Connection::end_copy(const char *abort_reason)
{
    // An interrupted read looks like the end of the input, which must not commit.
    if (PQputCopyEnd(raw(), interrupted() ? "interrupted" : abort_reason) != 1)
        fail();
    flush();
    return finish();
}

void Connection::await_sockets(std::span<Connection *const> connections, short events)
{
    std::vector<pollfd> sockets;
    for (Connection *connection : connections) {
        if (interrupted())
            connection->cancel();
        sockets.push_back({PQsocket(connection->raw()), events, 0});
    }
    poll(sockets.data(), sockets.size(), poll_milliseconds);
}

void Connection::fail() const
{
    throw ConnectionError(trimmed(PQerrorMessage(raw())));
}

void Connection::flush()
{
    // The server may not read on until we have taken its notices.
    for (int unsent = PQflush(raw()); unsent != 0; unsent = PQflush(raw())) {
        if (unsent < 0 || PQconsumeInput(raw()) == 0)
            fail();
        await_sockets(std::array{this}, POLLIN | POLLOUT);
    }
}

// The server ignores a request that overtakes its statement, so it is repeated.
void Connection::cancel()
{
    const auto now = std::chrono::steady_clock::now();
    if (now < next_cancel_)
        return;
    next_cancel_ = now + std::chrono::seconds(1);
    const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> request(PQgetCancel(raw()),
                                                                     PQfreeCancel);
    std::array<char, 256> error{};
    PQcancel(request.get(), error.data(), error.size());
}

} // namespace restock::cli
