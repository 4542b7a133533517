// Adding partitions holds up no writer, and no other publish.
#include "support/amcheck.h"
#include "support/cluster.h"
#include "support/injection.h"
#include "support/random.h"

#include <gmock/gmock.h>

namespace restock::test {
namespace {

using testing::ElementsAre;

const char *const roll = "SELECT coalesce(sum(rows_moved), 0) AS moved "
                         "FROM restock.roll_window('t', '2024-04-10')";

// Enough rows to be written apart and swapped in.
std::string publish(const std::string &month, const std::string &mode = "new", int rows = 3000)
{
    return "SELECT published FROM restock.publish('t', $$SELECT date '2024-" + month +
           "-01' + g % 28 AS day, g AS id, 1 + g % 2 AS shop, md5(g::text) AS note "
           "FROM generate_series(1, " +
           std::to_string(rows) + ") g$$, '" + mode + "')";
}

// April 2024 is the last month. `model` gets the same writes as `t`.
void make_tables(Connection &db)
{
    db.exec(R"(
        CREATE EXTENSION amcheck;
        CREATE TABLE shops (id int PRIMARY KEY, name text);
        INSERT INTO shops VALUES (1), (2), (3);
        CREATE TABLE t (day date, id int, shop int REFERENCES shops, note text,
            PRIMARY KEY (day, id)) PARTITION BY RANGE (day);
        ALTER TABLE t ALTER note SET STORAGE EXTERNAL;
        CREATE INDEX ON t ((id % 7));
        CREATE TABLE t_2024_04 PARTITION OF t FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
        CREATE TABLE model (LIKE t);
        SELECT restock.set_window('t', '1 month', ahead => 2))");
}

// A statement with TABLE in place of the table's name.
void write_both(Connection &db, const std::string &statement)
{
    std::string sql;
    for (const char *table : {"t", "model"})
        sql += std::string(statement).replace(statement.find("TABLE"), 5, table) + ";";
    db.exec(sql);
}

const char *const differences = "SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE model) UNION ALL "
                                "(TABLE model EXCEPT ALL TABLE t)) d";

// Written so that no bound can answer it.
const char *const misplaced =
    "SELECT (SELECT count(*) FROM rest WHERE day + 0 < '2024-07-01') + "
    "(SELECT count(*) FROM t_2024_05 WHERE date_part('month', day) <> 5) + "
    "(SELECT count(*) FROM t_2024_06 WHERE date_part('month', day) <> 6)";

std::string random_write(Random &random, int &next_id)
{
    const std::string some = " WHERE id % 23 = " + std::to_string(random.below(23));
    switch (random.below(5)) {
    case 0:
        return "DELETE FROM TABLE" + some;
    case 1:
        return "UPDATE TABLE SET note = repeat(md5(id::text), 100)" + some;
    case 2:
        return "UPDATE TABLE SET day = day + 20" + some;
    case 3:
        return "UPDATE TABLE SET shop = 2" + some;
    default:
        next_id += 100;
        return "INSERT INTO TABLE SELECT date '2024-04-01' + g, g + " + std::to_string(next_id) +
               ", 1 FROM generate_series(0, 99) g";
    }
}

class WindowWriters : public testing::Test {
protected:
    void SetUp() override
    {
        make_tables(db);
        // A writer that had to wait would fail, where the test would otherwise hang.
        other.exec("SET lock_timeout = '10s'");
    }

    void send_and_see_wait(const std::string &sql)
    {
        other.send(sql);
        watcher.wait_until("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pid = " +
                           std::to_string(other.backend_pid()) + ")");
    }

    std::vector<std::string> partitions()
    {
        return db.lines(
            "SELECT relid FROM pg_partition_tree('t') WHERE isleaf ORDER BY relid::text");
    }

