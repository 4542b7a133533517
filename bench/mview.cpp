// refresh_mview beside a rebuild by hand and REFRESH MATERIALIZED VIEW, and the cost of tracking.
#include "mview.h"

#include "refresh.h"
#include "support/text.h"

namespace restock::bench {
namespace {

using test::Connection;
using test::fill;

struct Summary {
    const char *label;
    const char *query;
    // For one partition: sums up first, and joins afterwards. nullptr for totals across time.
    const char *tuned;
};

const Summary by_product{
    "by day and product",
    R"(SELECT time_id, prod_id, p.name, sum(amount_sold) amount, sum(quantity_sold) quantity, count(*)
       FROM mv.sales JOIN products p USING (prod_id) GROUP BY 1, 2, 3)",
    R"(SELECT time_id, prod_id, p.name, amount, quantity, count
       FROM (SELECT time_id, prod_id, sum(amount_sold) amount, sum(quantity_sold) quantity, count(*)
             FROM mv.sales_0 GROUP BY 1, 2) s JOIN products p USING (prod_id))"};

const Summary by_customer{
    "by day, product and customer",
    R"(SELECT time_id, prod_id, p.name product, cust_id, c.name customer,
              sum(amount_sold) amount, sum(quantity_sold) quantity, count(*)
       FROM mv.sales JOIN products p USING (prod_id) JOIN customers c USING (cust_id)
       GROUP BY 1, 2, 3, 4, 5)",
    R"(SELECT time_id, prod_id, p.name product, cust_id, c.name customer, amount, quantity, count
       FROM (SELECT time_id, prod_id, cust_id, sum(amount_sold) amount, sum(quantity_sold) quantity,
                    count(*)
             FROM mv.sales_0 GROUP BY 1, 2, 3) s
       JOIN products p USING (prod_id) JOIN customers c USING (cust_id))"};

// These two are refreshed from partial aggregates.
const Summary cube{
    "cube of time, category and channel",
    R"(SELECT extract(year FROM time_id) AS year, extract(month FROM time_id) AS month,
                             left(p.name, 9) category, h.name channel,
                             sum(amount_sold) amount, avg(quantity_sold) quantity, count(*)
                      FROM mv.sales JOIN products p USING (prod_id) JOIN channels h USING (channel_id)
                      GROUP BY ROLLUP (1, 2), CUBE (3, 4))",
    nullptr};

const Summary totals{"totals by product",
                     R"(SELECT prod_id, p.name, sum(amount_sold) amount, count(*)
                        FROM mv.sales JOIN products p USING (prod_id) GROUP BY 1, 2)",
                     nullptr};

std::string quarter_bound()
{
    return Star{}.schema().period.bound();
}

// The star's good rows, in a table that the other features leave alone. Gives the conninfo.
const std::string &star_rows()
{
    static const std::string conninfo =
        Star{}.prepare({call_publish, "CREATE TABLE good_rows AS TABLE fact"});
    return conninfo;
}

// The schema mv: a fact whose newest partition is sales_0, and the summary in three forms.
struct Warehouse {
    const Summary *summary;
    int partitions;
    int64_t rows_each;

    bool operator==(const Warehouse &) const = default;

    void load(Connection &db, int age) const
    {
        db.exec(fill(R"(
            INSERT INTO mv.sales
            SELECT prod_id, cust_id, time_id - 91 * {age}, channel_id, promo_id, quantity_sold,
                   amount_sold
            FROM good_rows ORDER BY ctid LIMIT {rows})",
                     {{"age", std::to_string(age)}, {"rows", std::to_string(rows_each)}}));
        db.exec("VACUUM (FREEZE, ANALYZE) mv.sales_" + std::to_string(age));
    }

    void create(Connection &db) const
    {
        db.exec(R"(SET client_min_messages = warning;
            DROP SCHEMA IF EXISTS mv CASCADE; CREATE SCHEMA mv;
            CREATE TABLE mv.sales (LIKE good_rows) PARTITION BY RANGE (time_id))");
        for (int age = 0; age < partitions; age++) {
            db.exec(fill(R"(CREATE TABLE mv.sales_{age} PARTITION OF mv.sales FOR VALUES
                FROM (date '2024-01-01' - 91 * {age}) TO (date '2024-04-01' - 91 * {age}))",
                         {{"age", std::to_string(age)}}));
            if (age > 0)
                load(db, age);
        }
        db.exec("SELECT restock.create_mview('mv.ours', $1)", {summary->query});
        db.exec(fill("CREATE MATERIALIZED VIEW mv.stock AS {query} WITH NO DATA",
                     {{"query", summary->query}}));
        db.exec(summary->tuned == nullptr ? "CREATE TABLE mv.by_hand (LIKE mv.ours)" : R"(
            CREATE TABLE mv.by_hand (LIKE mv.ours) PARTITION BY RANGE (time_id);
            CREATE TABLE mv.by_hand_0 PARTITION OF mv.by_hand )" + quarter_bound());
    }

    // Leaves the newest partition's rows out of all three summaries, then runs the script.
    std::string prepare(const Script &then = {}) const
    {
        static Warehouse current{};
        Connection db(star_rows());
        if (current != *this)
            create(db);
        current = *this;
        db.exec(R"(TRUNCATE mv.sales_0, mv.by_hand;
            SELECT restock.refresh_mview('mv.ours'); REFRESH MATERIALIZED VIEW mv.stock)");
        load(db, 0);
        for (const std::string &transaction : then)
            db.exec(transaction);
        return star_rows();
    }
};

