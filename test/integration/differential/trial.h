// Runs a generated test once for each seed, and keeps the SQL of those that fail.
#pragma once

#include "types.h"

namespace restock::test {

// One seed's empty schema.
struct Trial {
    Connection &db;
    const std::vector<Type> &types;
    Random random;
    std::string transcript = {};

    // Like db.exec(), for statements that belong in a reproduction.
    Result run(const std::string &sql);
    void copy(const std::string &table, const std::string &rows);
};

// The seeds are 1 to count, unless the environment has SEEDS=N or SEEDS=FIRST-LAST.
void for_each_seed(int count, const std::function<void(Trial &)> &body);
bool default_seeds();

// Throws, showing the first few differences, unless the two hold the same lines in any order.
void require_same(const std::string &what, std::vector<std::string> actual,
                  std::vector<std::string> expected);
void require_same(const std::string &what, int64_t actual, size_t expected);

} // namespace restock::test