    Database database;
    Connection db = database.connect();
    Connection other = database.connect();
    Connection watcher = database.connect();
    Pause pause{watcher};
};

struct Move {
    const char *catch_all;
    const char *point;
    bool rows_wait;
};

std::ostream &operator<<(std::ostream &out, const Move &move)
{
    return out << move.catch_all << " at " << move.point;
}

class Moves : public WindowWriters, public testing::WithParamInterface<Move> {};

TEST_P(Moves, KeepEveryWriteThatPassesThem)
{
    db.exec(std::string("CREATE TABLE rest PARTITION OF t ") + GetParam().catch_all);
    if (db.value("SELECT relkind FROM pg_class WHERE relname = 'rest'") == "p")
        db.exec("CREATE TABLE rest0 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
                "CREATE TABLE rest1 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1)");
    write_both(db, std::string("INSERT INTO TABLE SELECT date '2024-04-01' + g % ") +
                       (GetParam().rows_wait ? "120" : "30") +
                       ", g, 1, repeat('x', g % 50 * g % 50 * 60) FROM generate_series(1, 2000) g");
    db.exec("VACUUM t");
    const std::string summary = "SELECT day, sum(shop) FROM t GROUP BY 1";
    db.exec("SELECT restock.create_mview('v', $1)", {summary});

    pause.hold(db, GetParam().point, roll);
    Random random(GetParam().rows_wait ? 1 : 2);
    int next_id = 2000;
    for (int i = 0; i < 25; i++)
        write_both(other, random_write(random, next_id));
    other.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    pause.release();
    const int64_t moved = db.finish().number("moved");

    EXPECT_EQ(other.number(differences), 0);
    other.exec("COMMIT");
    EXPECT_EQ(db.number(differences), 0);
    EXPECT_EQ(db.number(misplaced), 0);
    EXPECT_EQ(moved, db.number("SELECT count(*) FROM model WHERE day BETWEEN '2024-05-01' AND "
                               "'2024-06-30'"));
    db.exec("SET enable_seqscan = off");
    EXPECT_EQ(db.number("SELECT count(day) FROM t"), db.number("SELECT count(*) FROM model"));
    amcheck(db, "t");
    db.exec("VACUUM t");
    amcheck(db, "t");

    db.exec("SELECT restock.refresh_mview('v')");
    EXPECT_EQ(db.lines("TABLE v ORDER BY 1"), db.lines(summary + " ORDER BY 1"));
}

const char *const open_ended = "FOR VALUES FROM ('2024-05-01') TO (MAXVALUE)";

INSTANTIATE_TEST_SUITE_P(Windows, Moves,
                         testing::Values(Move{"DEFAULT", "indexing", true},
                                         Move{"DEFAULT", "before_exclusive_lock", true},
                                         Move{"DEFAULT", "before_exclusive_lock", false},
                                         Move{"DEFAULT PARTITION BY HASH (id)", "indexing", true},
                                         Move{open_ended, "writing_pages", true},
                                         Move{open_ended, "before_exclusive_lock", false}));

TEST_F(WindowWriters, RowsSwappedIntoTheOpenEndedPartitionMoveToo)
{
    db.exec(std::string("CREATE TABLE rest PARTITION OF t ") + open_ended);
    db.exec("CREATE TABLE stage (LIKE t); INSERT INTO stage VALUES ('2024-05-05', 1)");
    other.exec("BEGIN; LOCK rest IN SHARE ROW EXCLUSIVE MODE");
    db.send(roll);
    watcher.wait_until("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pid = " +
                       std::to_string(db.backend_pid()) + ")");
    other.exec("SELECT restock.exchange_partition('rest', 'stage'); COMMIT");
    EXPECT_EQ(db.finish().number("moved"), 1);
    EXPECT_EQ(db.number(misplaced), 0);
}

TEST_F(WindowWriters, ARollLeavesWhatOthersMadeStaleMeanwhile)
{
    db.exec(
        "CREATE TABLE t_2024_03 PARTITION OF t FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');"
        "INSERT INTO t VALUES ('2024-03-01', 1), ('2024-04-01', 1);"
        "SELECT restock.set_window('t', '1 month', keep => 1, ahead => 1);"
        "SELECT restock.create_mview('v', 'SELECT day, count(*) FROM t GROUP BY 1')");
    pause.hold(db, "before_exclusive_lock", roll);
    other.exec("INSERT INTO t VALUES ('2024-04-02', 1)");
    pause.release();
    db.finish();
    EXPECT_THAT(db.lines("SELECT partition, staleness FROM restock.mview_partitions ORDER BY "
                         "partition::text"),
                ElementsAre("v_2024_04|stale", "v_2024_05|fresh"));
}

TEST_F(WindowWriters, PublishesThatAddPartitionsWorkAtTheSameTime)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT;"
            "SELECT restock.create_mview('v', 'SELECT shop, count(*) FROM t GROUP BY 1')");
    Connection third = database.connect();
    // The later month first: it must leave the gap before it to the others.
    pause.hold(db, "indexing", publish("08"));
    pause.hold(third, "indexing", publish("06"));
    EXPECT_EQ(other.number(publish("04")), 3000);
    other.exec("UPDATE shops SET name = 'renamed'; INSERT INTO t VALUES ('2030-01-01', 1, 1)");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_EQ(third.finish().number("published"), 3000);

