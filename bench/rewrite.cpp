// A rewritten roll-up beside the same query on the view and on the fact, and what other queries
// pay.
#include "mview.h"
#include "support/cluster.h"
#include "support/text.h"

#include <algorithm>

namespace restock::bench {
namespace {

using test::Connection;
using test::fill;

constexpr int months = 36;
constexpr int accounts = 100'000;

// A fact with five B-trees, and a view of it with a thousandth of its rows.
std::string warehouse()
{
    static const test::Database database;
    Connection db = database.connect();
    if (db.value("SELECT to_regclass('sales') IS NULL") == "t") {
        const std::string products =
            std::to_string(std::max<int64_t>(options().rows / 1000 / months, 1));
        db.exec(fill(R"(
            CREATE TABLE products AS
                SELECT n prod_id, 'category ' || n % 8 AS category FROM generate_series(1, {products}) n;
            ALTER TABLE products ADD PRIMARY KEY (prod_id);
            CREATE TABLE sales (time_id date NOT NULL, prod_id int NOT NULL, cust_id int, channel_id int,
                                promo_id int, amount numeric(10, 2)) PARTITION BY RANGE (time_id))",
                     {{"products", products}}));
        for (int month = 0; month < months; month++)
            db.exec(fill(R"(CREATE TABLE sales_{n} PARTITION OF sales FOR VALUES
                FROM (date '2022-01-01' + interval '{n} months')
                TO (date '2022-02-01' + interval '{n} months'))",
                         {{"n", std::to_string(month)}}));
        db.exec(fill(R"(
            INSERT INTO sales
            SELECT date '2022-01-01' + n % 1096, 1 + n / 1096 % {products}, n % 50000, n % 5, n % 500,
                   n % 9973 * 0.01
            FROM generate_series(1, {rows}) n;
            ALTER TABLE sales ADD FOREIGN KEY (prod_id) REFERENCES products;
            CREATE INDEX ON sales (time_id); CREATE INDEX ON sales (prod_id); CREATE INDEX ON sales (cust_id);
            CREATE INDEX ON sales (channel_id); CREATE INDEX ON sales (promo_id))",
                     {{"products", products}, {"rows", std::to_string(options().rows)}}));
        db.exec(R"(SELECT restock.create_mview('monthly', $$
            SELECT date_trunc('month', time_id)::date AS month, prod_id, category,
                   sum(amount) AS amount, count(*) AS sales
            FROM sales JOIN products USING (prod_id) GROUP BY 1, 2, 3 $$))");
        db.exec("VACUUM (FREEZE, ANALYZE)");
    }
    db.exec("SET client_min_messages = warning; DROP TABLE IF EXISTS answer");
    return database.conninfo();
}

// pgbench's table, and a hundred views of another.
std::string bank()
{
    static const test::Database database;
    Connection db = database.connect();
    if (db.value("SELECT to_regclass('accounts') IS NULL") == "t") {
        db.exec(fill(R"(
            CREATE TABLE accounts AS
                SELECT n aid, n % 7 AS abalance, ''::char(84) filler FROM generate_series(1, {count}) n;
            ALTER TABLE accounts ADD PRIMARY KEY (aid);
            CREATE TABLE events AS SELECT n FROM generate_series(1, 100) n;
            SELECT restock.create_mview('events_' || n,
                                        format('SELECT n / %s AS n, count(*) FROM events GROUP BY 1', n))
            FROM generate_series(1, 100) n)",
                     {{"count", std::to_string(accounts)}}));
        db.exec("VACUUM (FREEZE, ANALYZE)");
    }
    db.exec("SET client_min_messages = warning; DROP TABLE IF EXISTS answer");
    return database.conninfo();
}

void add_comparisons()
{
    const std::string on_fact = R"(
        SELECT extract(year FROM time_id) AS year, category, sum(amount), count(*)
        FROM sales JOIN products USING (prod_id) GROUP BY 1, 2)";
    const std::string on_view = R"(
        SELECT extract(year FROM month) AS year, category, sum(amount), sum(sales)::bigint AS count
        FROM monthly GROUP BY 1, 2)";
    const std::string outcome = "SELECT a::text FROM answer a ORDER BY 1";
    const bool is_small = options().rows <= 20'000;

    const size_t reports = is_small ? 10 : 1000;
    add({.name = "rewrite, " + std::to_string(reports) +
                 " roll-ups of 36 partitions, beside the view's query",
         .goal = "within 1.5x, plus 1 ms a query",
         .prepare = warehouse,
         .ours = with_rewrite("on", Script(reports, on_fact)),
         .stock = with_rewrite("off", Script(reports, on_view)),
         .outcome = outcome,
         .checkpoint = false});
    add({.name = "rewrite, 20 roll-ups of " + short_count(options().rows) +
                 " rows, beside the fact's query",
         .goal = "100x",
         .prepare = warehouse,
         .ours = with_rewrite("on", Script(20, on_fact)),
         .stock = with_rewrite("off", Script(20, on_fact)),
         .outcome = outcome,
         .checkpoint = false});

    Script selects;
    for (int64_t i = 0; i < std::min<int64_t>(options().rows / 20, accounts); i++)
        selects.push_back("SELECT abalance FROM accounts WHERE aid = " +
                          std::to_string(1 + i * 7919 % accounts));
    add({.name = "rewrite, " + short_count(static_cast<int64_t>(selects.size())) +
                 " selects as in pgbench -S, with 100 views",
         .goal = "under 2% slower",
         .prepare = bank,
         .ours = with_rewrite("on", selects),
         .stock = with_rewrite("off", selects),
         .outcome = outcome,
         .checkpoint = false});
}

const Feature feature(65, add_comparisons);

} // namespace

Script with_rewrite(const std::string &setting, Script queries)
{
    queries.back() = "CREATE TEMP TABLE answer AS " + queries.back();
    queries.insert(queries.begin(), "SET restock.query_rewrite = " + setting);
    return queries;
}

} // namespace restock::bench
