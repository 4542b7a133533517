#include "schema.h"

#include "support/text.h"

namespace restock::bench {

std::string Range::bound() const
{
    return "FOR VALUES FROM ('" + from + "') TO ('" + to + "')";
}

std::string Range::condition() const
{
    return column + " >= '" + from + "' AND " + column + " < '" + to + "'";
}

std::string Schema::add_checks(const std::string &table) const
{
    std::string sql = "ALTER TABLE " + table + " " + for_each(not_null, "ALTER {} SET NOT NULL");
    for (const Check &check : checks)
        sql += ", ADD CONSTRAINT " + check.name + " CHECK (" + check.column + check.test + ")";
    return sql;
}

std::string Schema::add_foreign_keys(const std::string &table) const
{
    Names clauses;
    for (const Reference &reference : references)
        clauses.push_back("ADD CONSTRAINT " + reference.name + " FOREIGN KEY (" + reference.column +
                          ") REFERENCES " + reference.table);
    return "ALTER TABLE " + table + " " + test::join(clauses);
}

std::string Schema::create_indexes(const std::string &table) const
{
    std::string sql;
    for (const std::string &keys : indexes)
        sql += test::fill("CREATE INDEX ON {table} ({keys});", {{"table", table}, {"keys", keys}});
    return sql;
}

std::string for_each(const Names &names, const std::string &pattern)
{
    Names filled;
    for (const std::string &name : names)
        filled.push_back(test::fill(pattern, {{"", name}}));
    return test::join(filled);
}

} // namespace restock::bench
