#include "flow/run.h"

#include "flow/step.h"
#include "flow/transactions.h"
#include "pg/function.h"

extern "C" {
#include "access/xlog.h"
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace restock {
namespace {

constexpr long idle_poll_ms = 50;

const char *const run_columns = "run_id, from_date, to_date, from_given, resumes";

Run run_in(const Records &found, const Owned &flow)
{
    return {found.bigint(0, 0), flow, found.bigint(0, 1), found.bigint(0, 2), found.boolean(0, 3),
            found.integer(0, 4)};
}

SqlParameter parent_of(const RunRequest &request)
{
    return bigint_value(request.parent != nullptr ? std::optional(request.parent->id)
                                                  : std::nullopt);
}

TimestampTz done_until(const Owned &flow)
{
    return record_sql("SELECT done_until FROM restock.flow_catalog WHERE id = $1",
                      {integer_value(flow.id)})
        .bigint(0, 0);
}

// Fails whatever of the flow is still on record as running. No other session may hold it.
void close_open_records(const Owned &flow, const char *status, std::optional<TimestampTz> at)
{
    record_sql(R"(WITH runs AS (
                      UPDATE restock.run_log
                      SET status = $2, finished_at = $3, resumable = $2 <> 'succeeded'
                      WHERE flow_id = $1 AND resumable AND status = 'running' RETURNING run_id)
                  UPDATE restock.step_log
                  SET status = 'failed', finished_at = $3,
                      message = coalesce(message, 'the step was interrupted')
                  WHERE run_id IN (TABLE runs) AND status = 'running')",
               {integer_value(flow.id), text_value(status), time_value(at)});
}

// The unfinished runs that a request means. With a start, those of exactly its period. Without,
// those that would move the flow's mark forward, so that a failed redo of the past does not hold up
// the regular runs. The end does not count then: a new run would repeat their finished steps.
const char *const meant_runs = R"(
    flow_id = $1 AND resumable AND
    CASE WHEN $2 IS NOT NULL
         THEN from_date = $2 AND coalesce(to_date = $3, NOT to_given)
              AND coalesce(parent_run = $4, true)
         ELSE (from_date <= $5 OR $5 = '-infinity') AND to_date > $5 END)";

// A parent may end earlier, since its flow can also have run alone.
void require_end_within(const Run &run, const RunRequest &request)
{
    if (request.parent == nullptr && run.to > request.to.value_or(run.to))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("flow \"%s\" has an unfinished run that ends later", run.flow.name),
                errdetail("It ends at %s.", timestamptz_to_str(run.to)),
                errhint("Pass no dates to resume it, or resume => false to give it up."));
}

// Or, if the request says not to resume, gives those runs up.
std::optional<Run> resume_run(const Owned &flow, const RunRequest &request, TimestampTz mark)
{
    const char *sql =
        request.resume
            ? psprintf(R"(UPDATE restock.run_log
                          SET status = 'running', finished_at = NULL, resumes = resumes + 1,
                              parent_run = coalesce($4, parent_run)
                          WHERE run_id = (SELECT max(run_id) FROM restock.run_log WHERE %s)
                          RETURNING %s)",
                       meant_runs, run_columns)
            : psprintf("UPDATE restock.run_log SET resumable = false WHERE %s", meant_runs);
    const Records resumed =
        record_sql(sql, {integer_value(flow.id), time_value(request.from), time_value(request.to),
                         parent_of(request), time_value(mark)});
    if (resumed.rows.empty())
        return std::nullopt;
    const Run run = run_in(resumed, flow);
    require_end_within(run, request);
    record_sql("DELETE FROM restock.step_log WHERE run_id = $1 AND status = 'skipped'",
               {bigint_value(run.id)});
    return run;
}

// A parent that is resumed must not repeat a flow that it has finished.
bool is_done_for_parent(const Owned &flow, const RunRequest &request, TimestampTz mark)
{
    if (request.parent == nullptr)
        return false;
    if (!request.from.has_value() && request.to.has_value() && *request.to <= mark)
        return true;
    return record_sql(R"(SELECT FROM restock.run_log
                         WHERE parent_run = $1 AND flow_id = $2 AND status = 'succeeded'
                           AND coalesce(from_date = $3, true)
                           AND coalesce(to_date = $4, NOT to_given))",
                      {parent_of(request), integer_value(flow.id), time_value(request.from),
                       time_value(request.to)})
               .processed > 0;
}

Run new_run(const Owned &flow, const RunRequest &request, TimestampTz mark)
{
    const TimestampTz now = GetCurrentTimestamp();
    const TimestampTz from = request.from.value_or(mark);
    // The clock may have been set back.
    const TimestampTz to = request.to.value_or(std::max(now, mark));
    if (from > to)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("period must not end before it starts"),
                errdetail("It would start at %s.", timestamptz_to_str(from)));
    return run_in(record_sql(psprintf(R"(INSERT INTO restock.run_log
                                         VALUES (nextval('restock.run_ids'), $1, $2, $3, $4, $5, $6,
                                                 true, 0, 'running', $7) RETURNING %s)",
                                      run_columns),
                             {integer_value(flow.id), parent_of(request), time_value(from),
                              time_value(to), boolean_value(request.from.has_value()),
                              boolean_value(request.to.has_value()), time_value(now)}),
                  flow);
}

