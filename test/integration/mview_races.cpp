// Writers, publishers and refreshers at once. In any one snapshot, a fresh view equals its query.
#include "support/cluster.h"

#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <thread>

namespace restock::test {
namespace {

const char *const daily =
    "SELECT day, name, sum(amount) FROM sales JOIN products p ON p.id = product GROUP BY 1, 2";
const char *const buckets = "SELECT day / 15 AS bucket, sum(sum) FROM daily GROUP BY 1";

// Counts the fresh partitions, and the rows in which they differ from the query.
std::string audit(const std::string &view, const std::string &query)
{
    return "WITH f AS MATERIALIZED (SELECT partition FROM restock.mview_partitions WHERE mview = "
           "'" +
           view + "'::regclass AND staleness = 'fresh'), v AS (SELECT * FROM " + view +
           " WHERE tableoid IN (TABLE f)), q AS (SELECT * FROM (" + query +
           ") q(k) WHERE restock.partition_for('" + view +
           "', k) IN (TABLE f)) "
           "SELECT (SELECT count(*) FROM f) AS fresh, (SELECT count(*) FROM ((TABLE v EXCEPT ALL "
           "TABLE q) "
           "UNION ALL (TABLE q EXCEPT ALL TABLE v)) d) AS wrong";
}

std::string random_change(std::mt19937 &random)
{
    const std::string day = std::to_string(random() % 60);
    const std::string product = std::to_string(random() % 12);
    const std::string row = " AS day, " + product + " AS product, 1 AS amount";
    const std::vector<std::string> changes{
        "INSERT INTO sales SELECT " + day + row,
        "BEGIN; INSERT INTO sales SELECT " + day + row + "; SELECT pg_sleep(0.01); COMMIT",
        "BEGIN; UPDATE products SET name = md5(name) WHERE id = " + product +
            "; SELECT pg_sleep(0.01); COMMIT",
        "INSERT INTO products VALUES (" + product + ", 'new') ON CONFLICT DO NOTHING",
        "DELETE FROM products WHERE id = " + product,
        "SELECT restock.publish('sales', 'SELECT " + day + row + "', 'replace')",
        "SELECT restock.publish('sales', 'SELECT " + day + row + "', 'append')",
        "SELECT restock.refresh_mview()",
        "SELECT restock.refresh_mview('daily')",
    };
    return changes[random() % changes.size()];
}

TEST(MviewRaces, FreshMeansEqualToTheQuery)
{
    const Database database;
    Connection db = database.connect();
    db.exec(R"(SET jit = off;
        CREATE TABLE products (id int PRIMARY KEY, name text);
        INSERT INTO products SELECT g, g FROM generate_series(0, 8) g;
        CREATE TABLE sales (day int, product int, amount int) PARTITION BY RANGE (day);
        CREATE TABLE sales_0 PARTITION OF sales FOR VALUES FROM (0) TO (10);
        SELECT restock.add_partition('sales', 'sales_' || g, 10 * g + 10) FROM generate_series(1, 5) g)");
    db.exec("SELECT restock.create_mview('daily', $1), restock.create_mview('buckets', $2)",
            {daily, buckets});

    constexpr int workers = 4;
    std::atomic<int> running = workers;
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= workers; seed++)
        threads.emplace_back([&, seed] {
            std::mt19937 random(seed);
            Connection worker = database.connect();
            for (int i = 0; i < 80; i++) {
                const std::string sql = random_change(random);
                EXPECT_EQ(worker.sqlstate(sql), "00000") << sql;
            }
            running--;
        });

    const auto count_fresh = [&] {
        int64_t fresh = 0;
        for (const auto &[view, query] :
             {std::pair("daily", daily), std::pair("buckets", buckets)}) {
            const Result result = db.exec(audit(view, query));
            EXPECT_EQ(result.number("wrong"), 0) << view;
            fresh += result.number("fresh");
        }
        return fresh;
    };
    int64_t audited = 0;
    while (running > 0)
        audited += count_fresh();
    threads.clear();
    EXPECT_GT(audited, 0);
    db.exec("SELECT restock.refresh_mview()");
    EXPECT_EQ(count_fresh(), 6 + 4);
}

TEST(MviewRaces, AnOldSnapshotNeverReadsTwoRefreshesAtOnce)
{
    const Database database;
    Connection old = database.connect();
    Connection other = database.connect();
    other.exec(R"(
        CREATE TABLE f (day int PRIMARY KEY, n int) PARTITION BY LIST (day);
        DO $$ BEGIN FOR day IN 1..50 LOOP
            EXECUTE format('CREATE TABLE f_%1$s PARTITION OF f FOR VALUES IN (%1$s)', day);
        END LOOP; END $$;
        INSERT INTO f SELECT generate_series(1, 50), 0;
        SELECT restock.create_mview('v', 'SELECT day, sum(n) FROM f GROUP BY 1'))");
    const auto refresh_after_another = [&] {
        old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        other.exec("UPDATE f SET n = n + 1; SELECT restock.refresh_mview()");
        return old.sqlstate("SELECT restock.refresh_mview('v', 'complete')");
    };
    EXPECT_EQ(refresh_after_another(), "00000");
    EXPECT_EQ(old.value("SELECT count(*), sum(sum) FROM v"), "50|50");
    old.exec("COMMIT");

    // With a foreign key, it cannot swap.
    other.exec("CREATE TABLE days (day int PRIMARY KEY); INSERT INTO days SELECT day FROM f;"
               "ALTER TABLE v ADD FOREIGN KEY (day) REFERENCES days");
    EXPECT_EQ(refresh_after_another(), "40001");
}

} // namespace
} // namespace restock::test
