// Flows across sessions: exclusion, cancels, crashes, dumps and restock run.
#include "support/cluster.h"
#include "support/program.h"
#include "support/random.h"
#include "support/text.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

namespace restock::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

// A step waits while the test holds the advisory lock 1, and fails while it is listed as broken.
const char *const helpers = R"(
    CREATE TABLE trace (n serial, step text, period tstzrange);
    CREATE TABLE broken (step text);
    CREATE FUNCTION work(name text, gate int = 0) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO trace (step, period)
        VALUES (name, tstzrange(restock.period_start(), restock.period_end()));
        PERFORM pg_advisory_xact_lock_shared(gate);
        IF name IN (TABLE broken) THEN RAISE '% is broken', name; END IF;
    END $$;
    SELECT restock.create_flow('f'))";

const char *const chain = R"sql(
    SELECT restock.add_step('f', 'a', $$SELECT work('a')$$),
           restock.add_step('f', 'b', $$SELECT pg_advisory_unlock_all(), work('b', 1)$$, '{a}'),
           restock.add_step('f', 'c', $$SELECT work('c')$$, '{b}'))sql";

const char *const diamond = R"sql(
    SELECT restock.add_step('f', 'a', $$SELECT work('a')$$),
           restock.add_step('f', 'b', $$SELECT work('b', 1)$$, '{a}'),
           restock.add_step('f', 'c', $$SELECT work('c', 1)$$, '{a}'),
           restock.add_step('f', 'd', $$SELECT work('d')$$, '{b,c}'))sql";

const char *const run = "CALL restock.run_flow('f')";
const char *const steps = "SELECT step, status FROM restock.step_runs ORDER BY step, attempt";
const char *const trace =
    "SELECT string_agg(step, '' ORDER BY step), count(DISTINCT period) FROM trace";

void define(Connection &db, const char *flow)
{
    db.exec(helpers);
    db.exec(flow);
    db.exec("SELECT pg_advisory_lock(1)");
}

