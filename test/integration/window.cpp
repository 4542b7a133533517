// Windows across sessions, servers, dumps and crashes.
#include "support/amcheck.h"
#include "support/cluster.h"
#include "support/injection.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace restock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// January to April 2024, with a row a day.
void make_table(Connection &db, const std::string &name)
{
    db.exec("CREATE TABLE " + name + " (day date PRIMARY KEY, note text) PARTITION BY RANGE (day)");
    db.exec("SELECT restock.add_partition($1::text::regclass, $1 || m, make_date(2024, m + 1, 1)) "
            "FROM generate_series(1, 4) m",
            {name});
    db.exec("INSERT INTO " + name + " SELECT date '2024-01-01' + generate_series(0, 120)");
}

std::string roll(const std::string &arguments = "'t'")
{
    return "SELECT action, partition FROM restock.roll_window(" + arguments +
           ", as_of => '2024-04-10')";
}

class Windows : public testing::Test {
protected:
    void SetUp() override
    {
        make_table(db, "t");
        db.exec("SELECT restock.set_window('t', '1 month', keep => 3, ahead => 1)");
    }

    void wait_until_roller_waits()
    {
        watcher.wait_until("SELECT wait_event_type IN ('Lock', 'Extension') FROM pg_stat_activity "
                           "WHERE pid = " +
                           std::to_string(db.backend_pid()));
    }

    Database database;
    Connection db = database.connect();
    Connection other = database.connect();
    Connection watcher = database.connect();
};

TEST_F(Windows, AnOldSnapshotSeesEachMovedRowOnce)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT;"
            "INSERT INTO t VALUES ('2024-05-05'), ('2030-01-01')");
    other.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec(roll());
    EXPECT_THAT(other.lines("SELECT tableoid::regclass FROM t WHERE day > '2024-05-01'"),
                ElementsAre("t_2024_05", "rest"));
}

const char *const summary = "SELECT day, count(*) FROM t GROUP BY 1";

// Whether the view is fresh and equals its query.
std::string state_of_summary(Connection &db)
{
    return db.value(std::string("SELECT staleness, NOT EXISTS ((TABLE v EXCEPT ALL ") + summary +
                    ") UNION ALL (" + summary + " EXCEPT ALL TABLE v)) FROM restock.mviews");
}

TEST_F(Windows, ViewsOfMovedRowsAreComputedBeforeAnyReaderWaits)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES ('2024-05-05'), "
            "('2030-01-01')");
    db.exec("SELECT restock.create_mview('v', $1)", {summary});
    Pause pause(watcher);
    pause.hold(db, "before_exclusive_lock", roll());
    EXPECT_EQ(watcher.value("SELECT (SELECT count(*) FROM t), count(*) FROM v"), "123|123");
    const std::string paused_at = watcher.value("SELECT clock_timestamp()");
    pause.release();
    db.finish();

    EXPECT_EQ(state_of_summary(db), "fresh|t");
    EXPECT_EQ(db.value("SELECT last_refresh < " + db.literal(paused_at) +
                       " FROM restock.mview_partitions WHERE partition = "
                       "restock.partition_for('v', '2024-05-05')"),
              "t");
    db.exec("INSERT INTO t VALUES ('2024-05-06')");
    EXPECT_EQ(state_of_summary(db), "stale|f");
}

TEST_F(Windows, PublishAttachesItsPartitionsLast)
{
    for (const std::string last : {"DEFAULT", "FOR VALUES FROM ('2024-05-01') TO (MAXVALUE)"}) {
        for (const std::string mode : {"new", "append"}) {
            SCOPED_TRACE(last + mode);
            db.exec("DROP TABLE IF EXISTS v, rejects; DROP TABLE t CASCADE; CREATE EXTENSION IF "
                    "NOT EXISTS amcheck");
            make_table(db, "t");
            db.exec("SELECT restock.set_window('t', '1 month'); CREATE TABLE rest PARTITION OF t " +
                    last);
            db.exec("SELECT restock.create_mview('v', $1)", {summary});
            Pause pause(watcher);
            pause.hold(
                db, "checked",
                "SELECT published, rejected, cardinality(partitions), refreshed FROM "
                "restock.publish('t', "
                "$$SELECT date '2024-05-01' + g AS day, repeat('x', 1900) || md5(g::text) AS note "
                "FROM generate_series(0, 60) g UNION ALL VALUES (date '2024-05-01', ''), "
                "('2999-01-01', '')$$, '" +
                    mode + "', 'rejects')");
            EXPECT_EQ(watcher.value("SELECT (SELECT count(*) FROM t), count(*) FROM v"), "121|121");
            pause.release();
            EXPECT_THAT(db.finish().lines(), ElementsAre("61|2|3|{v}"));

            EXPECT_THAT(db.lines("SELECT DISTINCT reject_constraints FROM rejects"),
                        ElementsAre("{t_pkey}"));
            EXPECT_EQ(
                db.value(
                    "SELECT (SELECT count(*) FROM rest), count(*), count(DISTINCT tableoid) FROM t "
                    "WHERE day BETWEEN '2024-05-01' AND '2024-06-30'"),
                "1|60|2");
            amcheck(db, "t");
            EXPECT_EQ(state_of_summary(db), "fresh|t");
            db.exec("DELETE FROM t WHERE day = '2024-06-06'");
            EXPECT_EQ(state_of_summary(db), "stale|f");
        }
    }
}

