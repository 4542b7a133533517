// capture_rejects beside one parallel pass of five LEFT JOINs and a move by ctid.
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

std::vector<Rule> rules()
{
    std::vector<Rule> all = {
        {"product_fk", "prod_id", "p.prod_id IS NULL AND s.prod_id IS NOT NULL"},
        {"customer_fk", "cust_id", "c.cust_id IS NULL AND s.cust_id IS NOT NULL"},
        {"time_fk", "time_id", "t.time_id IS NULL AND s.time_id IS NOT NULL"},
        {"channel_fk", "channel_id", "h.channel_id IS NULL AND s.channel_id IS NOT NULL"},
        {"promotion_fk", "promo_id", "m.promo_id IS NULL AND s.promo_id IS NOT NULL"},
        {"quantity_positive", "quantity_sold", "s.quantity_sold <= 0"},
        {"amount_not_negative", "amount_sold", "s.amount_sold < 0"},
        {"partition_bound", "time_id", "s.time_id < '2024-01-01' OR s.time_id >= '2024-04-01'"},
    };
    for (const std::string column : {"prod_id", "cust_id", "time_id", "channel_id", "promo_id",
                                     "quantity_sold", "amount_sold"})
        all.push_back({column + "_not_null", column, "s." + column + " IS NULL"});
    return all;
}

// CREATE TABLE AS may use a parallel plan, which INSERT and DELETE may not. With no statistics the
// planner expects most rows to be bad, and would not choose one unless passing rows were free.
std::string find_bad_rows()
{
    std::vector<std::string> conditions;
    std::vector<std::string> names;
    std::vector<std::string> reasons;
    for (const Rule &rule : rules()) {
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
        FROM stage s
        LEFT JOIN products p ON p.prod_id = s.prod_id
        LEFT JOIN customers c ON c.cust_id = s.cust_id
        LEFT JOIN times t ON t.time_id = s.time_id
        LEFT JOIN channels h ON h.channel_id = s.channel_id
        LEFT JOIN promotions m ON m.promo_id = s.promo_id
        WHERE {conditions};
        RESET parallel_tuple_cost;)",
                {{"names", test::join(names)},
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
    SELECT (s).*, 1, now(), '{sales_key}', ARRAY[format('Key %s is repeated.', r)], 'stage', NULL,
           s::text
    FROM moved;)";

void add_comparisons()
{
    add(capture_comparison({}, "8x"));
    Comparison after_checkpoint = capture_comparison({}, "8x");
    after_checkpoint.name += ", after a checkpoint";
    after_checkpoint.checkpoint = true;
    add(after_checkpoint);
    add(capture_comparison({.unique_key = true}, "6x"));
    for (const Star &star : other_stars())
        add(capture_comparison(star, never_slower));
}

const Feature feature(10, add_comparisons);

} // namespace

const char *const call_capture_rejects =
    "SELECT * FROM restock.capture_rejects('stage', 'sales_q1', 'rejects')";

std::string stock_capture(const Star &star)
{
    return find_bad_rows() + move_bad_rows + (star.unique_key ? move_duplicates : "");
}

Comparison capture_comparison(const Star &star, const std::string &goal)
{
    return {.name = "capture_rejects, " + star.label(),
            .goal = goal,
            .prepare = [star] { return star.prepare(); },
            .ours = {call_capture_rejects},
            .stock = {stock_capture(star)},
            .outcome = "SELECT " + rows_digest("stage") + ", " + rejects_digest,
            .brief = star.is_small(),
            .checkpoint = false};
}

} // namespace restock::bench
