// Views across sessions, dumps and replication.
#include "support/cluster.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

namespace restock::test {
namespace {

using testing::ElementsAre;

const char *const tables = R"(
    CREATE TABLE products (junk int, id int PRIMARY KEY, name text);
    ALTER TABLE products DROP junk;
    CREATE TABLE sales (id int, day date, product int, amount int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
    CREATE TABLE sales_3 PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01'))";
const char *const rows = R"(
    INSERT INTO products VALUES (1, 'a'), (2, 'b');
    INSERT INTO sales SELECT g, date '2024-01-01' + g, 1 + g / 60, 1 FROM generate_series(0, 90) g)";
const char *const daily = R"(SELECT restock.create_mview('daily',
    'SELECT day, name, sum(amount) FROM sales JOIN products p ON p.id = product GROUP BY 1, 2'))";
const char *const stale_partitions = "SELECT partition FROM restock.mview_partitions WHERE mview = "
                                     "'daily'::regclass AND staleness <> 'fresh' "
                                     "ORDER BY partition::text";

void dump_and_restore(const std::string &from, const std::string &to,
                      const std::string &options = "")
{
    const char *root = std::getenv("RESTOCK_ROOT"); // NOLINT(concurrency-mt-unsafe)
    ASSERT_NE(root, nullptr);
    const std::string file = std::string(root) + "/mview.dump";
    const std::string command = "pg_dump -Fc " + options + " -f '" + file + "' -d '" + from +
                                "' && pg_restore --exit-on-error -j 4 -d '" + to + "' '" + file +
                                "'";
    ASSERT_EQ(std::system(command.c_str()), 0); // NOLINT(bugprone-command-processor)
    std::filesystem::remove(file);
}

TEST(MviewServers, ParallelRestoreNeedsNoScript)
{
    const Database original;
    Connection db = original.connect();
    db.exec(tables);
    db.exec(rows);
    db.exec(daily);
    db.exec(R"(SELECT restock.create_mview('total', 'SELECT sum(sum) FROM daily');
        SET timezone = 'Asia/Tokyo';
        SELECT restock.create_mview('weekly',
            $$SELECT date_trunc('week', day) AS week, sum(amount) FROM sales GROUP BY 1$$, keep_history => true);
        DROP TABLE sales_1)");

    const Database copy;
    copy.connect().exec("DROP EXTENSION pg_restock; DROP SCHEMA restock");
    dump_and_restore(original.conninfo(), copy.conninfo());
    db = copy.connect();
    EXPECT_THAT(db.lines("SELECT staleness FROM restock.mviews"),
                ElementsAre("stale", "stale", "stale"));
    db.exec("SELECT restock.refresh_mview(method => 'complete')");
    EXPECT_THAT(db.lines("SELECT staleness FROM restock.mviews"),
                ElementsAre("fresh", "fresh", "fresh"));
    EXPECT_EQ(db.number("TABLE total"), 60);
    EXPECT_EQ(db.number("SELECT sum(sum) FROM weekly"), 91);
    EXPECT_EQ(db.number("SELECT count(*) FROM weekly"), 13);
    EXPECT_EQ(db.number("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'products'::regclass"), 3);

    db.exec("UPDATE products SET name = 'c' WHERE id = 2");
    EXPECT_THAT(db.lines(stale_partitions), ElementsAre("daily_3"));
    db.exec("SELECT restock.create_mview('another', 'TABLE products')");
    db.exec("DROP TABLE total; DROP TABLE daily, weekly, another");
    EXPECT_EQ(db.number("SELECT count(*) FROM pg_trigger WHERE tgname ^@ 'restock'"), 0);
    EXPECT_EQ(db.sqlstate("DROP TABLE sales, products"), "00000");
}