TEST_F(Windows, PublishFillsSubpartitionsWithKeysBeforeAttachingThem)
{
    db.exec(R"(
        CREATE EXTENSION amcheck;
        CREATE TABLE shops (id int PRIMARY KEY); INSERT INTO shops VALUES (1), (2);
        CREATE TABLE s (day date, shop int REFERENCES shops, amount int CHECK (amount > 0),
            PRIMARY KEY (day, shop)) PARTITION BY RANGE (day);
        CREATE INDEX ON s (amount);
        CREATE TABLE notes (day date, shop int, FOREIGN KEY (day, shop) REFERENCES s);
        CREATE TABLE s0 PARTITION OF s FOR VALUES FROM ('2024-04-01') TO ('2024-05-01')
            PARTITION BY HASH (shop);
        CREATE TABLE s0a PARTITION OF s0 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE s0b PARTITION OF s0 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE stage AS SELECT date '2024-04-21' + d AS day, shop, d AS amount
            FROM generate_series(0, 59) d, generate_series(1, 3) shop;
        SELECT restock.set_window('s', '1 month'))");
    const std::string publish = "SELECT published, rejected FROM restock.publish('s', 'stage', "
                                "exceptions_into => 'r', reject_limit => 'unlimited', ";
    const char *const tables = "SELECT count(*) FROM pg_partition_tree('s')";
    EXPECT_EQ(db.value(publish + "dry_run => true)"), "118|62");
    EXPECT_EQ(db.number(tables), 4);

    for (const std::string mode : {"new", "append", "replace"}) {
        SCOPED_TRACE(mode);
        db.exec("BEGIN");
        EXPECT_EQ(db.value(publish + "mode => " + db.literal(mode) + ")"), "118|62");
        EXPECT_EQ(db.number(tables), 10);
        EXPECT_EQ(db.number("SELECT count(*) FROM s JOIN stage USING (day, shop, amount)"), 118);
        amcheck(db, "s");
        db.exec("INSERT INTO notes VALUES ('2024-06-06', 2)");
        EXPECT_EQ(db.sqlstate("DELETE FROM s WHERE day = '2024-06-06'"), "23503");
        db.exec("ROLLBACK");
    }
}

TEST_F(Windows, ARowThatArrivesDuringTheRollMovesToo)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT");
    other.exec("BEGIN; INSERT INTO t VALUES ('2024-05-05')");
    db.send("SELECT sum(rows_moved) AS n FROM restock.roll_window('t', '2024-04-10')");
    wait_until_roller_waits();
    other.exec("COMMIT");
    EXPECT_EQ(db.finish().number("n"), 1);
    EXPECT_EQ(db.number("SELECT count(*) FROM t_2024_05"), 1);
}

TEST_F(Windows, ReadersOfAnyTablePassWhileItWaits)
{
    make_table(db, "u");
    db.exec("SELECT restock.set_window('u', '1 month', keep => 3, ahead => 1);"
            "CREATE TABLE rest PARTITION OF t DEFAULT");
    other.exec("BEGIN; TABLE u");
    db.send(roll("NULL"));
    wait_until_roller_waits();
    for (int i = 0; i < 50; i++)
        ASSERT_EQ(watcher.number("SELECT count(*) FROM t JOIN u USING (day)"), 121);
    EXPECT_EQ(other.number("SELECT count(*) FROM t"), 121);
    other.exec("COMMIT");
    EXPECT_THAT(db.finish().lines(),
                ElementsAre("create|t_2024_05", "detach|t1", "create|u_2024_05", "detach|u1"));
}

