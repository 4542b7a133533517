// What a query's result depends on, besides the rows of its tables.
#pragma once

#include "pg/server.h"

namespace restock {

// Each reason is a phrase that follows "the query", or nullptr.
struct Determinism {
    const char *varies = nullptr;    // two runs on the same data may differ
    const char *untracked = nullptr; // it may read what we cannot watch
    uint64 fingerprint = 0;          // of the users' functions and types that it relies on
    bool uses_locale = false;
};

Determinism check_determinism(Query *query);

// A literal such as 'today' takes its value when the query is parsed.
const char *clock_literal_in(Query *query, const char *sql);

uint64 hash_text(uint64 seed, const char *text);

} // namespace restock