TEST(MviewServers, CubesAndReliedKeysAreRestored)
{
    const Database original;
    Connection db = original.connect();
    db.exec(tables);
    db.exec(rows);
    db.exec(R"(ALTER TABLE sales ADD CONSTRAINT known FOREIGN KEY (product) REFERENCES products;
        SELECT restock.rely('sales', 'known');
        SELECT restock.create_mview('cube', 'SELECT product, sum(amount) FROM sales GROUP BY CUBE (1)'))");

    const Database copy;
    copy.connect().exec("DROP EXTENSION pg_restock; DROP SCHEMA restock");
    dump_and_restore(original.conninfo(), copy.conninfo());
    db = copy.connect();
    EXPECT_THAT(db.lines("TABLE restock.relied_keys"), ElementsAre("sales|known"));
    EXPECT_THAT(db.lines("TABLE cube ORDER BY 1"), ElementsAre("1|60", "2|31", "|91"));
    EXPECT_EQ(db.value("SELECT method FROM restock.refresh_mview('cube')"), "complete");
    db.exec("DELETE FROM sales WHERE id = 0");
    EXPECT_EQ(db.value("SELECT method FROM restock.refresh_mview('cube')"), "partition");
    EXPECT_THAT(db.lines("TABLE cube ORDER BY 1"), ElementsAre("1|59", "2|31", "|90"));
}

TEST(MviewServers, AnyRoleDumpsTheViewsThatItCanRead)
{
    const Cluster cluster;
    Connection db = cluster.connect();
    db.exec(R"(CREATE EXTENSION pg_restock;
        CREATE ROLE keeper LOGIN; CREATE ROLE stranger LOGIN;
        CREATE ROLE backup LOGIN IN ROLE pg_read_all_data;
        GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper;)" +
            std::string(tables) + ";" + rows);
    db.exec(R"(SELECT restock.create_mview('kept', 'SELECT day, sum(amount) FROM sales GROUP BY 1',
                                           keep_history => true);
               DROP TABLE sales_1; SET ROLE stranger)");
    for (const std::string table : {"restock.mview_catalog", "restock.mview_history"}) {
        EXPECT_EQ(db.number("SELECT count(*) FROM " + table), 0);
        EXPECT_EQ(db.number("SELECT count(*) FROM " + table + "_dump"), 0);
        for (const char *suffix : {"", "_dump"}) {
            EXPECT_EQ(db.sqlstate("INSERT INTO " + table + suffix + " (id) VALUES (9)"), "42501");
            EXPECT_EQ(db.sqlstate("DELETE FROM " + table + suffix), "42501");
        }
    }
    EXPECT_EQ(db.sqlstate("SELECT restock.visible_rows(NULL::restock.mview_keys)"), "42501");
    db.exec("SET ROLE backup");
    EXPECT_EQ(db.number("SELECT count(*) FROM restock.mviews"), 0);
    db.exec("RESET ROLE");

    for (const auto &[role, options] :
         {std::pair("keeper", ""), std::pair("backup", "--inserts")}) {
        db.exec(std::string("CREATE DATABASE ") + role);
        dump_and_restore(cluster.conninfo() + " user=" + role, cluster.conninfo(role), options);
        Connection copy = cluster.connect(role);
        copy.exec("SELECT restock.refresh_mview(method => 'complete')");
        EXPECT_EQ(copy.value("SELECT staleness, (SELECT sum(sum) FROM kept) FROM restock.mviews"),
                  "fresh|91");
    }
}

TEST(MviewServers, LogicalReplicationIsTrackedAndFollowsARefresh)
{
    const Cluster publisher({"wal_level=logical"});
    const Cluster subscriber;
    Connection source = publisher.connect();
    Connection target = subscriber.connect();
    for (Connection *db : {&source, &target})
        db->exec(std::string("CREATE EXTENSION pg_restock;") + tables);
    source.exec(rows);
    source.exec(R"(SELECT restock.create_mview('total', 'SELECT sum(amount) FROM sales');
                   CREATE PUBLICATION p FOR TABLE sales, products, total)");
    target.exec("CREATE TABLE total (sum bigint)");
    target.exec("CREATE SUBSCRIPTION s CONNECTION " + target.literal(publisher.conninfo()) +
                " PUBLICATION p");
    target.wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
    target.exec(daily);

    source.exec(
        "UPDATE sales SET amount = 10 WHERE id = 0; UPDATE products SET name = 'c' WHERE id = 2;"
        "SELECT restock.refresh_mview()");
    target.wait_until("SELECT array_agg(sum) = '{100}' FROM total");
    EXPECT_THAT(target.lines(stale_partitions), ElementsAre("daily_1", "daily_3"));
    EXPECT_EQ(source.value("SELECT staleness FROM restock.mviews"), "fresh");
}

