// Adding to the errors that some code raises.
#pragma once

#include "pg/server.h"

namespace restock {

// While body runs, calls describe() for each report, as an error context callback.
template <typename Describe, typename Body>
void with_error_context(Describe describe, Body &&body)
{
    ErrorContextCallback callback{error_context_stack,
                                  [](void *closure) { (*static_cast<Describe *>(closure))(); },
                                  &describe};
    error_context_stack = &callback;
    body();
    error_context_stack = callback.previous;
}

// For such a callback: the error's position is in this text, not in the statement that called us.
// The parser saw `prefix_length` characters of ours before it.
inline void report_position_in(const char *text, int prefix_length = 0)
{
    const int position = geterrposition() - prefix_length;
    errposition(0);
    if (position > 0) {
        internalerrposition(position);
        internalerrquery(text);
    }
}

} // namespace restock
