// capture_rejects beside one parallel pass of LEFT JOINs and a move by ctid.
#include "refresh.h"
#include "support/text.h"

namespace restock::bench {
namespace {

using test::fill;

struct Rule {
    std::string name;
    std::string column;
    std::string broken_when;
};

// Each dimension is joined under its foreign key's name.
std::vector<Rule> rules(const Star &star)
{
    const Schema schema = star.schema();
    std::vector<Rule> all;
    all.reserve(schema.references.size() + schema.checks.size());
    for (const Reference &reference : schema.references)
        all.push_back({reference.name, reference.column,
                       reference.name + "." + reference.key + " IS NULL AND s." + reference.column +
                           " IS NOT NULL"});
    for (const Check &check : schema.checks)
        all.push_back({check.name, check.column, "NOT s." + check.column + check.test});
    Range range = star.target_range();
    range.column = "s." + range.column;
    all.push_back({"partition_bound", schema.period.column, "NOT (" + range.condition() + ")"});
    for (const std::string &column : schema.not_null)
        all.push_back({column + "_not_null", column, "s." + column + " IS NULL"});
    return all;
}

std::string dimension_joins(const Schema &schema)
{
    std::string joins;
    for (const Reference &reference : schema.references)
        joins += " LEFT JOIN " + reference.table + " " + reference.name + " ON " + reference.name +
                 "." + reference.key + " = s." + reference.column;
    return joins;
}

// CREATE TABLE AS may use a parallel plan, which INSERT and DELETE may not. With no statistics the
// planner expects most rows to be bad, and would not choose one unless passing rows were free.
std::string find_bad_rows(const Star &star)
{
    std::vector<std::string> conditions;
    std::vector<std::string> names;
    std::vector<std::string> reasons;
    for (const Rule &rule : rules(star)) {
        const std::string when = "CASE WHEN " + rule.broken_when + " THEN ";
        conditions.push_back(rule.broken_when);
        names.push_back(when + "'" + rule.name + "' END");
        reasons.push_back(fill(when + "format('Value %s breaks {name}.', s.{column}) END",
                               {{"name", rule.name}, {"column", rule.column}}));
    }
    return fill(R"(
        SET LOCAL parallel_tuple_cost = 0;
        CREATE TEMP TABLE bad ON COMMIT DROP AS
        SELECT s.ctid row_id, array_remove(ARRAY[{names}], NULL) names,
               array_remove(ARRAY[{reasons}], NULL) reasons
        FROM stage s {joins}
        WHERE {conditions};
        RESET parallel_tuple_cost;)",
                {{"joins", dimension_joins(star.schema())},
                 {"names", test::join(names)},
                 {"reasons", test::join(reasons)},
                 {"conditions", test::join(conditions, " OR ")}});
}

const char *const move_bad_rows = R"(
    WITH moved AS (DELETE FROM stage s WHERE ctid = ANY (ARRAY(SELECT row_id FROM bad))
                   RETURNING ctid row_id, s)
    INSERT INTO rejects
    SELECT (s).*, 1, now(), names, reasons, 'stage', NULL, s::text
    FROM moved JOIN bad USING (row_id);)";

// Duplicates are judged among the rows that are left. Aggregating is cheaper than a window's sort.
const char *const move_duplicates = R"(
    CREATE TEMP TABLE repeated ON COMMIT DROP AS
    SELECT prod_id, cust_id, time_id, channel_id, promo_id FROM stage
    GROUP BY prod_id, cust_id, time_id, channel_id, promo_id HAVING count(*) > 1;
    ANALYZE repeated;
    WITH moved AS (DELETE FROM stage s USING repeated r
                   WHERE (s.prod_id, s.cust_id, s.time_id, s.channel_id, s.promo_id)
                       = (r.prod_id, r.cust_id, r.time_id, r.channel_id, r.promo_id)
                   RETURNING s, r)
    INSERT INTO rejects
    SELECT (s).*, 1, now(), '{fact_key}', ARRAY[format('Key %s is repeated.', r)], 'stage', NULL,
           s::text
    FROM moved;)";

void add_comparisons()
{
    add(capture_comparison({}), "8x");
    Comparison after_checkpoint = capture_comparison({});
    after_checkpoint.name += ", after a checkpoint";
    after_checkpoint.checkpoint = true;
    add(after_checkpoint, "8x");
    add(capture_comparison({.unique_key = true}), "6x");
}

const Feature feature(10, add_comparisons);

} // namespace

std::string call_capture_rejects(const Star &star)
{
    return "SELECT * FROM restock.capture_rejects('stage', '" + star.target() + "', 'rejects')";
}

std::string stock_capture(const Star &star)
{
    return find_bad_rows(star) + move_bad_rows + (star.unique_key ? move_duplicates : "");
}

Comparison capture_comparison(const Star &star)
{
    return {.name = "capture_rejects, " + star.label(),
            .prepare = [star] { return star.prepare(); },
            .ours = {call_capture_rejects(star)},
            .stock = {stock_capture(star)},
            .outcome = "SELECT " + rows_digest("stage") + ", " + rejects_digest(star),
            .brief = star.is_small(),
            .checkpoint = false};
}

} // namespace restock::bench
