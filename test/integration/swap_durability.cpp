// Swapped-in files under crash recovery, on standbys, and for logical subscribers.
#include "support/amcheck.h"
#include "support/cluster.h"

#include <gtest/gtest.h>

namespace restock::test {
namespace {

const char *const schema = R"(
    CREATE EXTENSION pg_restock;
    CREATE EXTENSION amcheck;
    CREATE TABLE fact (k integer, id integer, note text, PRIMARY KEY (k, id)) PARTITION BY LIST (k);
    CREATE INDEX ON fact ((id % 10));
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    INSERT INTO fact SELECT 1, -g, 'old' FROM generate_series(1, 500) g;
    CREATE VIEW new_rows AS
    SELECT 1 AS k, g AS id,
           CASE WHEN g % 1000 = 0 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 200) i) END AS note
    FROM generate_series(1, 20000) g)";

const char *const make_stage = "CREATE TABLE stage (LIKE fact INCLUDING INDEXES);";
const char *const load_stage = "INSERT INTO stage TABLE new_rows;";
const char *const exchange = "SELECT restock.exchange_partition('fact_1', 'stage');";
const char *const late_row = "INSERT INTO fact VALUES (1, 0, 'late');";

std::string digest(Connection &db, const std::string &rows)
{
    return db.value("SELECT count(*), md5(string_agg(r::text, '' ORDER BY id)) FROM " + rows +
                    " r");
}

struct Scenario {
    const char *name;
    std::string committed_first;
    std::string transaction;
};

// Each leaves new_rows and the late row in the partition.
std::vector<Scenario> scenarios()
{
    const std::string loaded = std::string(make_stage) + load_stage;
    return {
        {"stage loaded earlier", loaded, std::string(exchange) + late_row},
        {"stage loaded in the transaction", make_stage,
         std::string(load_stage) + exchange + late_row},
        {"stage created in the transaction", "", loaded + exchange + late_row},
        {"exchange undone by a savepoint, and done again", "",
         loaded + "SAVEPOINT s;" + exchange +
             "ROLLBACK TO s; INSERT INTO stage VALUES (1, 0, 'late');" + exchange},
        {"second exchange undone by a savepoint", "",
         loaded + exchange + "SAVEPOINT s;" + exchange + "ROLLBACK TO s;" + late_row},
        {"unlogged stage", loaded + "ALTER TABLE stage SET UNLOGGED;",
         std::string(exchange) + late_row},
        {"stage without indexes", "CREATE TABLE stage AS TABLE new_rows;",
         std::string(exchange) + late_row},
        {"publish", "CREATE TABLE stage ();",
         std::string("SELECT restock.publish('fact', 'new_rows', 'replace');") + late_row},
    };
}

const char *const wanted = "(TABLE new_rows UNION ALL SELECT 1, 0, 'late')";

class Recovery : public testing::TestWithParam<const char *> {};

TEST_P(Recovery, LeavesTheOldRowsOrTheNew)
{
    // With no threshold, minimal syncs new files at commit and logs none of their pages.
    const Cluster cluster(
        {std::string("wal_level=") + GetParam(), "max_wal_senders=0", "wal_skip_threshold=0"});
    const std::vector<Scenario> all = scenarios();
    std::vector<Connection> open_transactions;
    std::string old_rows;
    // Even schemas commit, and odd ones are still open at the crash.
    for (size_t i = 0; i < 2 * all.size(); i++) {
        const std::string name = "d" + std::to_string(i);
        cluster.connect().exec("CREATE DATABASE " + name);
        Connection &db = open_transactions.emplace_back(cluster.connect(name));
        db.exec(schema);
        old_rows = digest(db, "fact");
        db.exec("SELECT;" + all[i / 2].committed_first);
    }
    cluster.connect().exec("CHECKPOINT");
    for (size_t i = 0; i < open_transactions.size(); i++)
        open_transactions[i].exec("BEGIN;" + all[i / 2].transaction + (i % 2 == 0 ? "COMMIT" : ""));
    cluster.crash();
    cluster.start();

    for (size_t i = 0; i < open_transactions.size(); i++) {
        SCOPED_TRACE(all[i / 2].name);
        Connection db = cluster.connect("d" + std::to_string(i));
        EXPECT_EQ(digest(db, "fact"), i % 2 == 0 ? digest(db, wanted) : old_rows);
        amcheck(db, "fact");
        if (db.value("SELECT to_regclass('stage') IS NOT NULL") == "t")
            amcheck(db, "stage");
    }
}

INSTANTIATE_TEST_SUITE_P(WalLevels, Recovery, testing::Values("minimal", "replica"));

TEST(Standby, EndsEqualToItsPrimary)
{
    const Cluster primary;
    const Cluster standby = primary.add_standby();
    Connection db = primary.connect();
    db.exec(schema);
    for (const Scenario &scenario : scenarios()) {
        SCOPED_TRACE(scenario.name);
        db.exec("TRUNCATE fact; DROP TABLE IF EXISTS stage;" + scenario.committed_first);
        db.exec("BEGIN;" + scenario.transaction + "COMMIT");
        primary.wait_for(standby);
        Connection replica = standby.connect();
        EXPECT_EQ(digest(replica, "fact"), digest(db, wanted));
        replica.exec("SELECT bt_index_check('fact_1_pkey', true)");
    }
}

// The primary does not know of this snapshot, and so leaves the stage's rows unfrozen.
TEST(Standby, CancelsASnapshotOlderThanTheLoad)
{
    const Cluster primary;
    const Cluster standby = primary.add_standby({"max_standby_streaming_delay=0"});
    Connection db = primary.connect();
    db.exec(schema);
    db.exec(make_stage);
    primary.wait_for(standby);
    Connection report = standby.connect();
    report.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");

    db.exec(load_stage);
    db.exec(exchange);
    primary.wait_for(standby);
    try {
        EXPECT_EQ(report.number("SELECT count(*) FROM fact"), 20000);
    } catch (const SqlError &error) {
        EXPECT_NE(standby.log().find("conflict with recovery"), std::string::npos) << error.what();
    }
}

TEST(Subscriber, GetsPublishedRowsAndExchangeRefuses)
{
    const Cluster publisher({"wal_level=logical"});
    const Cluster subscriber;
    Connection db = publisher.connect();
    Connection copy = subscriber.connect();
    db.exec(schema);
    copy.exec(schema);
    db.exec("CREATE PUBLICATION facts FOR TABLE fact");
    copy.exec("CREATE SUBSCRIPTION facts CONNECTION " + copy.literal(publisher.conninfo()) +
              " PUBLICATION facts WITH (copy_data = false)");

    db.exec(make_stage);
    EXPECT_EQ(db.sqlstate(exchange), "0A000");
    db.exec("SELECT restock.publish('fact', 'SELECT * FROM new_rows WHERE id <= 100', 'replace')");
    db.exec("SELECT restock.publish('fact', 'SELECT * FROM new_rows WHERE id > 100', 'append')");
    db.exec(late_row);
    copy.wait_until("SELECT EXISTS (SELECT FROM fact WHERE id = 0)");
    EXPECT_EQ(digest(copy, "fact"), digest(db, wanted));
}

} // namespace
} // namespace restock::test
