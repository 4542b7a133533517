#include "flow/step.h"

#include "check/failed_rejects.h"
#include "flow/period.h"
#include "flow/script.h"
#include "flow/session_objects.h"
#include "flow/settings.h"
#include "flow/transactions.h"

extern "C" {
#include "tcop/pquery.h"
#include "utils/timeout.h"
}

namespace restock {
namespace {

void report(int level, const Run &run, const Step &step, const char *event)
{
    ereport(level, errmsg("flow \"%s\", step \"%s\": %s", run.flow.name, step.name, event),
            errhidecontext(true), errhidestmt(true));
}

// What each attempt goes back to.
struct Session {
    SessionSettings settings;
    SessionObjects objects;
};

// A step is on record as running from its first attempt to its outcome, so that no other session
// takes it for failed in between.
class StepRunner {
public:
    // The next step, if any, is the one to run if this one ends well.
    StepRunner(const Run &run, Step &step, const Step *next, Session &session)
        : run_(run), step_(step), next_(next), session_(session)
    {
    }

    // Both tell whether a step's first attempt is on record already: this one's, and the next's.
    bool run(bool is_on_record);

private:
    ErrorData *execute(const char *sql, const char *outcome);
    ErrorData *save_rejects(ErrorData *failure);
    void record_start(const Step &step) const;
    void record_error(const ErrorData &error);
    void record_recovery_error(const ErrorData &error);
    void record_end(const char *status, std::optional<int64> rows);

    const Run &run_;
    Step &step_;
    const Step *next_;
    Session &session_;
    TimestampTz started_ = 0; // later than on record, if that was written with the step before
    bool is_next_on_record_ = false;
};

bool StepRunner::run(bool is_on_record)
{
    const Records definition = record_sql(R"(SELECT command, on_failure, retries
                                             FROM restock.step_catalog
                                             WHERE flow_id = $1 AND name = $2)",
                                          {integer_value(run_.flow.id), text_value(step_.name)});
    const char *command = definition.string(0, 0);
    const char *on_failure = definition.string(0, 1);
    const int last_attempt = step_.attempts + 1 + definition.integer(0, 2);

    forget_failed_rejects();
    ErrorData *error = nullptr;
    for (;;) {
        if (!std::exchange(is_on_record, false))
            record_start(step_);
        step_.attempts++;
        started_ = GetCurrentTimestamp();
        report(NOTICE, run_, step_,
               step_.attempts == 1 ? "started" : psprintf("started, attempt %d", step_.attempts));
        error = execute(command, "succeeded");
        if (error == nullptr)
            break;
        record_error(*error);
        if (is_cancel(error) || step_.attempts == last_attempt)
            break;
        record_end("failed", std::nullopt);
    }
    // Only now, or each retry would add the same rows again.
    error = save_rejects(error);

    if (error != nullptr && !is_cancel(error) && on_failure != nullptr) {
        error = execute(on_failure, "recovered");
        if (error != nullptr)
            record_recovery_error(*error);
        error = save_rejects(error);
    }