void await_waiters(Connection &db, int count)
{
    db.wait_until("SELECT count(*) = " + std::to_string(count) +
                  " FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
}

void await_failure(Connection &db)
{
    db.wait_until("SELECT bool_and(status = 'failed') FROM restock.flow_runs");
}

void expect_resumes(Connection &db, const std::string &all_steps)
{
    db.exec("SELECT pg_advisory_unlock_all()");
    db.exec(run);
    EXPECT_EQ(db.value(trace), all_steps + "|1");
    EXPECT_EQ(db.value("SELECT status, resumes FROM restock.flow_runs"), "succeeded|1");
}

std::vector<std::string> client(const Database &database, const char *jobs)
{
    return {"restock", "run", "f", "--jobs", jobs, "-d", database.conninfo()};
}

class Flows : public testing::Test {
protected:
    const Database database;
    Connection db = database.connect();
};

using ClientRun = Flows;
using ClientStatus = Flows;

TEST_F(Flows, NeverRunTwiceAtOnce)
{
    Connection runner = database.connect();
    define(db, chain);
    runner.send(run);
    await_waiters(db, 1);

    EXPECT_EQ(db.value("SELECT status FROM restock.flow_runs"), "running");
    EXPECT_THAT(db.lines(steps), ElementsAre("a|succeeded", "b|running"));
    for (const char *sql : {run, "CALL restock.run_flow('f', '2020-01-01', '2020-02-01', false)",
                            "SELECT restock.drop_flow('f')", "CALL restock.end_run('f')",
                            "SELECT restock.add_step('f', 'x', 'SELECT')"})
        EXPECT_EQ(db.sqlstate(sql), "55006") << sql;
    EXPECT_EQ(db.sqlstate("CALL restock.run_step('f', 'b')"), "55000");
    EXPECT_EQ(run_program(client(database, "1")).status, 1);

    // A reader whose snapshot is older than the run's end does not take it for dead.
    db.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_unlock(1)");
    runner.finish();
    EXPECT_EQ(db.value("SELECT status FROM restock.flow_runs"), "running");
    db.exec("COMMIT");
    EXPECT_EQ(db.value(trace), "abc|1");
}

TEST_F(Flows, ResumeAfterTheSessionIsTerminated)
{
    Connection runner = database.connect();
    define(db, chain);
    runner.send(run);
    await_waiters(db, 1);
    db.exec("SELECT pg_terminate_backend(" + std::to_string(runner.backend_pid()) + ")");
    await_failure(db);
    EXPECT_THAT(db.lines(steps), ElementsAre("a|succeeded", "b|failed"));
    expect_resumes(db, "abc");
    EXPECT_THAT(db.lines(steps),
                ElementsAre("a|succeeded", "b|failed", "b|succeeded", "c|succeeded"));
}

TEST(FlowRecords, ResumeAfterACrash)
{
    const Cluster cluster;
    Connection db = cluster.connect();
    Connection runner = cluster.connect();
    db.exec("CREATE EXTENSION pg_restock");
    define(db, chain);
    runner.send(run);
    await_waiters(db, 1);
    {
        const Cluster standby = cluster.add_standby();
        cluster.wait_for(standby);
        EXPECT_THAT(run_program({"restock", "status", "-d", standby.conninfo()}).output,
                    ContainsRegex("f +1 +running "));
    }
    cluster.crash();
    cluster.start();
    db = cluster.connect();
    EXPECT_EQ(db.value("SELECT status FROM restock.flow_runs"), "failed");
    EXPECT_THAT(db.lines(steps), ElementsAre("a|succeeded", "b|failed"));
    expect_resumes(db, "abc");
}

// A cancel can land anywhere, in the bookkeeping too.
TEST_F(Flows, RepeatNoStepWhereverTheyAreCancelled)
{
    Connection runner = database.connect();
    db.exec(helpers);
    db.exec(
        R"(SELECT restock.create_flow('part'), restock.add_step('f', 'part', $$CALL restock.run_flow('part')$$);
               SELECT restock.add_step(flow, n::text, format('SELECT work(%L)', flow || n))
               FROM generate_series(1, 40) n, unnest('{f,part}'::text[]) flow)");
    const std::string cancel = "SELECT pg_cancel_backend(" + std::to_string(runner.backend_pid()) +
                               ") FROM pg_sleep($1::float8 / 10000)";
    runner.exec("SET client_min_messages = error");
    Random random(1);
    for (int cancels = 0; cancels < 100;) {
        runner.send(run);
        db.exec(cancel, {std::to_string(random.below(100))});
        try {
            runner.finish();
        } catch (const SqlError &error) {
            ASSERT_EQ(error.sqlstate(), "57014") << error.what();
            cancels++;
        }
        ASSERT_EQ(db.number("SELECT count(*) FROM restock.flow_runs WHERE status = 'running'"), 0);
    }
    db.exec(run);
    EXPECT_EQ(db.value("SELECT DISTINCT count(*), count(DISTINCT step) FROM trace GROUP BY period"),
              "80|80");
}

TEST(FlowRecords, SurviveDumpAndRestore)
{
    const Database original;
    Connection db = original.connect();
    db.exec(
        R"(CREATE ROLE flows_owner LOGIN; CREATE ROLE flows_backup LOGIN IN ROLE pg_read_all_data;
               GRANT CREATE ON SCHEMA public TO flows_owner; SET ROLE flows_owner)");
    db.exec(helpers);
    db.exec(chain);
    db.exec(R"(INSERT INTO broken VALUES ('b');
               SELECT restock.create_model('m', '{trace}', 'SELECT 1', 'SELECT');
               SELECT restock.refresh_model())");
    ASSERT_EQ(db.sqlstate(run), "P0001");

    db.exec("RESET ROLE");
    const std::string file = db.value("SHOW unix_socket_directories") + "/flows.dump";
    for (const char *role : {"flows_owner", "flows_backup"}) {
        const Database copy;
        Connection restored = copy.connect();
        restored.exec("DROP EXTENSION pg_restock; DROP SCHEMA restock");
        const Exit dump = run_program(
            {"pg_dump", "-Fc", "-f", file, "-d", original.conninfo() + " user=" + role});
        ASSERT_EQ(dump.status, 0) << dump.output;
        const Exit restore =
            run_program({"pg_restore", "--exit-on-error", "-j", "3", "-d", copy.conninfo(), file});
        ASSERT_EQ(restore.status, 0) << restore.output;

        restored.exec("SET ROLE flows_owner; TRUNCATE broken");
        expect_resumes(restored, "abc");
        restored.exec(run);
        EXPECT_THAT(restored.lines("SELECT run_id FROM restock.flow_runs ORDER BY 1"),
                    ElementsAre("1", "2"));
        EXPECT_EQ(restored.value("SELECT * FROM restock.refresh_model()"), "m|2");
    }
    std::filesystem::remove(file);
    db.exec("DROP OWNED BY flows_owner; DROP ROLE flows_owner, flows_backup");
}

TEST_F(ClientRun, RunsIndependentStepsAtOnce)
{
    define(db, diamond);
    db.exec("INSERT INTO broken VALUES ('c')");
    Program program(client(database, "3"));
    await_waiters(db, 2);
    EXPECT_THAT(run_program({"restock", "status", "-d", database.conninfo()}).output,
                ContainsRegex("f +1 +running .* [bc]\n"));
    db.exec("SELECT pg_advisory_unlock(1)");

    Exit exit = program.wait();
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(exit.output,
                AllOf(HasSubstr("run 1, from -infinity to "),
                      HasSubstr("step \"b\": succeeded, 1 row"), HasSubstr("step \"d\": skipped"),
                      HasSubstr("failed at step \"c\": c is broken")));
    exit = run_program({"restock", "status", "--json", "-d", database.conninfo()});
    EXPECT_EQ(db.value("SELECT run ->> 'status', run ->> 'step', run ->> 'message' "
                       "FROM json_extract_path(" +
                       db.literal(exit.output) + ", 'runs', '0') run"),
              "failed|c|c is broken");

    db.exec("TRUNCATE broken");
    exit = run_program(client(database, "2"));
    EXPECT_EQ(exit.status, 0);
    EXPECT_THAT(exit.output, HasSubstr("resuming run 1"));
    EXPECT_EQ(db.value(trace), "abcd|1");

    db.exec("TRUNCATE trace");
    exit = run_program({"restock", "run", "f", "--from", "2020-01-01", "--to", "2020-02-01",
                        "--restart", "-d", database.conninfo()});
    EXPECT_EQ(exit.status, 0);
    EXPECT_EQ(db.number("SELECT count(*) FROM trace WHERE period = '[2020-01-01,2020-02-01)'"), 4);
}

TEST_F(ClientRun, GivesEachStepTheWholeStatementTimeout)
{
    db.exec(R"(SELECT restock.create_flow('f');
               SELECT restock.add_step('f', n::text, 'SELECT pg_sleep(0.3)') FROM generate_series(1, 8) n;
               SELECT restock.add_step('f', 'endless', 'SELECT pg_sleep(600)');
               DO $$ BEGIN
                   EXECUTE format('ALTER DATABASE %I SET statement_timeout = 2000', current_database());
               END $$)");
    EXPECT_EQ(run_program(client(database, "1")).status, 1);
    EXPECT_THAT(db.lines("SELECT status, sqlstate, count(*) FROM restock.step_runs "
                         "GROUP BY 1, 2 ORDER BY 1"),
                ElementsAre("failed|57014|1", "succeeded||8"));
}

TEST_F(ClientRun, FinishesAFailedRunBeforeALaterEnd)
{
    define(db, chain);
    db.exec("SELECT pg_advisory_unlock(1); INSERT INTO broken VALUES ('c')");
    EXPECT_EQ(db.sqlstate("CALL restock.run_flow('f', to_date => '2020-01-01')"), "P0001");
    db.exec("TRUNCATE broken");
    EXPECT_EQ(run_program({"restock", "run", "f", "--to", "now", "-d", database.conninfo()}).status,
              0);
    EXPECT_EQ(db.value(trace), "aabbcc|2");
    EXPECT_EQ(db.value("SELECT count(*) FROM trace a JOIN trace b USING (step) "
                       "WHERE upper(a.period) = lower(b.period)"),
              "3");
}

TEST_F(ClientStatus, ARedoDoesNotHideAFailedNight)
{
    const auto status = [&] {
        return run_program({"restock", "status", "-d", database.conninfo()}).output;
    };
    define(db, chain);
    db.exec("SELECT pg_advisory_unlock(1)");
    db.exec(run);
    db.exec("INSERT INTO broken VALUES ('c')");
    EXPECT_EQ(db.sqlstate(run), "P0001");
    db.exec("TRUNCATE broken");
    db.exec("CALL restock.run_flow('f', '2020-01-01', '2020-02-01')");
    EXPECT_THAT(status(), ContainsRegex("f +2 +failed .* c is broken"));
    db.exec(run);
    EXPECT_THAT(status(), ContainsRegex("f +3 +succeeded "));
}

TEST_F(ClientRun, InterruptCancelsEveryStep)
{
    define(db, diamond);
    Program program(client(database, "2"));
    await_waiters(db, 2);
    program.signal(SIGINT);
    EXPECT_EQ(program.wait().status, 128 + SIGINT);
    await_failure(db);
    EXPECT_EQ(db.number("SELECT count(*) FROM restock.step_runs WHERE sqlstate = '57014'"), 2);
    expect_resumes(db, "abcd");
}

TEST_F(ClientRun, StepsThatOutliveItKeepTheFlowBusy)
{
    define(db, diamond);
    Program program(client(database, "3"));
    await_waiters(db, 2);
    program.signal(SIGKILL);
    program.wait();
    db.wait_until("SELECT count(*) = 2 FROM pg_stat_activity WHERE application_name = 'restock'");
    EXPECT_EQ(db.sqlstate(run), "55006");
    db.exec("SELECT pg_advisory_unlock(1)");
    await_failure(db);
    expect_resumes(db, "abcd");
}

TEST_F(ClientRun, FinishesTheOtherStepsWhenAConnectionIsLost)
{
    define(db, diamond);
    Program program(client(database, "3"));
    await_waiters(db, 2);
    db.exec("SELECT pg_terminate_backend(min(pid), 60000) FROM pg_locks WHERE NOT granted");
    db.exec("SELECT pg_advisory_unlock(1)");
    EXPECT_EQ(program.wait().status, 3);
    await_failure(db);
    expect_resumes(db, "abcd");
}

TEST_F(ClientRun, StepsTakeTurnsAtASharedFlow)
{
    define(db, R"sql(
        SELECT restock.create_flow('part'), restock.add_step('part', 'p', $$SELECT work('p', 1)$$);
        SELECT restock.add_step('f', n::text, $$CALL restock.run_flow('part')$$)
        FROM generate_series(1, 2) n)sql");
    Program program(client(database, "2"));
    await_waiters(db, 1);
    db.wait_until("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Extension'");
    db.exec("SELECT pg_advisory_unlock(1)");
    EXPECT_EQ(program.wait().status, 0);
    EXPECT_EQ(db.value(trace), "p|1");
}

// Adds random steps, some of them broken, and gives what must become of each.
std::vector<std::string> add_random_steps(Connection &db, unsigned seed)
{
    Random random(seed);
    std::vector<std::string> outcomes;
    std::set<std::string> unfinished;
    for (char letter = 'a'; letter <= 't'; letter++) {
        const std::string name(1, letter);
        std::vector<std::string> after;
        for (char earlier = 'a'; earlier < letter; earlier++)
            if (random.percent(12))
                after.emplace_back(1, earlier);
        const bool broken = random.percent(20);
        const bool blocked =
            std::ranges::any_of(after, [&](const auto &step) { return unfinished.contains(step); });
        db.exec("SELECT restock.add_step('f', $1, format('SELECT work(%L)', $1::text), $2)",
                {name, "{" + join(after) + "}"});
        if (broken)
            db.exec("INSERT INTO broken VALUES ($1)", {name});
        if (broken || blocked)
            unfinished.insert(name);
        outcomes.push_back(name + (blocked ? "|skipped" : broken ? "|failed" : "|succeeded"));
    }
    return outcomes;
}

TEST_F(ClientRun, SchedulesLikeTheProcedureAtAnyIsolationLevel)
{
    db.exec(helpers);
    db.exec(fill("ALTER DATABASE {db} SET default_transaction_isolation = serializable",
                 {{"db", db.value("SELECT current_database()")}}));
    for (unsigned seed = 1; seed <= 6; seed++) {
        SCOPED_TRACE(seed);
        db.exec("SELECT restock.drop_flow('f'), restock.create_flow('f'); TRUNCATE trace, broken");
        const std::vector<std::string> outcomes = add_random_steps(db, seed);
        const auto attempt = [&](bool with_client) {
            return with_client ? run_program(client(database, "4")).status == 0
                               : database.connect().sqlstate(run) == "00000";
        };
        EXPECT_FALSE(attempt(seed % 2 == 0));
        EXPECT_EQ(db.lines(steps), outcomes);
        db.exec("TRUNCATE broken");
        EXPECT_TRUE(attempt(seed % 2 != 0));
        EXPECT_EQ(db.value(trace), "abcdefghijklmnopqrst|1");
        EXPECT_EQ(db.number(R"(SELECT count(*) FROM restock.flow_steps s JOIN trace t USING (step)
                               JOIN trace e ON e.step = ANY (s.after) WHERE e.n > t.n)"),
                  0);
    }
}

} // namespace
} // namespace restock::test