const char *const refresh = "SELECT * FROM restock.refresh_mview('mv.ours')";

// Either side fills one of the three. Text, so that a numeric's scale counts.
std::string newest_summary_rows()
{
    return "SELECT " + rows_digest(R"((
        SELECT s::text FROM (TABLE mv.ours UNION ALL TABLE mv.stock UNION ALL TABLE mv.by_hand) s
        WHERE time_id >= '2024-01-01'))");
}

// CREATE TABLE AS, unlike INSERT, may run in parallel.
std::string rebuild_by_hand(const Summary &summary)
{
    return with_our_memory(fill(R"(
        CREATE TABLE mv.rebuilt AS {tuned};
        ANALYZE mv.rebuilt;
        DROP TABLE mv.by_hand_0;
        ALTER TABLE mv.rebuilt RENAME TO by_hand_0;
        ALTER TABLE mv.by_hand ATTACH PARTITION mv.by_hand_0 {bound})",
                                {{"tuned", summary.tuned}, {"bound", quarter_bound()}}));
}

Comparison beside_stock_refresh(const Warehouse &warehouse, const std::string &label,
                                const std::string &goal)
{
    return {.name = "refresh_mview, " + label + ", beside REFRESH MATERIALIZED VIEW",
            .goal = goal,
            .prepare = [warehouse] { return warehouse.prepare(); },
            .ours = {refresh},
            .stock = {with_our_memory("REFRESH MATERIALIZED VIEW mv.stock")},
            .outcome = newest_summary_rows()};
}

void add_summary(const Summary &summary, const std::string &goal)
{
    const std::string label = summary.label + (", " + Star{}.label());
    const Comparison stock = beside_stock_refresh({&summary, 1, options().rows}, label, goal);
    Comparison by_hand = stock;
    by_hand.name = "refresh_mview, " + label + ", beside a rebuild by hand";
    by_hand.stock = {rebuild_by_hand(summary)};
    add(by_hand);
    add(stock);
    if (options().scaling)
        add_to_scaling(by_hand);
}

// The summary that was not refreshed still has the old rows, which by_hand holds too.
Comparison across_time(const Summary &summary)
{
    const Warehouse warehouse{&summary, 36, options().rows / 20};
    Comparison comparison = beside_stock_refresh(
        warehouse,
        summary.label + (", 1 of 36 partitions of " + short_count(warehouse.rows_each) + " rows"),
        "15x");
    comparison.prepare = [warehouse] {
        return warehouse.prepare({"INSERT INTO mv.by_hand TABLE mv.stock"});
    };
    comparison.outcome = "SELECT " + rows_digest(R"((
        SELECT s::text FROM (TABLE mv.ours UNION ALL TABLE mv.stock) s
        EXCEPT ALL SELECT s::text FROM mv.by_hand s))");
    return comparison;
}

// One call is too short to time, and a session's first also fills its caches.
Comparison nothing_stale()
{
    const Warehouse warehouse{&by_product, 36, 1000};
    return {.name = "refresh_mview, 100 calls with nothing stale, 36 partitions, beside SELECT 1",
            .goal = "under 200 ms",
            .prepare = [warehouse] { return warehouse.prepare({refresh}); },
            .ours = Script(100, refresh),
            .stock = Script(100, "SELECT 1"),
            .outcome = newest_summary_rows() + ", (SELECT staleness FROM restock.mviews "
                                               "WHERE mview = 'mv.ours'::regclass)",
            .brief = true};
}

// With no index or constraint, where tracking has its largest share.
Comparison tracked_copy()
{
    const auto prepare = [] {
        Warehouse{&by_product, 1, 0}.prepare(
            {"DROP TABLE IF EXISTS mv.untracked;"
             "CREATE TABLE mv.untracked (LIKE mv.sales) PARTITION BY RANGE (time_id);"
             "CREATE TABLE mv.untracked_0 PARTITION OF mv.untracked " +
             quarter_bound()});
        Connection db(star_rows());
        db.exec("COPY good_rows TO " + db.literal(db.value("SHOW data_directory") + "/sales.copy"));
        return star_rows();
    };
    return {.name = "refresh_mview's tracking, COPY of " + Star{}.label() + ", beside none",
            .goal = "0.95x",
            .prepare = prepare,
            .ours = {"COPY mv.sales FROM 'sales.copy'"},
            .stock = {"COPY mv.untracked FROM 'sales.copy'"},
            .outcome = "SELECT " + rows_digest("(TABLE mv.sales UNION ALL TABLE mv.untracked)")};
}

void add_comparisons()
{
    add_summary(by_product, "3x");
    add_summary(by_customer, "2x");
    add(across_time(cube));
    add(across_time(totals));
    add(tracked_copy());
    add(nothing_stale());
    const int64_t rows = options().rows / 20;
    for (const int partitions : {1, 12, 36})
        add(beside_stock_refresh({&by_product, partitions, rows},
                                 "1 of " + std::to_string(partitions) + " partitions of " +
                                     short_count(rows) + " rows",
                                 "the same at any history"));
}

const Feature feature(60, add_comparisons);

} // namespace

std::string with_our_memory(const std::string &sql)
{
    return "SELECT set_config('work_mem', current_setting('maintenance_work_mem'), true);" + sql;
}

} // namespace restock::bench
