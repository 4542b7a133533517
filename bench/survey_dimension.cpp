// merge_dimension into a table of any star's rows, and bulk_update of its fact.
#include "dimension.h"
#include "support/text.h"
#include "survey.h"

namespace restock::bench {

using test::fill;

// The feed has every member, in no order. One in twenty has changed, and one in a hundred is new.
Comparison merge_dimension_comparison(const Star &star)
{
    const Schema schema = star.schema();
    const Script set_up = {fill(R"(
        CREATE TABLE stage_feed AS
            SELECT member(row_number() OVER ()) AS id, * FROM stage
            ORDER BY hashint8(row_number() OVER ());
        CREATE UNLOGGED TABLE stage_members AS
            SELECT * FROM stage_feed WHERE hashtext(id::text) % 100 <> 0 ORDER BY id;
        UPDATE stage_members SET {measure} = {measure} + 1 WHERE abs(hashtext(id::text) % 20) = 1)",
                                {{"measure", schema.measures[0]}}),
                           "VACUUM (FREEZE, ANALYZE) stage_feed"};
    const Script before_each_run = {R"(
        DROP TABLE IF EXISTS members;
        CREATE TABLE members AS TABLE stage_members;
        ALTER TABLE members ADD PRIMARY KEY (id))",
                                    "VACUUM (FREEZE, ANALYZE) members (id)"};
    const StockMerge stock{"members", "stage_feed", schema.columns};
    return {.name = "merge_dimension, " + star.label() +
                    (star.is_tiny() ? ", beside MERGE" : ", beside a diff"),
            .prepare = once([=] { return star.prepare(set_up); }, before_each_run),
            .ours = {"SELECT * FROM restock.merge_dimension('members', 'stage_feed', '{id}')"},
            .stock = {star.is_tiny() ? stock.merge() : stock.diff_and_upsert()},
            .outcome = "SELECT " + rows_digest("members")};
}

// A fifth of the keys get a new value, the commonest among them. A key has many rows.
Comparison bulk_update_comparison(const Star &star)
{
    const Schema schema = star.schema();
    const auto filled = [&](const std::string &sql) {
        return fill(sql, {{"key", schema.fine_key}, {"measure", schema.measures[0]}});
    };
    const Script set_up = {call_publish, filled(R"(
        CREATE TABLE stage_values AS
            SELECT {key}, 1000 AS {measure} FROM stage GROUP BY 1
            ORDER BY {key} IS DISTINCT FROM (SELECT mode() WITHIN GROUP (ORDER BY {key}) FROM stage),
                     hashtext({key}::text)
            LIMIT (SELECT count(DISTINCT {key}) / 5 FROM stage);
        ANALYZE stage_values)")};
    return {.name = "bulk_update, " + star.label() + ", beside UPDATE",
            .prepare = [=] { return star.prepare(set_up); },
            .ours = {"SET client_min_messages = warning",
                     filled("CALL restock.bulk_update('fact', 'stage_values', '{{key}}')")},
            .stock = {filled(R"(
                UPDATE fact f SET {measure} = v.{measure} FROM stage_values v
                WHERE f.{key} = v.{key} AND f.{measure} IS DISTINCT FROM v.{measure})")},
            .outcome = "SELECT " + rows_digest("fact")};
}

} // namespace restock::bench
