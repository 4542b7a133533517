// What a query may take from a view under its snapshot. Cheap enough to ask for every query.
#pragma once

#include "mview/lossless.h"
#include "mview/survey.h"

namespace restock {

inline constexpr const char *locked_out =
    "another transaction has locked the view or one of its tables";

// Whether reading the view's definition would have to wait.
bool is_definition_locked(const Mview &mview);

// Runs body as the view's owner, and keeps none of its locks. A broken view must not fail the
// queries on its tables, so this returns the message of an error, or else nullptr.
const char *inspect_mview(const Mview &mview, void (*body)(void *), void *argument);

template <typename Body>
const char *inspect_mview(const Mview &mview, Body body)
{
    return inspect_mview(mview, [](void *closure) { (*static_cast<Body *>(closure))(); }, &body);
}

struct Freshness {
    const char *obstacle = nullptr; // if set, nothing below is
    Survey survey;
    Vector<bool> may_hold_history; // for each part
    Vector<size_t> stray_pieces;   // those that have rows and feed no part
    size_t fact_leaves = 0;
    KeyedJoins joins;
    Vector<const char *> key_names; // key_name() for each of the definition's tables
    uint64 digest = 0;              // of all the above
};

enum class Scrutiny {
    for_planning,
    // Also sees the DDL of a transaction that has committed, but not yet told other processes.
    for_execution
};

// For planning, it also refuses a view with a leaf that readers would have to wait for, its own or
// one of its sources. Never waits. The caller has locked the view's table.
const Freshness &freshness_of(const Mview &mview, Snapshot snapshot, Scrutiny scrutiny);

} // namespace restock