TEST(MviewServers, EverythingMayBePublished)
{
    const Cluster cluster({"wal_level=logical"});
    Connection db = cluster.connect();
    db.exec(std::string("CREATE EXTENSION pg_restock; CREATE PUBLICATION p FOR ALL TABLES;") +
            tables);
    db.exec(rows);
    db.exec(daily);
    db.exec("DELETE FROM sales WHERE id < 10; SELECT restock.refresh_mview()");
    EXPECT_EQ(db.value("SELECT staleness, (SELECT sum(sum) FROM daily) FROM restock.mviews"),
              "fresh|81");
    EXPECT_EQ(db.sqlstate("SELECT restock.drop_mview('daily')"), "00000");
}

TEST(MviewServers, FreshnessSurvivesACrashAndReachesAStandby)
{
    const Cluster primary({"max_prepared_transactions=1"});
    const Cluster standby = primary.add_standby({"max_prepared_transactions=1"});
    Connection db = primary.connect();
    db.exec(std::string("CREATE EXTENSION pg_restock;") + tables);
    db.exec(rows);
    db.exec(daily);
    db.exec("BEGIN; DELETE FROM sales WHERE id = 40; PREPARE TRANSACTION 'late'");
    db.exec("SELECT restock.refresh_mview('daily', 'complete')");
    db.exec("COMMIT PREPARED 'late'");
    primary.wait_for(standby);
    EXPECT_THAT(standby.connect().lines(stale_partitions), ElementsAre("daily_2"));
    primary.crash();
    primary.start();
    EXPECT_THAT(primary.connect().lines(stale_partitions), ElementsAre("daily_2"));
}

TEST(MviewServers, RefreshGivesUpBehindAnyLock)
{
    const Database database;
    Connection db = database.connect();
    Connection other = database.connect();
    db.exec(std::string(tables) + ";" + rows + ";" + daily);
    db.exec("SET restock.lock_wait = '50ms'; DELETE FROM sales WHERE id = 1");
    for (const char *blocker :
         {"LOCK ONLY sales", "LOCK sales_1", "LOCK products", "LOCK ONLY daily", "TABLE daily_1"}) {
        other.exec(std::string("BEGIN; ") + blocker);
        EXPECT_EQ(db.sqlstate("SELECT restock.refresh_mview()"), "55P03") << blocker;
        other.exec("COMMIT");
    }
    other.exec("BEGIN; TABLE daily_2; LOCK sales_3");
    EXPECT_EQ(db.number("SELECT partitions_refreshed FROM restock.refresh_mview()"), 1);
}

TEST(MviewServers, PartitionStepsGiveUpAndNameTheBlocker)
{
    const Database database;
    Connection db = database.connect();
    Connection report = database.connect();
    db.exec(std::string(tables) + "; SET restock.lock_wait = '50ms'");
    report.exec("BEGIN; TABLE sales");
    EXPECT_EQ(db.sqlstate("SELECT restock.add_partition('sales', 'sales_4', '2024-05-01')"),
              "00000");
    try {
        db.exec("SELECT restock.drop_partition('sales_1')");
        ADD_FAILURE() << "dropped a partition that was being read";
    } catch (const SqlError &error) {
        EXPECT_EQ(error.sqlstate(), "55P03");
        EXPECT_THAT(error.what(),
                    testing::HasSubstr("process " + std::to_string(report.backend_pid())));
    }
    report.exec("COMMIT");
    db.exec("CREATE TABLE sales_rest PARTITION OF sales DEFAULT");
    report.exec("BEGIN; TABLE sales_rest");
    EXPECT_EQ(db.sqlstate("SELECT restock.add_partition('sales', 'sales_5', '2024-06-01')"),
              "55P03");
}

} // namespace
} // namespace restock::test
