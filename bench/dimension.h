// The stock ways to merge a feed into a table whose key is "id".
#pragma once

#include "schema.h"

namespace restock::bench {

struct StockMerge {
    std::string table;
    std::string feed;
    Names attributes;

    // Replaces {table}, {feed}, {attributes}, {differs} and {assignments}. The last two call the
    // table d and the feed f.
    std::string fill(const std::string &sql) const;

    std::string diff_and_upsert() const;
    std::string merge() const;
};

} // namespace restock::bench
