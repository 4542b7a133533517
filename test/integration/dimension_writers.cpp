// A dimension's writers pass a call's slow work, and leave no orphan behind.
#include "support/cluster.h"
#include "support/injection.h"

#include <gtest/gtest.h>

#include <set>

namespace restock::test {
namespace {

// The stage uses the keys 1 to 50, of a dimension that is read whole or is probed.
struct Load {
    const char *name;
    const char *sql;
    int staged_rows;
    int dimension_rows;
};

std::ostream &operator<<(std::ostream &out, const Load &load)
{
    return out << load.name;
}

const char *const exchange = "SELECT restock.exchange_partition('fact_1', 'stage')";
const char *const publish = "SELECT restock.publish('fact', 'stage')";
const char *const append = "SELECT restock.publish('fact', 'stage', 'append')";

struct Sessions {
    void await_lock_wait(const Connection &waiter)
    {
        watcher.wait_until("SELECT cardinality(pg_blocking_pids(" +
                           std::to_string(waiter.backend_pid()) + ")) > 0");
    }

    Database database;
    Connection loader = database.connect();
    Connection writer = database.connect();
    Connection watcher = database.connect();
    Pause pause{watcher};
};

class DimensionWriters : public Sessions, public testing::TestWithParam<Load> {
protected:
    void SetUp() override
    {
        loader.exec(R"(
            CREATE TABLE dim (id int PRIMARY KEY, note text) PARTITION BY HASH (id);
            CREATE TABLE dim_0 PARTITION OF dim FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE dim_1 PARTITION OF dim FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            CREATE TABLE fact (k int, n int, d int REFERENCES dim ON DELETE CASCADE, UNIQUE (k, n))
                PARTITION BY LIST (k);
            CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
            CREATE TABLE stage (LIKE fact);
            SET deadlock_timeout = '200ms')");
        loader.exec("INSERT INTO dim SELECT generate_series(1, " +
                    std::to_string(load.dimension_rows) + ");" +
                    "INSERT INTO stage SELECT 1, g, 1 + g % 50 FROM generate_series(1, " +
                    std::to_string(load.staged_rows) + ") g");
        loader.exec("VACUUM dim");
        writer.exec("SET lock_timeout = '10s'; SET deadlock_timeout = '200ms'");
        pause.hold(loader, "before_exclusive_lock", load.sql);
    }

    int64_t orphans()
    {
        return watcher.number("SELECT count(*) FROM fact WHERE d NOT IN (SELECT id FROM dim)");
    }

    int64_t rows() { return watcher.number("SELECT count(*) FROM fact"); }