// Two steps may call the same flow at once, so a step waits its turn. It polls, because a queued
// request for the lock would keep further sessions from joining the run that it waits for.
Owned lock_when_idle(const RunRequest &request)
{
    for (;;) {
        begin_recording();
        const Owned flow = lock_to_run(request.flow);
        if (request.parent == nullptr || is_held_here(flow.id))
            require_idle(flow);
        if (!is_held_elsewhere(flow.id))
            return flow;
        commit_transaction();
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, idle_poll_ms,
                  PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
}

// The mark moves only forward, never over a gap, and never past the time at which the run started:
// rows that came later may not have been read.
void advance_mark(const Run &run)
{
    record_sql(R"(UPDATE restock.flow_catalog f
                  SET done_until = greatest(f.done_until, least(r.to_date, r.started_at))
                  FROM restock.run_log r
                  WHERE f.id = $1 AND r.run_id = $2
                    AND (r.from_date <= f.done_until OR f.done_until = '-infinity'))",
               {integer_value(run.flow.id), bigint_value(run.id)});
}

[[noreturn]] void raise_failure(const Run &run)
{
    const Records failed = record_sql(
        R"(SELECT step, coalesce(sqlstate, '57000'), message, detail FROM (
               SELECT DISTINCT ON (step) * FROM restock.step_log
               WHERE run_id = $1 AND resumes = $2 ORDER BY step, attempt DESC) last
           WHERE status = 'failed' ORDER BY finished_at LIMIT 1)",
        {bigint_value(run.id), integer_value(run.resumes)});
    if (failed.rows.empty())
        ereport(ERROR, errcode(ERRCODE_OPERATOR_INTERVENTION),
                errmsg("flow \"%s\" was stopped before its last step", run.flow.name));
    const char *state = failed.string(0, 1);
    const char *detail = failed.string(0, 3);
    ereport(ERROR, errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4])),
            errmsg("flow \"%s\" failed at step \"%s\": %s", run.flow.name, failed.string(0, 0),
                   failed.string(0, 2)),
            detail != nullptr ? errdetail_internal("%s", detail) : 0,
            errhint("See restock.step_runs. The same call again resumes the run."));
}

} // namespace

// Steps cannot run as the owner instead: the server keeps no restricted identity across a commit.
Owned lock_to_run(const char *name)
{
    const Owned flow = lock_owned(flows, name);
    if (!has_privs_of_role(flow.owner, GetUserId()))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to run flow \"%s\" of another role", name),
                errdetail("Its steps would run with rights that its owner does not have."),
                errhint("Connect as its owner, which restock.flows shows."));
    return flow;
}

std::optional<Run> begin_run(const RunRequest &request)
{
    const Owned flow = lock_when_idle(request);
    close_open_records(flow, "failed", std::nullopt);
    const TimestampTz mark = done_until(flow);
    std::optional<Run> run;
    if (!is_done_for_parent(flow, request, mark)) {
        run = resume_run(flow, request, mark);
        if (!run.has_value())
            run = new_run(flow, request, mark);
        hold_flow(flow.id);
    }
    commit_transaction();
    return run;
}

Run running_run(const Owned &flow)
{
    const Records found = record_sql(psprintf(R"(SELECT %s FROM restock.run_log
                                                 WHERE flow_id = $1 AND resumable
                                                   AND status = 'running')",
                                              run_columns),
                                     {integer_value(flow.id)});
    if (found.rows.empty() || !(is_held_here(flow.id) || is_held_elsewhere(flow.id)))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("flow \"%s\" is not running", flow.name));
    return run_in(found, flow);
}

void end_run(const Run &run, ErrorData *interruption)
{
    begin_recording();
    wait_for_other_holders(run.flow.id);
    const Schedule schedule(run);
    for (const Step &step : schedule.steps())
        if (const Step *blocker = Schedule::blocker_of(step))
            skip_step(run, step, *blocker);
    const bool succeeded = schedule.is_done();
    close_open_records(run.flow, succeeded ? "succeeded" : "failed", GetCurrentTimestamp());
    if (succeeded)
        advance_mark(run);
    commit_transaction();
    release_flow(run.flow.id);

    if (interruption != nullptr)
        ReThrowError(interruption);
    if (!succeeded)
        raise_failure(run);
}

// The caller's snapshot shows the run as running, but it may since have ended well. So look at the
// holders first and at the latest record second. A standby cannot see the holders.
RESTOCK_FUNCTION(run_is_dead)
{
    const auto open_run = [&] {
        return record_sql(R"(SELECT f.id, r.resumes
                             FROM restock.run_log r JOIN restock.flow_catalog f ON f.id = r.flow_id
                             WHERE r.run_id = $1 AND r.status = 'running'
                               AND (pg_has_role($2, f.owner, 'USAGE')
                                    OR pg_has_role($2, 'pg_read_all_data', 'USAGE')))",
                          {bigint_value(PG_GETARG_INT64(0)), caller_value()});
    };
    const Records before = open_run();
    if (before.rows.empty() || RecoveryInProgress() || is_held_here(before.integer(0, 0)) ||
        is_held_elsewhere(before.integer(0, 0)))
        PG_RETURN_BOOL(false);
    const Records after = open_run();
    PG_RETURN_BOOL(!after.rows.empty() && after.integer(0, 1) == before.integer(0, 1));
}

} // namespace restock
