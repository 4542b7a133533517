// What a flow adds to steps that do next to nothing, beside a hand-written PL/pgSQL runner that
// keeps the same record.
#include "support/cluster.h"
#include "support/text.h"
#include "survey.h"

namespace restock::bench {
namespace {

// The runner has no order to work out, no period and no retry, and cannot catch a step's error:
// a block with EXCEPTION would keep its steps from committing.
const char *const set_up = R"sql(
    CREATE TABLE done (n int);
    CREATE TABLE steps AS
    SELECT n, format('INSERT INTO done VALUES (%s)', n) AS command FROM generate_series(1, {steps}) n;

    SELECT restock.create_flow('f');
    SELECT restock.add_step('f', n::text, command, array_remove(ARRAY[(n - 1)::text], '0'))
    FROM (TABLE steps ORDER BY n) s;

    CREATE TABLE log (step int PRIMARY KEY, status text, row_count bigint,
                      started_at timestamptz, finished_at timestamptz);
    CREATE PROCEDURE run_steps() LANGUAGE plpgsql AS $$
    DECLARE
        next record;
        changed bigint;
    BEGIN
        FOR next IN TABLE steps ORDER BY n LOOP
            INSERT INTO log VALUES (next.n, 'running', NULL, clock_timestamp());
            COMMIT;
            EXECUTE next.command;
            GET DIAGNOSTICS changed = ROW_COUNT;
            UPDATE log SET status = 'succeeded', row_count = changed, finished_at = clock_timestamp()
            WHERE step = next.n;
            COMMIT;
        END LOOP;
    END $$)sql";

std::string prepare(int steps)
{
    static std::optional<test::Database> database;
    database.emplace().connect().exec(test::fill(set_up, {{"steps", std::to_string(steps)}}));
    return database->conninfo();
}

Comparison comparison(const std::string &call, int steps)
{
    return {.name = call + ", " + short_count(steps) + " steps of one row",
            .goal = "under 1 ms more a step",
            .prepare = [steps] { return prepare(steps); },
            .ours = {"CALL restock.run_flow('f')"},
            .stock = {"CALL run_steps()"},
            .outcome = R"(SELECT (SELECT sum(n) FROM done), count(*), sum(row_count)
                          FROM (SELECT status, row_count FROM log UNION ALL
                                SELECT status, row_count FROM restock.step_runs) r
                          WHERE status = 'succeeded')"};
}

void add_comparisons()
{
    Comparison usual = comparison("run_flow", 200);
    usual.brief = true;
    add(usual);

    add_to_survey(comparison("run_flow", options().many));
    Comparison client = comparison("restock run", options().many);
    client.our_command = {"restock", "run", "f"};
    client.stock_command = {"psql", "-Xc", client.stock[0]};
    add_to_survey(client);
}

const Feature feature(95, add_comparisons);

} // namespace
} // namespace restock::bench
