// Changing the server's settings for the length of one step.
#pragma once

#include "pg/server.h"

namespace restock {

// Until the end of the current nest level: that of run_as(), or of one of the functions below.
void set_for_now(const char *name, const char *value);

// Runs change() and then body, and puts back what the first has set_for_now().
template <typename Change, typename Body>
void with_settings(Change &&change, Body &&body)
{
    const int nest_level = NewGUCNestLevel();
    change();
    body();
    AtEOXact_GUC(true, nest_level);
}

namespace detail {
void pin_settings();
void put_catalog_first();
} // namespace detail

// Runs body with an empty search_path and canonical date, interval, float and string settings, so
// that names and values survive the trip through text. Users' triggers expect their own
// search_path: statements that fire them run outside this, and qualify every name.
template <typename Body>
void with_pinned_settings(Body &&body)
{
    with_settings(detail::pin_settings, body);
}

// For a statement that both fires users' triggers and has text deparsed under pinned settings.
template <typename Body>
void with_catalog_first(Body &&body)
{
    with_settings(detail::put_catalog_first, body);
}

} // namespace restock