    EXPECT_THAT(partitions(), ElementsAre("rest", "t_2024_04", "t_2024_05", "t_2024_06",
                                          "t_2024_07", "t_2024_08"));
    EXPECT_THAT(db.lines("TABLE v ORDER BY 1"), ElementsAre("1|4501", "2|4500"));
    amcheck(db, "t");
}

TEST_F(WindowWriters, PublishesAndRollsThatNeedOnePartitionTakeTurns)
{
    Connection third = database.connect();
    pause.hold(db, "checked", publish("05"));
    third.send(publish("05", "replace", 10));
    other.send(roll);
    watcher.wait_until(
        "SELECT count(*) = 2 FROM pg_locks WHERE locktype = 'object' AND NOT granted "
        "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_EQ(outcome_of(other), "00000");
    EXPECT_EQ(third.finish().number("published"), 10);
    EXPECT_THAT(partitions(), ElementsAre("t_2024_04", "t_2024_05", "t_2024_06"));
}

TEST_F(WindowWriters, APublishOverTheMonthsEndLetsOthersFinish)
{
    db.exec(
        "CREATE TABLE t_2024_03 PARTITION OF t FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');"
        "SELECT restock.create_mview('v', 'SELECT day, count(*) FROM t GROUP BY 1')");
    pause.hold(db, "before_exclusive_lock",
               "SELECT published FROM restock.publish('t', $$SELECT date '2024-04-30' + g AS day, "
               "-1 AS id, 1 AS shop FROM generate_series(0, 1) g$$, 'append')");
    EXPECT_EQ(other.number(publish("03")), 3000);
    other.exec("INSERT INTO shops VALUES (4)");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 2);
    EXPECT_EQ(db.value("SELECT (SELECT sum(count) FROM v), staleness FROM restock.mviews"),
              "3002|fresh");
}

TEST_F(WindowWriters, PartitionsAreAddedBesideARunningPublish)
{
    pause.hold(db, "before_exclusive_lock", publish("04"));
    EXPECT_EQ(other.number(publish("05")), 3000);
    other.exec(roll);
    other.exec("SELECT restock.add_partition('t', 't_2024_07', '2024-08-01')");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_THAT(partitions(), ElementsAre("t_2024_04", "t_2024_05", "t_2024_06", "t_2024_07"));
}

TEST_F(WindowWriters, APublishThatSplitsGivesWayToOneThatWaitsForItsView)
{
    db.exec(std::string("CREATE TABLE rest PARTITION OF t ") + open_ended +
            "; SELECT restock.create_mview('v', 'SELECT shop, count(*) FROM t GROUP BY 1');"
            "SET deadlock_timeout = '200ms'");
    pause.hold(db, "before_exclusive_lock", publish("05", "append"));
    send_and_see_wait(publish("04", "append", 10));
    pause.release();
    EXPECT_EQ(other.finish().number("published"), 10);
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_EQ(db.value("SELECT (SELECT sum(count) FROM v), staleness FROM restock.mviews"),
              "3010|fresh");
}

TEST_F(WindowWriters, ViewsGainPartitionsWithoutHoldingUpTheirReaders)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT;"
            "SELECT restock.create_mview('v', 'SELECT day, shop, count(*) n FROM t GROUP BY 1, 2');"
            "SELECT restock.create_mview('w', 'SELECT day, sum(n) n FROM v GROUP BY 1')");
    Connection report = database.connect();
    report.exec("BEGIN; SELECT FROM t");
    db.send(publish("05"));
    watcher.wait_until("SELECT cardinality(pg_blocking_pids(" + std::to_string(db.backend_pid()) +
                       ")) > 0");
    EXPECT_EQ(other.number("SELECT (SELECT count(*) FROM v) + (SELECT count(*) FROM w)"), 0);
    report.exec("COMMIT");
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_THAT(db.lines("SELECT tableoid::regclass, sum(n) FROM w GROUP BY 1"),
                ElementsAre("w_2024_05|3000"));
    EXPECT_THAT(db.lines("SELECT staleness FROM restock.mviews"), ElementsAre("fresh", "fresh"));
}

