// The workload: a sales fact with five foreign keys, five B-trees and two checks, and a stage in
// which one row in a hundred is bad.
#pragma once

#include "comparison.h"

namespace restock::bench {

enum class Shape { integer_keys, text_keys, uuid_keys, wide_rows };

struct Star {
    int64_t rows = options().rows;
    Shape shape = Shape::integer_keys;
    // A unique key on the five foreign keys, which a further two rows in a thousand break.
    bool unique_key = false;

    // Makes "sales" with its empty partition "sales_q1", an empty "rejects" and a freshly loaded
    // "stage", then runs the script. Gives the database's conninfo.
    std::string prepare(const Script &then = {}) const;

    // "2M rows", "500k rows, text keys".
    std::string label() const;
    bool is_small() const { return rows <= 20'000; }
};

// The variations on which no call may be slower than the stock SQL.
std::vector<Star> other_stars();

extern const std::string quarter_bound;
extern const std::string create_stage_indexes;
extern const std::string add_stage_foreign_keys;
// NOT NULL, the checks and the bound, in one scan.
extern const std::string add_stage_checks;

// Expressions that sum up a state, for Comparison::outcome.
std::string rows_digest(const std::string &table);
extern const std::string rejects_digest;
extern const std::string indexes_digest;

} // namespace restock::bench
