// The workload: a fact with its foreign keys, B-trees and checks, and a stage with some bad rows.
#pragma once

#include "comparison.h"
#include "schema.h"

namespace restock::bench {

enum class Shape { integer_keys, text_keys, uuid_keys, wide_rows, toasted, skewed, flights };

// With many partitions, all but the newest are a day wide. The stage's rows are for the newest
// alone, and the others then hold a row each; or they are spread over all.
enum class Layout { one_partition, one_of_many, spread };

struct Star {
    int64_t rows = options().rows;
    Shape shape = Shape::integer_keys;
    Layout layout = Layout::one_partition;
    // A unique key on the five foreign keys, which a further two rows in a thousand break.
    bool unique_key = false;

    // Leaves "fact" with its empty partition "fact_0", an empty "rejects" and a freshly loaded
    // "stage", then runs the script. Gives the database's conninfo. What an earlier run made is
    // dropped if its name begins with "fact_", "stage" or "summary".
    std::string prepare(const Script &then = {}) const;

    Schema schema() const;
    // The leaves, the newest first.
    Names partitions() const;
    // The table that the stage's rows are for, and the keys that it takes.
    std::string target() const { return layout == Layout::spread ? "fact" : "fact_0"; }
    Range target_range() const;
    // NOT NULL, the checks and the bound, in one scan.
    std::string add_stage_checks(const std::string &stage = "stage") const;

    // "2M rows", "500k rows, text keys".
    std::string label() const;
    bool is_small() const { return rows <= 20'000; }
    bool is_tiny() const { return rows <= 100; }
};

// Expressions that sum up a state, for Comparison::outcome.
std::string rows_digest(const std::string &table);
std::string rejects_digest(const Star &star);
extern const std::string indexes_digest;

} // namespace restock::bench