TEST_F(WindowWriters, AViewWithForeignKeysRefusesToLockOutItsReaders)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT;"
            "SELECT restock.create_mview('v', 'SELECT day, shop, count(*) n FROM t GROUP BY 1, 2');"
            "ALTER TABLE v ADD FOREIGN KEY (shop) REFERENCES shops");
    EXPECT_EQ(db.sqlstate(publish("05")), "55000");
    db.exec("CREATE TABLE v_may PARTITION OF v FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')");
    EXPECT_EQ(db.number(publish("05")), 3000);
    db.exec(roll);
    EXPECT_EQ(db.number(publish("06")), 3000);
    EXPECT_EQ(db.value("SELECT (SELECT sum(n) FROM v), staleness FROM restock.mviews"),
              "6000|fresh");
}

TEST_F(WindowWriters, SplittingFromMinvalueTakesEveryEarlierRow)
{
    db.exec("DROP TABLE t_2024_04;"
            "CREATE TABLE rest PARTITION OF t FOR VALUES FROM (MINVALUE) TO (MAXVALUE);"
            "SELECT restock.set_window('t', '1 month');"
            "SELECT restock.publish('t', $$SELECT '-infinity'::date AS day, 1 AS id "
            "UNION ALL VALUES ('2024-05-05'::date, 1)$$)");
    EXPECT_THAT(db.lines("SELECT tableoid::regclass FROM t ORDER BY day"),
                ElementsAre("t_before_2024_05", "t_2024_05"));
}

TEST_F(WindowWriters, ASourceThatIsReadOnceGetsTheWholeWindow)
{
    db.exec(
        "DROP TABLE t_2024_04; SELECT restock.set_window('t', '1 month', keep => 3, ahead => 1)");
    EXPECT_EQ(
        db.number("SELECT published FROM restock.publish('t', $$SELECT current_date - 40 AS day, "
                  "1 AS id WHERE random() < 2$$)"),
        1);
    EXPECT_EQ(partitions().size(), 4);
}

TEST_F(WindowWriters, ADroppedColumnsLargeValueStaysBehind)
{
    db.exec(
        "CREATE TABLE rest PARTITION OF t DEFAULT;"
        "INSERT INTO t VALUES ('2024-05-05', 1, 1, ''), ('2030-01-01', 2, 1, repeat('x', 32000));"
        "ALTER TABLE t DROP note");
    EXPECT_EQ(db.number(roll), 1);
    EXPECT_EQ(db.number("SELECT id FROM rest"), 2);
}

TEST_F(WindowWriters, APartitionsOwnCodeRunsAsItsOwner)
{
    db.exec(R"(
        CREATE FUNCTION as_owner(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
        BEGIN
            ASSERT i > 0 OR current_user = 'pg_monitor';
            RETURN 1;
        END $$;
        ALTER TABLE t DROP CONSTRAINT t_pkey;
        CREATE TABLE may PARTITION OF t FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')
            PARTITION BY LIST (as_owner(id));
        CREATE TABLE may_rest PARTITION OF may DEFAULT;
        CREATE TABLE rest PARTITION OF t DEFAULT;
        CREATE INDEX ON rest (as_owner(id));
        ALTER TABLE may OWNER TO pg_monitor;
        ALTER TABLE rest OWNER TO pg_monitor)");
    other.exec("SET ROLE pg_monitor; INSERT INTO rest VALUES ('2024-06-06', -1)");
    pause.hold(db, "before_exclusive_lock", roll);
    other.exec("INSERT INTO rest VALUES ('2030-01-01', -2)");
    pause.release();
    EXPECT_EQ(db.finish().number("moved"), 1);
}

TEST_F(WindowWriters, AKeyDeletedBeforeAttachingLeavesNoOrphan)
{
    for (const int rows : {3000, 10}) {
        other.exec("INSERT INTO shops VALUES (2) ON CONFLICT DO NOTHING");
        Pause again(watcher);
        again.hold(db, "checked", publish("05", "append", rows));
        other.exec("DELETE FROM shops WHERE id = 2");
        watcher.exec("SELECT pg_advisory_unlock_all()");
        EXPECT_EQ(outcome_of(db), "23503");
        EXPECT_THAT(partitions(), ElementsAre("t_2024_04"));
    }
}

TEST_F(WindowWriters, APublishMovesWaitingRowsAndLetsEveryoneBy)
{
    db.exec(
        "CREATE TABLE rest PARTITION OF t DEFAULT;"
        "INSERT INTO t VALUES ('2024-05-05', -1, 1), ('2024-06-06', -2, 1), ('2024-06-06', -3, 1);"
        "SELECT restock.create_mview('v', 'SELECT day, count(*) FROM t GROUP BY 1')");
    EXPECT_EQ(db.sqlstate(publish("06", "append")), "55000");
    db.exec("ALTER TABLE t DROP CONSTRAINT t_pkey");
    EXPECT_EQ(db.sqlstate(publish("06")), "55000");
    EXPECT_EQ(db.sqlstate(publish("06", "replace")), "55000");
    db.exec("BEGIN");
    EXPECT_EQ(db.number(publish("06", "append")), 3000);
    EXPECT_EQ(db.value("SELECT (SELECT sum(count) FROM v), staleness FROM restock.mviews"),
              "3003|fresh");
    db.exec("ROLLBACK");

    pause.hold(db, "before_exclusive_lock", publish("06", "append"));
    EXPECT_EQ(other.number("SELECT count(*) FROM t"), 3);
    other.exec("DELETE FROM t WHERE id = -2; INSERT INTO t VALUES ('2024-06-07', -4)");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_THAT(db.lines("SELECT id, tableoid::regclass FROM t WHERE id < 0 ORDER BY 1"),
                ElementsAre("-4|t_2024_06", "-3|t_2024_06", "-1|t_2024_05"));
    EXPECT_EQ(db.value("SELECT staleness FROM restock.mviews"), "stale");
    amcheck(db, "t");
}

TEST_F(WindowWriters, ARowThatArrivesDuringAPublishStays)
{
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT");
    pause.hold(db, "checked", publish("05"));
    other.exec("INSERT INTO t VALUES ('2024-05-05', -1)");
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 3000);
    EXPECT_EQ(db.number("SELECT count(*) FROM t_2024_05"), 3001);
    amcheck(db, "t");
}

