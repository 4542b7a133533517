// The stored settings of windows, and their latest failures.
#pragma once

#include "window/calendar.h"

namespace restock {

enum class Retirement { detach, drop, archive };

struct Window {
    Oid table;
    Interval every;
    std::optional<int> keep;
    int ahead;
    const char *zone;
    Retirement retire;
    const char *archive_to; // as Archive::text() gives it, or nullptr
    Timestamp origin;
};

// As last committed.
Vector<Window> all_windows();
std::optional<Window> find_window(Oid table);
// Raises 42704 if there is none.
Window window_of(Oid table);

// For these two, the caller holds SHARE UPDATE EXCLUSIVE on the table, or has dropped it.
void store_window(const Window &window);
void forget_window(Oid table);

// nullptr after a success. Never waits.
void record_outcome(Oid table, const ErrorData *failure);

// Raises 22023 for an unknown name.
pg_tz *zone_named(const char *name);

const char *name_of(Retirement retirement);
char *describe(const ErrorData &error);

} // namespace restock
