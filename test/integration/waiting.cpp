// Waiting for locks, progress, and cancelling.
#include "support/cluster.h"

#include <gtest/gtest.h>

#include <format>

namespace restock::test {
namespace {

class Waiting : public testing::Test {
protected:
    void SetUp() override
    {
        loader.exec(R"(
            CREATE TABLE dim (id integer PRIMARY KEY);
            INSERT INTO dim VALUES (1);
            CREATE TABLE fact (k integer REFERENCES dim) PARTITION BY LIST (k);
            CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
            CREATE TABLE stage AS SELECT 1 AS k FROM generate_series(1, 2000))");
    }

    void wait_for_phase(const std::string &phase)
    {
        watcher.wait_until("SELECT EXISTS (SELECT FROM restock.progress WHERE phase = '" + phase +
                           "' AND rows_checked > 0)");
    }

    // The message of the 55P03 that the loader's running call must raise.
    std::string timeout()
    {
        try {
            loader.finish();
        } catch (const SqlError &error) {
            EXPECT_EQ(error.sqlstate(), "55P03");
            return error.what();
        }
        return "no error";
    }

    std::string timeout_of(const std::string &call)
    {
        loader.send(call);
        return timeout();
    }

    Database database;
    Connection loader = database.connect();
    Connection blocker = database.connect();
    Connection watcher = database.connect();
};

TEST_F(Waiting, GivesUpAndNamesTheBlocker)
{
    const std::string name = "process " + std::to_string(blocker.backend_pid());
    for (const char *held : {"TABLE fact", "DELETE FROM dim WHERE false", "LOCK stage",
                             "GRANT SELECT ON fact_1 TO PUBLIC"}) {
        SCOPED_TRACE(held);
        blocker.exec(std::string("BEGIN; ") + held);
        for (const char *call :
             {"SELECT restock.exchange_partition('fact_1', 'stage', lock_wait => '20ms')",
              "SELECT restock.publish('fact', 'stage', lock_wait => '0')"})
            EXPECT_NE(timeout_of(call).find(name), std::string::npos);
        blocker.exec("ROLLBACK");
    }
    EXPECT_EQ(loader.value("SELECT (SELECT count(*) FROM fact), count(*) FROM stage"), "0|2000");
}

TEST_F(Waiting, LetsNewReadersPassBehindAReport)
{
    blocker.exec("BEGIN; TABLE fact");
    loader.send("SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage')");
    wait_for_phase("waiting for locks");
    // Behind an ordinary queued request, this would never return.
    for (int i = 0; i < 200; i++)
        ASSERT_EQ(watcher.number("SELECT count(*) FROM fact"), 0);
    // As the workers of a parallel pg_dump do, which give up if anyone is queued.
    for (int i = 0; i < 200; i++)
        watcher.exec("BEGIN; LOCK fact_1 IN ACCESS SHARE MODE NOWAIT; COMMIT");
    // Nor does the report deadlock with us when it reads on.
    EXPECT_EQ(blocker.number("SELECT count(*) FROM stage"), 2000);
    blocker.exec("COMMIT");
    EXPECT_EQ(loader.finish().number("rows_in"), 2000);
}

TEST_F(Waiting, HoldsNoReaderUpBehindALateGrant)
{
    blocker.exec("BEGIN; TABLE fact");
    loader.send("SELECT published FROM restock.publish('fact', 'stage')");
    wait_for_phase("waiting for locks");
    Connection granter = database.connect();
    granter.exec("BEGIN; GRANT SELECT ON fact_1 TO PUBLIC");
    blocker.exec("COMMIT");
    // From 18 a GRANT locks the table, and is waited for as a reader is.
    watcher.wait_until(std::format("SELECT {} = ANY (pg_blocking_pids({}))", granter.backend_pid(),
                                   loader.backend_pid()));
    EXPECT_EQ(watcher.number("SELECT count(*) FROM fact"), 0);
    granter.exec("COMMIT");
    EXPECT_EQ(loader.finish().number("published"), 2000);
    EXPECT_EQ(watcher.value("SELECT has_table_privilege('public', 'fact_1', 'SELECT')"), "t");
}

TEST_F(Waiting, GivesUpOnAGrantThatBeginsWhileFewRowsAreRead)
{
    watcher.exec("SELECT pg_advisory_lock(1)");
    loader.exec("SET restock.min_swap_size = '1MB'");
    loader.send("SELECT restock.publish('fact', 'TABLE stage UNION ALL "
                "SELECT 1 FROM pg_advisory_lock(1)', lock_wait => '20ms')");
    watcher.wait_until("SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' "
                       "AND NOT granted AND pid = " +
                       std::to_string(loader.backend_pid()));
    blocker.exec("BEGIN; GRANT SELECT ON fact_1 TO PUBLIC; PREPARE TRANSACTION 'late grant'");
    watcher.exec("SELECT pg_advisory_unlock(1)");
    EXPECT_NE(timeout().find("a prepared transaction"), std::string::npos);
    blocker.exec("COMMIT PREPARED 'late grant'");
    EXPECT_EQ(watcher.number("SELECT count(*) FROM fact"), 0);
}

TEST_F(Waiting, ShowsProgressAndCanBeCancelled)
{
    loader.exec("ALTER TABLE fact ADD CHECK (k + 1 > 0)");
    loader.send(R"(SELECT restock.publish('fact',
        'SELECT 1 + (g % 2)::integer AS k FROM (SELECT generate_series(1, 1e12::bigint) AS g) s',
        exceptions_into => 'rejects', reject_limit => '0'))");
    wait_for_phase("checking rows");
    EXPECT_EQ(watcher.value(
                  "SELECT call, target, rows_rejected * 2 = rows_checked FROM restock.progress"),
              "publish|fact|t");
    watcher.exec("SELECT pg_cancel_backend($1)", {std::to_string(loader.backend_pid())});
    try {
        loader.finish();
        ADD_FAILURE() << "the call went on";
    } catch (const SqlError &error) {
        EXPECT_EQ(error.sqlstate(), "57014");
    }
    EXPECT_EQ(loader.value("SELECT count(*), to_regclass('rejects'), "
                           "(SELECT count(*) FROM restock.progress) FROM fact"),
              "0||0");
}

} // namespace
} // namespace restock::test