TEST_F(WindowWriters, APublishThroughInsertRefusesToLockOutReaders)
{
    db.exec("CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';"
            "CREATE TRIGGER pass BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass()");
    EXPECT_EQ(db.number(publish("05", "new", 10)), 10);
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT");
    EXPECT_EQ(db.sqlstate(publish("06", "new", 10)), "55000");
    db.exec(roll);
    EXPECT_EQ(db.number(publish("06", "new", 10)), 10);
}

TEST_F(WindowWriters, ASecondPublishThatMustAttachFirstIsRefused)
{
    db.exec("CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';"
            "CREATE TRIGGER pass BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass()");
    pause.hold(db, "checked", publish("05", "new", 10));
    EXPECT_EQ(other.sqlstate(publish("06", "new", 10)), "55000");
    EXPECT_EQ(other.number(publish("04", "new", 10)), 10);
    pause.release();
    EXPECT_EQ(db.finish().number("published"), 10);
    EXPECT_EQ(other.number(publish("06", "new", 10)), 10);
}

// Moves rows past concurrent writes.
void roll_past_writes(const Cluster &cluster)
{
    Connection db = cluster.connect();
    Connection other = cluster.connect();
    db.exec("CREATE EXTENSION pg_restock; CREATE EXTENSION pg_visibility");
    make_tables(db);
    db.exec("CREATE TABLE rest PARTITION OF t DEFAULT");
    write_both(db, "INSERT INTO TABLE SELECT date '2024-04-01' + g % 120, g, 1 "
                   "FROM generate_series(1, 2000) g");
    Pause pause(other);
    pause.hold(db, "before_exclusive_lock", roll);
    write_both(other, "UPDATE TABLE SET shop = 2 WHERE id % 400 < 5");
    pause.release();
    db.finish();
}

void expect_sound(Connection db)
{
    EXPECT_EQ(db.number(differences), 0);
    EXPECT_EQ(db.number("SELECT count(*) FROM (SELECT relid FROM pg_partition_tree('t') WHERE "
                        "isleaf) l, pg_visibility(relid) "
                        "WHERE all_visible AND NOT pd_all_visible"),
              0);
}

TEST(WindowWriterServers, LateWritesSurviveACrash)
{
    for (const char *level : {"wal_level=minimal", "wal_level=replica"}) {
        SCOPED_TRACE(level);
        const Cluster::Settings settings{level, "max_wal_senders=0"};
        const Cluster cluster(settings);
        roll_past_writes(cluster);
        cluster.crash();
        cluster.start(settings);
        expect_sound(cluster.connect());
        Connection db = cluster.connect();
        amcheck(db, "t");
    }
}

TEST(WindowWriterServers, LateWritesReachAStandby)
{
    const Cluster primary({"wal_consistency_checking=all"});
    const Cluster standby = primary.add_standby();
    roll_past_writes(primary);
    primary.wait_for(standby);
    expect_sound(standby.connect());
}

} // namespace
} // namespace restock::test