    const Load &load = GetParam();
};

TEST_P(DimensionWriters, PassAndDoNoHarm)
{
    writer.exec("INSERT INTO dim VALUES (0); UPDATE dim SET note = 'new' WHERE id < 100");
    pause.release();
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(rows(), load.staged_rows);
}

TEST_P(DimensionWriters, StopTheCallIfTheyTakeOneOfItsKeys)
{
    writer.exec("UPDATE dim SET note = 'new' WHERE id = 7");
    writer.exec("UPDATE dim SET id = -7 WHERE id = 7");
    pause.release();
    EXPECT_EQ(outcome_of(loader), "23503");
    EXPECT_EQ(rows(), 0);
}

TEST_P(DimensionWriters, AreAwaitedAtTheEnd)
{
    writer.exec("BEGIN; UPDATE dim SET id = -7 WHERE id = 7");
    pause.release();
    watcher.wait_until("SELECT " + std::to_string(writer.backend_pid()) +
                       " = ANY (pg_blocking_pids(" + std::to_string(loader.backend_pid()) + "))");
    writer.exec("COMMIT");
    EXPECT_EQ(outcome_of(loader), "23503");
}

// The writer holds the dimension, and waits for the partition.
TEST_P(DimensionWriters, DoNotDeadlockWithTheCall)
{
    writer.send("BEGIN; INSERT INTO dim VALUES (0); DELETE FROM dim WHERE id = 60;"
                "INSERT INTO fact VALUES (1, 0, 0); COMMIT");
    await_lock_wait(writer);
    pause.release();
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(outcome_of(writer), "00000");
    EXPECT_EQ(rows(), load.staged_rows + 1);
}

TEST_P(DimensionWriters, DoNotDeadlockWithTheCallThroughOthers)
{
    Connection between = database.connect();
    watcher.exec("CREATE TABLE counter AS SELECT 0 AS n");
    between.send("SET deadlock_timeout = '200ms';"
                 "UPDATE counter SET n = n + 1; INSERT INTO fact VALUES (1, 0, 1)");
    await_lock_wait(between);
    writer.send("INSERT INTO dim VALUES (0); UPDATE counter SET n = n + 1");
    await_lock_wait(writer);
    pause.release();
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(outcome_of(between), "00000");
    EXPECT_EQ(outcome_of(writer), "00000");
}

TEST_P(DimensionWriters, LeaveNoOrphanWhenTheyWaitForTheCall)
{
    writer.send("DELETE FROM dim WHERE id = 7");
    await_lock_wait(writer);
    pause.release();
    EXPECT_EQ(std::set({outcome_of(loader), outcome_of(writer)}),
              std::set<std::string>({"00000", "40P01"}));
    EXPECT_EQ(orphans(), 0);
}

INSTANTIATE_TEST_SUITE_P(Loads, DimensionWriters,
                         testing::Values(Load{"exchange", exchange, 5000, 100},
                                         Load{"exchange_probing", exchange, 50, 100'000},
                                         Load{"publish", publish, 5000, 100},
                                         Load{"append", append, 50, 100},
                                         Load{"append_probing", append, 50, 100'000}),
                         [](const auto &info) { return std::string(info.param.name); });

class Keys : public Sessions, public testing::Test {};

TEST_F(Keys, OfAPartitionThatIsBeingDetachedAreGone)
{
    loader.exec(R"(
        CREATE TABLE dim (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE dim_1 PARTITION OF dim FOR VALUES IN (1);
        INSERT INTO dim VALUES (1);
        CREATE TABLE fact (k int, d int REFERENCES dim) PARTITION BY LIST (k);
        CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
        CREATE TABLE stage AS SELECT 1 AS k, 1 AS d)");
    Connection report = database.connect();
    report.exec("BEGIN; TABLE dim");
    pause.hold(loader, "before_exclusive_lock", exchange);
    writer.send("ALTER TABLE dim DETACH PARTITION dim_1 CONCURRENTLY");
    watcher.wait_until("SELECT bool_or(inhdetachpending) FROM pg_inherits");
    pause.release();
    EXPECT_EQ(outcome_of(loader), "23503");
    EXPECT_EQ(loader.sqlstate(publish), "23503");
    report.exec("COMMIT");
    EXPECT_EQ(outcome_of(writer), "00000");
}

TEST_F(Keys, ThatOldRowsLackDoNotStopAnAppend)
{
    loader.exec(R"(
        CREATE TABLE dim (id int PRIMARY KEY);
        INSERT INTO dim VALUES (1);
        CREATE TABLE fact AS SELECT 0 AS d;
        ALTER TABLE fact ADD FOREIGN KEY (d) REFERENCES dim NOT VALID)");
    // Inserted, and then written into a replacement.
    for (const std::string rows : {"10", "20000"}) {
        writer.exec("INSERT INTO dim VALUES (2)");
        Pause again(watcher);
        again.hold(loader, "before_exclusive_lock",
                   "SELECT restock.publish('fact', 'SELECT 1 AS d FROM generate_series(1, " + rows +
                       ")', 'append')");
        writer.exec("DELETE FROM dim WHERE id = 2");
        watcher.exec("SELECT pg_advisory_unlock_all()");
        EXPECT_EQ(outcome_of(loader), "00000");
    }
    EXPECT_EQ(watcher.number("SELECT count(*) FROM fact"), 20011);
}

TEST_F(Keys, OfTheTableItselfAreLockedByTheRow)
{
    loader.exec(R"(
        CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree) PARTITION BY RANGE (id);
        CREATE TABLE old PARTITION OF tree FOR VALUES FROM (0) TO (10);
        CREATE TABLE new PARTITION OF tree FOR VALUES FROM (10) TO (20);
        INSERT INTO tree VALUES (1), (2))");
    pause.hold(loader, "before_exclusive_lock",
               "SELECT restock.publish('tree', 'SELECT 10 AS id, 1 AS parent')");
    writer.exec("SET lock_timeout = '10s';"
                "INSERT INTO tree VALUES (3, 1); DELETE FROM tree WHERE id = 2");
    writer.send("DELETE FROM old WHERE id IN (1, 3)");
    await_lock_wait(writer);
    pause.release();
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(outcome_of(writer), "23503");

    writer.exec("BEGIN; DELETE FROM old WHERE id = 3");
    EXPECT_EQ(loader.sqlstate("SELECT restock.publish('tree', 'SELECT 11 AS id, 3 AS parent', "
                              "'append', lock_wait => '50ms')"),
              "55P03");
}

} // namespace
} // namespace restock::test
