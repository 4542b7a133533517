// A summary of any star's fact, by its partition key and one dimension.
#include "mview.h"
#include "support/text.h"
#include "survey.h"

namespace restock::bench {
namespace {

using test::fill;

std::string fact_and_dimension(const Schema &schema)
{
    const Reference &coarse = schema.coarse;
    return "fact f JOIN " + coarse.table + " d ON d." + coarse.key + " = f." + coarse.column;
}

std::string summary_query(const Schema &schema, const std::string &condition = "true")
{
    Names sums;
    for (const std::string &measure : schema.measures)
        sums.push_back("sum(" + measure + ") AS sum_" + std::to_string(sums.size()));
    return fill("SELECT {period}, f.{key}, d.name, {sums}, count(*) FROM {tables} "
                "WHERE {condition} GROUP BY 1, 2, 3",
                {{"period", schema.period.column},
                 {"key", schema.coarse.column},
                 {"sums", test::join(sums)},
                 {"tables", fact_and_dimension(schema)},
                 {"condition", condition}});
}

std::string create_summary(const Star &star)
{
    return "SELECT restock.create_mview('summary', $$" + summary_query(star.schema()) + "$$)";
}

// A summary with the fact's many partitions, as ours has, for later refreshes to go by.
const char *const create_partitioned = R"(
    CREATE TEMP TABLE shape ON COMMIT DROP AS {query} WITH NO DATA;
    CREATE TABLE {table} (LIKE shape) PARTITION BY RANGE ({period});
    DO $$ DECLARE leaf record; BEGIN
        FOR leaf IN SELECT relname, pg_get_expr(relpartbound, oid) AS bound
                    FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = 'fact'::regclass
        LOOP
            EXECUTE format('CREATE TABLE {table}_%s PARTITION OF {table} %s', leaf.relname, leaf.bound);
        END LOOP;
    END $$;)";
const char *const fill_partitioned = R"(
    INSERT INTO {table} {query};
    DO $$ BEGIN
        EXECUTE (SELECT 'ANALYZE ' || string_agg(inhrelid::regclass::text, ', ')
                 FROM pg_inherits WHERE inhparent = '{table}'::regclass);
    END $$)";

// Where one partition got rows: only those, and into one plain table. No stock way does less.
std::string summary_by_hand(const Star &star, const std::string &table, bool exists = false)
{
    std::string sql = exists ? "DROP TABLE {table};" : "";
    sql += "CREATE TABLE {table} AS {query}; ANALYZE {table}";
    if (star.layout == Layout::spread)
        sql = std::string(exists ? "DELETE FROM {table};" : create_partitioned) + fill_partitioned;
    return with_our_memory(
        fill(sql, {{"table", table},
                   {"period", star.schema().period.column},
                   {"query", summary_query(star.schema(), star.target_range().condition())}}));
}

std::string beside_summary(const Star &star)
{
    return star.label() + (star.layout == Layout::spread
                               ? ", beside a partitioned table and ANALYZE"
                               : ", beside CREATE TABLE AS and ANALYZE");
}

} // namespace

Comparison create_mview_comparison(const Star &star)
{
    return {.name = "create_mview, " + beside_summary(star),
            .prepare = once([star] { return star.prepare({call_publish}); }, {R"(
                SELECT restock.drop_mview(mview) FROM restock.mviews
                WHERE mview = to_regclass('summary');
                DROP TABLE IF EXISTS summary)"}),
            .ours = {create_summary(star)},
            .stock = {summary_by_hand(star, "summary")},
            .outcome = "SELECT " + rows_digest("summary")};
}

// A row of each loaded partition changes before each run, after which one summary is right.
Comparison refresh_mview_comparison(const Star &star)
{
    const Schema schema = star.schema();
    const std::string loaded = star.target_range().condition();
    const Script set_up = {call_publish, create_summary(star),
                           summary_by_hand(star, "summary_by_hand")};
    const std::string change = fill(R"(
        UPDATE {target} SET {measure} = {measure} + 1
        WHERE (tableoid, ctid) IN (SELECT tableoid, min(ctid) FROM {target} GROUP BY 1))",
                                    {{"target", star.target()}, {"measure", schema.measures[0]}});
    return {.name = "refresh_mview, " + beside_summary(star),
            .prepare = once([=] { return star.prepare(set_up); }, {change}),
            .ours = {"SELECT * FROM restock.refresh_mview('summary')"},
            .stock = {summary_by_hand(star, "summary_by_hand", true)},
            .outcome = "SELECT " + rows_digest("(" + summary_query(schema, loaded) + ")") +
                       " IN (" + rows_digest("(SELECT * FROM summary WHERE " + loaded + ")") +
                       ", " + rows_digest("summary_by_hand") + ")"};
}

Comparison rewrite_comparison(const Star &star)
{
    const Schema schema = star.schema();
    const Script roll_ups(5, "SELECT d.name, ARRAY[" + for_each(schema.measures, "sum({})") +
                                 "] FROM " + fact_and_dimension(schema) + " GROUP BY 1");
    return {.name = "rewrite, " + star.label() + ", 5 roll-ups, beside the fact's query",
            .prepare = once([star] { return star.prepare({call_publish, create_summary(star)}); }),
            .ours = with_rewrite("on", roll_ups),
            .stock = with_rewrite("off", roll_ups),
            .outcome = "SELECT " + rows_digest("answer"),
            .checkpoint = false};
}

} // namespace restock::bench
