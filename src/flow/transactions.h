// Ending transactions, and surviving errors, inside a procedure.
#pragma once

#include "pg/memory.h"

namespace restock {

// Raises 2D000, with advice, unless the procedure was called where it can commit.
void require_able_to_commit(FunctionCallInfo fcinfo);

// Commits, and starts the next transaction.
void commit_transaction();

// Makes a new transaction one for our own tables, which must not fail to serialize.
void begin_recording();

namespace detail {
ErrorData *try_and_commit(void (*body)(void *), void *argument);
} // namespace detail

// Runs body, which may commit, and then commits. Returns its error, even a cancel, or nullptr. A
// subtransaction cannot commit, so an error rolls back the whole transaction. What body allocates
// is freed.
template <typename Body>
[[nodiscard]] ErrorData *try_and_commit(Body body)
{
    return detail::try_and_commit([](void *closure) { (*static_cast<Body *>(closure))(); }, &body);
}

inline bool is_cancel(const ErrorData *error)
{
    return error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED;
}

} // namespace restock
