// A random target table, and a stage of dirty rows for it.
#pragma once

#include "types.h"

namespace restock::test {

// A unique key or an exclusion constraint, as the oracle needs to know it.
struct Key {
    std::vector<std::string> parts;
    std::string predicate = "true";
    // Empty for a key of the whole target.
    std::string leaf = {};
    bool nulls_equal = false;
    // The one part conflicts by && rather than by =.
    bool by_overlap = false;
};

// The target is "fact" and the rows are in "stage", each with a column "id" that tells rows apart.
// "earlier" is like the stage, and holds candidates for the rows that the target has beforehand.
struct Scenario {
    std::vector<std::string> script;
    // "fact" and all its partitions.
    std::vector<std::string> tables;
    std::vector<std::string> leaves;
    std::vector<Key> keys;
    // The constraint "hierarchy" makes "parent" refer to "node".
    bool self_referencing = false;
    // INSERT INTO fact (insert_columns) VALUES (insert_values) stores the staged row "s".
    std::string insert_columns;
    std::string insert_values;
};

// With use_defaults, the stage may lack columns that have a default.
Scenario random_scenario(const std::vector<Type> &types, Random &random, bool use_defaults);

} // namespace restock::test