    if (error != nullptr)
        record_end("failed", std::nullopt);
    commit_transaction();
    step_.state = error == nullptr ? Step::State::done : Step::State::started;
    if (is_cancel(error))
        ReThrowError(error);
    return is_next_on_record_;
}

// Commits what is recorded so far, and runs the SQL in a transaction of its own, in which the
// outcome is recorded too. So is the next step's start, which then needs no commit of its own.
// Returns in a further transaction for records.
ErrorData *StepRunner::execute(const char *sql, const char *outcome)
{
    share_period(run_);
    commit_transaction();

    std::optional<int64> rows;
    bool is_recorded = false;
    ErrorData *error = nullptr;
    as_step_of(run_, [&] {
        error = try_and_commit([&] {
            pin_holds();
            rows = run_script(sql, {.may_commit = true});
            // A read-only step cannot write its record, but it leaves nothing to do twice.
            is_recorded = !XactReadOnly || TransactionIdIsValid(GetTopTransactionIdIfAny());
            if (is_recorded)
                record_end(outcome, rows);
            if (is_recorded && next_ != nullptr)
                record_start(*next_);
        });
    });
    is_next_on_record_ = error == nullptr && is_recorded && next_ != nullptr;

    renew_holds();
    // Committed at once, so that no later error brings the step's settings back.
    session_.settings.restore();
    commit_transaction();
    begin_recording();
    session_.objects.drop_newer();
    if (error == nullptr && !is_recorded)
        record_end(outcome, rows);
    if (error == nullptr)
        report(NOTICE, run_, step_,
               rows ? psprintf("%s, " INT64_FORMAT " row%s", outcome, *rows, *rows == 1 ? "" : "s")
                    : outcome);
    return error;
}

// Those of a load that passed its limit. Gives the failure back, or a cancel that came meanwhile.
ErrorData *StepRunner::save_rejects(ErrorData *failure)
{
    if (failure == nullptr || is_cancel(failure))
        return failure;
    commit_transaction();
    ErrorData *error = try_and_commit([] {
        EnsurePortalSnapshotExists();
        save_failed_rejects();
    });
    begin_recording();
    if (error != nullptr)
        report(WARNING, run_, step_, psprintf("could not save its rejects: %s", error->message));
    return is_cancel(error) ? error : failure;
}

void StepRunner::record_start(const Step &step) const
{
    record_sql(R"(INSERT INTO restock.step_log (run_id, step, attempt, resumes, status, started_at)
                  VALUES ($1, $2, $3, $4, 'running', clock_timestamp()))",
               {bigint_value(run_.id), text_value(step.name), integer_value(step.attempts + 1),
                integer_value(run_.resumes)});
}

void StepRunner::record_error(const ErrorData &error)
{
    record_sql(R"(UPDATE restock.step_log SET sqlstate = $4, message = $5, detail = $6
                  WHERE (run_id, step, attempt) = ($1, $2, $3))",
               {bigint_value(run_.id), text_value(step_.name), integer_value(step_.attempts),
                text_value(unpack_sql_state(error.sqlerrcode)), text_value(error.message),
                text_value(error.detail)});
    report(WARNING, run_, step_, psprintf("failed: %s", error.message));
}

void StepRunner::record_recovery_error(const ErrorData &error)
{
    record_sql(R"(UPDATE restock.step_log SET on_failure_error = $4 || ': ' || $5
                  WHERE (run_id, step, attempt) = ($1, $2, $3))",
               {bigint_value(run_.id), text_value(step_.name), integer_value(step_.attempts),
                text_value(unpack_sql_state(error.sqlerrcode)), text_value(error.message)});
    report(WARNING, run_, step_, psprintf("on_failure failed: %s", error.message));
}

void StepRunner::record_end(const char *status, std::optional<int64> rows)
{
    record_sql(R"(UPDATE restock.step_log
                  SET status = $4, row_count = $5, started_at = $6, finished_at = clock_timestamp()
                  WHERE (run_id, step, attempt) = ($1, $2, $3) AND status = 'running')",
               {bigint_value(run_.id), text_value(step_.name), integer_value(step_.attempts),
                text_value(status), bigint_value(rows), time_value(started_)});
}

} // namespace

void run_steps(const Run &run, const Schedule &schedule, Timeout timeout)
{
    begin_recording();
    Session session;
    bool is_on_record = false;
    while (Step *step = schedule.first_ready()) {
        if (timeout == Timeout::each_step && get_timeout_active(STATEMENT_TIMEOUT))
            enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
        begin_recording();
        in_scratch_context("pg_restock step", [&] {
            is_on_record = StepRunner(run, *step, schedule.first_ready_after(*step), session)
                               .run(is_on_record);
        });
    }
}

void skip_step(const Run &run, const Step &step, const Step &blocker)
{
    const char *why = psprintf("step \"%s\" did not succeed", blocker.name);
    record_sql(
        R"(INSERT INTO restock.step_log (run_id, step, attempt, resumes, status, message,
                                                started_at, finished_at)
                  SELECT $1, $2, 0, $3, 'skipped', $4, at, at FROM clock_timestamp() at)",
        {bigint_value(run.id), text_value(step.name), integer_value(run.resumes), text_value(why)});
    report(NOTICE, run, step, psprintf("skipped: %s", why));
}

} // namespace restock