TEST_F(Windows, ABlockedRetirementStopsNothingElse)
{
    make_table(db, "u");
    db.exec("SELECT restock.set_window('u', '1 month', keep => 3, ahead => 1)");
    const std::string settings = "SELECT name, setting FROM pg_settings WHERE source = 'session'";
    db.exec("SET lock_timeout = '7s'; SET timezone = 'Asia/Tokyo'; SET datestyle = German");
    const std::vector<std::string> before = db.lines(settings);
    other.exec("BEGIN; TABLE t");
    EXPECT_EQ(db.sqlstate(roll("'t', lock_wait => '20ms'")), "55P03");
    db.exec("BEGIN");
    EXPECT_THAT(db.lines(roll("NULL, lock_wait => '20ms'")),
                ElementsAre("create|t_2024_05", "failed|", "create|u_2024_05", "detach|u1"));
    EXPECT_EQ(db.lines(settings), before);
    EXPECT_THAT(db.value("SELECT max(last_error) FROM restock.windows"),
                HasSubstr("process " + std::to_string(other.backend_pid())));
}

TEST_F(Windows, LetsGoOfWhatItsBlockerNeeds)
{
    db.exec(R"(CREATE TABLE notes (note text PRIMARY KEY);
        ALTER TABLE t ADD FOREIGN KEY (note) REFERENCES notes;
        SELECT restock.create_mview('daily', 'SELECT day, count(*) FROM t GROUP BY 1'))");
    other.exec("BEGIN; TABLE t");
    db.send(roll());
    wait_until_roller_waits();
    other.exec(R"(INSERT INTO notes VALUES ('a');
        SELECT restock.publish('t', $$SELECT date '2024-04-01' AS day, 'a' AS note$$, 'replace');
        COMMIT)");
    EXPECT_THAT(db.finish().lines(), ElementsAre("create|t_2024_05", "detach|t1"));
    EXPECT_EQ(db.value("SELECT staleness, (SELECT count(*) FROM daily) FROM restock.mviews"),
              "fresh|61");
}

TEST_F(Windows, AFailingViewDoesNotStopAdditions)
{
    db.exec(R"(SELECT restock.create_mview('daily',
            'SELECT day, sum(note::int) FROM t GROUP BY 1');
        UPDATE t SET note = 'x')");
    EXPECT_THAT(db.lines(roll("NULL")), ElementsAre("create|t_2024_05", "failed|"));
}

// With a retirement, a partition is created in place; without, it is attached.
TEST_F(Windows, BothWaysOfAddingGiveTheSameTable)
{
    db.exec(R"(ALTER TABLE t ADD CHECK (note <> ''), ALTER note SET DEFAULT 'n',
            ALTER note SET STORAGE MAIN, ADD year int GENERATED ALWAYS AS (length(note)) STORED;
        ALTER TABLE t4 SET (fillfactor = 50), REPLICA IDENTITY FULL;
        GRANT SELECT ON t4 TO PUBLIC)");
    const auto new_table_after = [&](const std::string &sql) {
        db.exec("BEGIN; " + sql);
        std::vector<std::string> lines = db.lines(R"(
            SELECT reloptions, relacl, relreplident, reltablespace, relchecks, relhasindex, attname,
                   attstorage, attgenerated, attislocal, attnotnull, pg_get_expr(adbin, adrelid)
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                 LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
            WHERE c.oid = 't_2024_05'::regclass AND attnum > 0 ORDER BY attnum)");
        db.exec("ROLLBACK");
        return lines;
    };
    EXPECT_EQ(new_table_after(roll()),
              new_table_after("SELECT restock.set_window('t', '1 month'); " + roll()));
}

TEST_F(Windows, RollersTakeTurns)
{
    other.exec("BEGIN; " + roll());
    db.exec("BEGIN ISOLATION LEVEL REPEATABLE READ");
    db.send(roll());
    wait_until_roller_waits();
    other.exec("COMMIT");
    EXPECT_EQ(db.finish().rows(), 0);
}

