// What a fact table is made of, from which both its DDL and the stock SQL are written.
#pragma once

#include <string>
#include <vector>

namespace restock::bench {

using Names = std::vector<std::string>;

struct Reference {
    std::string name;
    std::string column;
    std::string table;
    std::string key;
};

struct Check {
    std::string name;
    std::string column;
    std::string test; // follows the column, as "> 0" does
};

struct Range {
    std::string column;
    std::string from;
    std::string to;

    std::string bound() const;
    std::string condition() const;
};

struct Schema {
    Names columns;
    Names not_null;
    std::vector<Reference> references;
    std::vector<Check> checks;
    Names indexes;
    // Of the partition that gets the rows.
    Range period;
    // A dimension of at most hundreds of members that have a name, and a key with thousands.
    Reference coarse;
    std::string fine_key;
    // Numbers to sum up. The first is an integer column that may take any positive value.
    Names measures;

    // NOT NULL and the checks, in one scan.
    std::string add_checks(const std::string &table) const;
    std::string add_foreign_keys(const std::string &table) const;
    std::string create_indexes(const std::string &table) const;
};

// The pattern for each of the names, which stands in it as {}, with commas between.
std::string for_each(const Names &names, const std::string &pattern);

} // namespace restock::bench
