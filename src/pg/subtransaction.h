// Catching a server error, which is safe only with a rollback.
#pragma once

#include "pg/server.h"

namespace restock {

namespace detail {
ErrorData *run_in_subtransaction(void (*body)(void *), void *argument, bool keep);

template <typename Body>
ErrorData *run_in_subtransaction(Body &body, bool keep)
{
    return run_in_subtransaction([](void *closure) { (*static_cast<Body *>(closure))(); }, &body,
                                 keep);
}
} // namespace detail

// Runs body in a subtransaction, in the caller's memory context. Returns its error, rolled back, or
// nullptr. A cancel is raised again, and the caller raises what it does not expect: ReThrowError().
template <typename Body>
[[nodiscard]] ErrorData *try_in_subtransaction(Body body)
{
    return detail::run_in_subtransaction(body, true);
}

// Runs body and undoes whatever it did, its locks included.
template <typename Body>
void run_and_roll_back(Body body)
{
    if (ErrorData *error = detail::run_in_subtransaction(body, false))
        ReThrowError(error);
}

} // namespace restock
