// The column types of generated tables, and their values.
#pragma once

#include "support/connection.h"
#include "support/random.h"

#include <functional>

namespace restock::test {

enum class Family { integer, numeric, date, text, range, other };

struct Type {
    std::string sql;
    Family family;
    // The nth value, ascending in n. A respelled one looks different but is equal.
    std::function<std::string(int n, bool respelled)> value;
    std::vector<std::string> extremes = {};
    // Text that an assignment refuses.
    std::vector<std::string> malformed = {};
    // Other types that a foreign key on this one may point to.
    std::vector<std::string> referable = {};
    // A type that also holds the first of the malformed values.
    std::string wider = {};
    std::string collation = {};
    int most_values = 30'000;

    std::string collate_clause() const { return collation.empty() ? "" : " COLLATE " + collation; }
    // With no length or precision, so that a cast to it does not truncate.
    std::string unlimited() const { return sql.substr(0, sql.find('(')); }
};

inline const char *const collations_sql =
    "CREATE COLLATION public.english (provider = icu, locale = 'en');\n"
    "CREATE COLLATION public.any_case (provider = icu, locale = 'en-u-ks-level2', "
    "deterministic = false);\n";

// Creates, in the schema public, the collations that the types need. A server without ICU gets no
// types that need it.
std::vector<Type> set_up_types(Connection &db);

const Type &type_named(const std::vector<Type> &types, std::string_view sql);

// Favours the types that have fast paths.
const Type &pick_type(const std::vector<Type> &types, Random &random);

// No generated value holds a quote.
inline std::string quoted(const std::string &value)
{
    return "'" + value + "'";
}

// The text of a CREATE INDEX from the column list on: one to three columns, in any direction.
struct BtreeShape {
    std::string order;
    std::string options;
    std::string predicate = "true";

    std::string sql() const;
};
BtreeShape random_btree(const std::vector<std::string> &columns, Random &random);

} // namespace restock::test
