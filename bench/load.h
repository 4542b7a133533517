// Files to load, and tables to load them into.
#pragma once

#include "star.h"

namespace restock::bench {

// Rows of a star's stage, in a file of the data directory.
struct File {
    const char *name;
    const char *query = "TABLE stage";
    const char *format = "FORMAT csv, HEADER";

    std::string path() const;
    std::string write() const;
    std::string copy_into(const std::string &table) const;
    std::string load() const;
};

inline constexpr File stage_file{"stage.csv"};

// Writes the file once. Each run then gets an empty table "loaded" with the columns of a query.
Preparation empty_table(const Star &star, const File &file, const std::string &kind,
                        const std::string &columns);

} // namespace restock::bench
