// partition_join beside the two usual ways to fill gaps in SQL, all under an aggregate.
#include "support/cluster.h"
#include "support/text.h"
#include "survey.h"

#include <algorithm>
#include <memory>

namespace restock::bench {
namespace {

using test::fill;

struct Grid {
    int64_t keys;
    int days;
    bool text_keys = false;

    std::string label() const
    {
        return short_count(keys) + (text_keys ? " text keys by " : " keys by ") +
               short_count(days) + " days";
    }
};

// A tenth of the grid's cells have a row, in no order.
std::string prepare(const Grid &grid)
{
    static std::unique_ptr<test::Database> database;
    static std::string loaded;
    if (loaded != grid.label()) {
        database = std::make_unique<test::Database>();
        test::Connection db = database->connect();
        db.exec(fill(
            R"(
            CREATE TABLE days AS
                SELECT date '2020-01-01' + n AS day FROM generate_series(0, {days} - 1) n;
            CREATE TABLE inventory AS
                SELECT {key} AS product, date '2020-01-01' + n % {days} AS day, n % 97 AS quantity
                FROM generate_series(0, {cells} - 1) n
                WHERE (hashint4(n) & 2147483647) % 10 = 0 ORDER BY hashint4extended(n, 1))",
            {{"key", grid.text_keys ? "'KEY-' || lpad((n / {days})::text, 8, '0')" : "n / {days}"},
             {"days", std::to_string(grid.days)},
             {"cells", std::to_string(grid.keys * grid.days)}}));
        db.exec("VACUUM (FREEZE, ANALYZE)");
        loaded = grid.label();
    }
    return database->conninfo();
}

std::string ours(const Grid &grid, bool carry)
{
    return fill("SELECT * FROM restock.partition_join('inventory', '{product}', 'days', "
                "'s.day = d.day', '{{carried}}') AS j(product {type}, day date, quantity int)",
                {{"carried", carry ? "quantity" : ""}, {"type", grid.text_keys ? "text" : "int"}});
}

std::string cross_join(bool carry)
{
    const std::string from = " FROM (SELECT DISTINCT product FROM inventory) p CROSS JOIN days "
                             "LEFT JOIN inventory USING (product, day)";
    if (!carry)
        return "SELECT product, day, quantity" + from;
    return "SELECT product, day, max(quantity) OVER (PARTITION BY product, seen) AS quantity "
           "FROM (SELECT product, day, quantity, "
           "count(quantity) OVER (PARTITION BY product ORDER BY day) AS seen" +
           from + ") counted";
}

// Each row expands to the days before the next; a key's first row also to those before it.
std::string lead_and_series(int days, bool carry, const Names &values = {"quantity"})
{
    return fill(R"(
        SELECT product, date '2020-01-01' + n AS day, {filled}
        FROM (SELECT product, {values}, own, generate_series(since, until) AS n
              FROM (SELECT product, {values}, day - date '2020-01-01' AS own,
                           CASE WHEN lag(day) OVER w IS NULL THEN 0
                                ELSE day - date '2020-01-01' END AS since,
                           coalesce(lead(day) OVER w - date '2020-01-01', {days}) - 1 AS until
                    FROM inventory WINDOW w AS (PARTITION BY product ORDER BY day)) spans) expanded)",
                {{"filled", for_each(values, "CASE WHEN n {test} own THEN {} END AS {}")},
                 {"test", carry ? ">=" : "="},
                 {"values", test::join(values)},
                 {"days", std::to_string(days)}});
}

// CREATE TABLE AS keeps the result for the comparison, and still allows parallel plans.
Script aggregate(const std::string &query, const std::string &sums = "sum(quantity)")
{
    return {"CREATE TEMP TABLE outcome AS SELECT count(*), " + sums + ", max(day) FROM (" + query +
            ") filled"};
}

Comparison grid_comparison(const Grid &grid, bool carry, bool lead)
{
    const bool is_headline = !grid.text_keys && grid.days == 1000;
    return {.name = "partition_join, " + grid.label() +
                    (carry ? ", carry forward" : ", NULL fill") +
                    (lead ? ", vs lead" : ", vs cross join"),
            .goal = !is_headline ? "never slower"
                    : lead       ? "2.5x"
                                 : "8x",
            .prepare = [grid] { return prepare(grid); },
            .ours = aggregate(ours(grid, carry)),
            .stock = aggregate(lead ? lead_and_series(grid.days, carry) : cross_join(carry)),
            .outcome = "TABLE outcome",
            .brief = grid.days == 365};
}

void add_comparisons()
{
    const int64_t keys = std::max<int64_t>(options().rows / 200, 1);
    for (const Grid &grid : {Grid{keys, 1000}, Grid{keys, 1000, true}, Grid{100, 365}})
        for (const bool carry : {false, true})
            for (const bool lead : {false, true})
                add(grid_comparison(grid, carry, lead));
    if (options().scaling)
        add_to_scaling(grid_comparison({10 * keys, 1000}, true, true));
}

const Feature feature(70, add_comparisons);

} // namespace

// The sparse side has one of the stage's rows for each key and day of the first quarter.
Comparison join_comparison(const Star &star)
{
    constexpr int days = 90;
    const Schema schema = star.schema();
    const Script set_up = {
        fill(R"(
        DROP TABLE IF EXISTS days, inventory;
        CREATE TABLE days AS
            SELECT date '2020-01-01' + n AS day FROM generate_series(0, {days} - 1) n;
        CREATE TABLE inventory AS
            SELECT DISTINCT ON (1, 2) {key} AS product, date '2020-01-01' + ({age}) AS day, {values}
            FROM stage WHERE {age} < {days})",
             {{"days", std::to_string(days)},
              {"key", schema.fine_key},
              {"age", schema.period.column + "::date - '" + schema.period.from + "'"},
              {"values", for_each(schema.columns, "{} AS its_{}")}}),
        "VACUUM (FREEZE, ANALYZE) days, inventory (product, day)"};
    Names values;
    for (const std::string &column : schema.columns)
        values.push_back("its_" + column);
    const std::string counts = "ARRAY[" + for_each(values, "count({})") + "]";
    return {.name = "partition_join, " + star.label() + ", beside lead",
            .prepare = once([=] { return star.prepare(set_up); }),
            .ours = aggregate("SELECT * FROM restock.partition_join_as(NULL::inventory, "
                              "'inventory', '{product}', 'days', 's.day = d.day')",
                              counts),
            .stock = aggregate(lead_and_series(days, false, values), counts),
            .outcome = "TABLE outcome"};
}

} // namespace restock::bench