TEST_F(Windows, DumpAndRestore)
{
    const Database copy;
    copy.connect().exec("DROP EXTENSION pg_restock; DROP SCHEMA restock");
    db.exec(
        "CREATE ROLE window_dumper LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC");
    const std::string command =
        "pg_dump -d '" + database.conninfo() +
        " user=window_dumper' | psql -Xq -o /dev/null -v ON_ERROR_STOP=1 -d '" + copy.conninfo() +
        "'";
    ASSERT_EQ(std::system(command.c_str()), 0); // NOLINT(bugprone-command-processor)
    db.exec("DROP ROLE window_dumper");
    EXPECT_THAT(copy.connect().lines(roll()), ElementsAre("create|t_2024_05", "detach|t1"));
}

TEST_F(Windows, ArchivesToAnotherServer)
{
    const Cluster archive;
    Connection remote = archive.connect();
    remote.exec("CREATE TABLE t1 AS SELECT 'not ours' AS note");
    db.exec(
        "CREATE EXTENSION postgres_fdw;"
        "CREATE SERVER cold FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'postgres', host " +
        db.literal(PQhost(remote.raw())) + ", port " + db.literal(PQport(remote.raw())) +
        "); CREATE USER MAPPING FOR CURRENT_USER SERVER cold OPTIONS (user 'postgres');"
        R"(UPDATE t SET note = repeat('it''s \ é', 9000) WHERE day > '2024-01-01';
            SELECT restock.set_window('t', '1 month', 3, 0, retire => 'archive', archive_to => 'cold'))");
    const std::string digest =
        "SELECT count(*), md5(string_agg(r::text, '' ORDER BY day)) FROM t1 r";
    const std::string expected = db.value(digest);

    archive.stop();
    EXPECT_EQ(db.sqlstate(roll()), "08001");
    archive.start();
    db.exec("BEGIN; " + roll() + "; ROLLBACK");
    EXPECT_EQ(db.number("SELECT count(*) FROM t"), 121);
    EXPECT_THAT(db.lines(roll()), ElementsAre("archive|t1"));

    EXPECT_EQ(db.number("SELECT count(*) FROM t"), 90);
    EXPECT_EQ(db.value("SELECT relkind FROM pg_class WHERE relname = 't1'"), "f");
    EXPECT_EQ(db.value(digest), expected);
    remote = archive.connect();
    EXPECT_EQ(remote.value("TABLE t1"), "not ours");
    EXPECT_EQ(remote.value("SELECT count(*), to_regclass('t1_3') FROM t1_2"), "31|");
}

TEST(WindowServers, MovedRowsAndFilesSurviveACrash)
{
    for (const char *level : {"wal_level=minimal", "wal_level=replica"}) {
        SCOPED_TRACE(level);
        const Cluster::Settings settings{level, "max_wal_senders=0"};
        const Cluster cluster(settings);
        Connection db = cluster.connect();
        db.exec("CREATE EXTENSION pg_restock; CREATE EXTENSION amcheck;"
                "SET allow_in_place_tablespaces = on");
        db.exec("CREATE TABLESPACE cold LOCATION ''");
        make_table(db, "t");
        db.exec(R"(CREATE TABLE rest PARTITION OF t DEFAULT;
            INSERT INTO t VALUES ('2024-05-05'), ('2030-01-01');
            SELECT restock.set_window('t', '1 month', 3, 1, retire => 'archive', archive_to => 'cold'))");
        db.exec(roll());
        cluster.crash();
        cluster.start(settings);
        db = cluster.connect();
        EXPECT_EQ(db.value("SELECT count(*), (SELECT count(*) FROM t1), "
                           "(SELECT count(*) FROM t_2024_05) FROM t"),
                  "92|31|1");
        db.exec("SELECT bt_index_parent_check(oid, true) FROM pg_class "
                "WHERE relkind = 'i' AND relnamespace = 'public'::regnamespace");
    }
}

TEST(WindowServers, SubscribersAreNotLeftBehindUnasked)
{
    const Cluster cluster(Cluster::Settings{"wal_level=logical"});
    Connection db = cluster.connect();
    db.exec("CREATE EXTENSION pg_restock");
    make_table(db, "t");
    db.exec("CREATE PUBLICATION p FOR ALL TABLES; SELECT restock.set_window('t', '1 month', 3, 0)");
    EXPECT_EQ(db.sqlstate(roll()), "55000");
    EXPECT_THAT(db.lines(roll("'t', force => true")), ElementsAre("detach|t1"));
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES ('2024-05-05');"
            "SELECT restock.set_window('t', '1 month')");
    EXPECT_EQ(db.sqlstate(roll()), "0A000");
}

} // namespace
} // namespace restock::test
