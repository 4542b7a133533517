// What readers and other writers meet while a call works, waits and swaps.
#include "support/cluster.h"
#include "support/injection.h"
#include "support/warehouse.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <thread>

namespace restock::test {
namespace {

using testing::AnyOf;

class Readers : public testing::TestWithParam<Call> {
protected:
    void SetUp() override { loader.exec(warehouse); }

    void await_lock_wait()
    {
        watcher.wait_until("SELECT cardinality(pg_blocking_pids(" +
                           std::to_string(loader.backend_pid()) + ")) > 0");
    }

    const Call &call = GetParam();
    Database database;
    Connection loader = database.connect();
    Connection reader = database.connect();
    Connection watcher = database.connect();
};

// The report's result, or an error that tells it to start again.
std::string report_or_retry(Connection &reader, const std::string &report)
{
    try {
        return reader.value(report);
    } catch (const SqlError &error) {
        return error.sqlstate() == "40001" || error.sqlstate().empty() ? "retry" : error.what();
    }
}

TEST_P(Readers, OldSnapshotSeesWholeRows)
{
    reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    loader.exec(call.sql);
    EXPECT_THAT(reader.value(call.report), AnyOf(call.before, call.after));
}

TEST_P(Readers, StableFunctionSeesWholeRows)
{
    loader.exec(
        std::string("CREATE FUNCTION report() RETURNS text STABLE LANGUAGE plpgsql AS $$BEGIN "
                    "PERFORM pg_advisory_lock_shared(0, 0);"
                    "RETURN (SELECT a || '|' || b FROM (") +
        call.report + ") r (a, b)); END$$");
    Pause pause(watcher);
    pause.hold(reader, "", "SELECT report()");
    loader.exec(call.sql);
    pause.release();
    EXPECT_THAT(reader.finish().lines().at(0), AnyOf(call.before, call.after));
}

TEST_P(Readers, CursorKeepsItsRowsAndNobodyQueuesBehindIt)
{
    reader.exec(std::string("BEGIN; DECLARE c CURSOR FOR ") + call.report);
    loader.send(call.sql);
    await_lock_wait();
    // This is how the workers of a parallel pg_dump lock their tables.
    for (int i = 0; i < 300; i++)
        ASSERT_EQ(
            watcher.sqlstate(
                "LOCK fact, summary, events IN ACCESS SHARE MODE NOWAIT; SELECT pg_sleep(0.001)"),
            "00000");
    EXPECT_EQ(reader.value("FETCH c"), call.before);
    reader.exec("COMMIT");
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(reader.value(call.report), call.after);
}

// The dump has its snapshot, and waits for its first table while the call runs.
TEST_P(Readers, DumpThatBeganEarlierIsWhole)
{
    const Database copy;
    copy.connect().exec("DROP EXTENSION pg_restock; DROP SCHEMA restock");
    const std::string command = "pg_dump -d \"" + database.conninfo() +
                                "\" | psql -X -q -o /dev/null -v ON_ERROR_STOP=1 -d \"" +
                                copy.conninfo() + "\"";
    reader.exec("BEGIN; LOCK first_table");
    // NOLINTNEXTLINE(bugprone-command-processor)
    std::future<int> dump = std::async(std::launch::async, [&] { return system(command.c_str()); });
    watcher.wait_until("SELECT EXISTS (SELECT FROM pg_locks WHERE relation = "
                       "'first_table'::regclass AND NOT granted)");

    loader.send(call.sql);
    const std::string pid = std::to_string(loader.backend_pid());
    watcher.wait_until("SELECT query NOT LIKE '%DROP SCHEMA%' AND (state = 'idle' OR "
                       "cardinality(pg_blocking_pids(pid)) > 0) "
                       "FROM pg_stat_activity WHERE pid = " +
                       pid);
    reader.exec("COMMIT");
    EXPECT_EQ(outcome_of(loader), "00000");
    ASSERT_EQ(dump.get(), 0);
    EXPECT_THAT(copy.connect().value(call.report), AnyOf(call.before, call.after));
}

TEST_P(Readers, SlowWorkHoldsUpNobodyElse)
{
    Pause pause(watcher);
    pause.hold(loader, "before_exclusive_lock", call.sql);
    reader.exec("SET lock_timeout = '10s'");
    EXPECT_EQ(reader.value(call.report), call.before);
    reader.exec(
        "SELECT FROM dim FOR KEY SHARE; INSERT INTO fact VALUES (2, 1, 1);"
        "INSERT INTO events_jan VALUES ('2024-01-01', 0); DELETE FROM events_jan WHERE n = 0");
    pause.release();
    EXPECT_EQ(outcome_of(loader), "00000");
    EXPECT_EQ(reader.value(call.report), call.after);
}

TEST_P(Readers, OverlappingReadersDoNotStarveTheCall)
{
    std::atomic<bool> done = false;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; i++)
        threads.emplace_back([&] {
            Connection db = database.connect();
            while (!done)
                EXPECT_EQ(db.sqlstate(std::string(call.report) + "; SELECT pg_sleep(0.02)"),
                          "00000");
        });
    watcher.wait_until("SELECT count(*) >= 3 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    EXPECT_EQ(loader.sqlstate(call.sql), "00000");
    done = true;
}

// The report holds what the call needs, and then reads what the call's transaction holds.
TEST_P(Readers, ReaderIsNeverTheDeadlockVictim)
{
    loader.exec("SET deadlock_timeout = '200ms'; CREATE TABLE other ()");
    reader.exec(std::string("SET deadlock_timeout = '200ms'; BEGIN;") + call.report);
    loader.send(std::string("LOCK other;") + call.sql);
    await_lock_wait();
    EXPECT_EQ(reader.sqlstate("TABLE other"), "00000");
    EXPECT_EQ(outcome_of(loader), "40P01");
}

TEST_P(Readers, StandbySeesWholeRowsAndEndsEqual)
{
    for (const std::string feedback : {"off", "on"}) {
        const Cluster primary;
        const Cluster standby = primary.add_standby({"hot_standby_feedback=" + feedback,
                                                     "max_standby_streaming_delay=0",
                                                     "wal_receiver_status_interval=1"});
        Connection db = primary.connect();
        db.exec(warehouse);
        primary.wait_for(standby);
        Connection report = standby.connect();
        report.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        db.exec(call.sql);
        primary.wait_for(standby);
        EXPECT_THAT(report_or_retry(report, call.report), AnyOf(call.before, call.after, "retry"));
        Connection replica = standby.connect();
        EXPECT_EQ(warehouse_state(replica), warehouse_state(db));
    }
}

INSTANTIATE_TEST_SUITE_P(Calls, Readers, testing::ValuesIn(swapping_calls()),
                         [](const auto &info) { return std::string(info.param.name); });

TEST(Publishers, WorkOnDifferentPartitionsAtTheSameTime)
{
    const Database database;
    Connection watcher = database.connect();
    Connection first = database.connect();
    Connection second = database.connect();
    watcher.exec(warehouse);
    Pause pause(watcher);
    pause.hold(first, "before_exclusive_lock",
               "SELECT restock.publish('fact', 'SELECT 1 AS k, n FROM dirty', 'replace')");
    pause.hold(second, "before_exclusive_lock",
               "SELECT restock.publish('fact', 'SELECT 2 AS k, n FROM dirty', 'replace')");
    pause.release();
    EXPECT_EQ(outcome_of(first), "00000");
    EXPECT_EQ(outcome_of(second), "00000");
    EXPECT_EQ(watcher.number("SELECT sum(count) FROM summary"), 11000);
}

TEST(Autovacuum, GivesWayToASwapAndToADrop)
{
    const Cluster cluster({"autovacuum_naptime=1", "deadlock_timeout=100ms"});
    Connection db = cluster.connect();
    db.exec(R"(
        CREATE EXTENSION pg_restock;
        CREATE TABLE t (k integer, n integer) PARTITION BY LIST (k);
        CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1)
            WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
        CREATE TABLE t_2 PARTITION OF t FOR VALUES IN (2)
            WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
        INSERT INTO t SELECT 1 + g % 2, g FROM generate_series(1, 400000) g;
        SELECT pg_stat_force_next_flush())");
    const auto await_autovacuum = [&](const std::string &table) {
        db.wait_until("SELECT EXISTS (SELECT FROM pg_stat_progress_vacuum WHERE relid = '" + table +
                      "'::regclass)");
    };
    await_autovacuum("t_1");
    EXPECT_EQ(db.sqlstate("SELECT restock.publish('t', 'SELECT 1 AS k', 'replace')"), "00000");
    await_autovacuum("t_2");
    EXPECT_EQ(db.sqlstate("SELECT restock.drop_partition('t_2')"), "00000");
}

} // namespace
} // namespace restock::test
