// roll_window
//
// Exclusive locks last until the commit, so all windows do their slow work first and then wait for
// those locks together. A failure undoes the whole pass, which is repeated with less asked of the
// window that failed: first without its retirements, then without it.
#include "mview/registry.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/subtransaction.h"
#include "window/roll.h"

namespace restock {
namespace {

struct Job {
    enum class Scope { everything, additions, nothing };

    Oid table;
    Scope scope = Scope::everything;
    bool expect_rows = false;
    Roll *roll = nullptr;
    ErrorData *failure = nullptr;
};

class Roller {
public:
    Roller(TimestampTz as_of, Datum lock_wait, bool dry_run, bool force, bool stop_at_failure)
        : as_of_(as_of), locks_(LockBudget::from_interval(lock_wait)),
          asked_to_wait_(length_of(*DatumGetIntervalP(lock_wait)) != 0), dry_run_(dry_run),
          force_(force), stop_at_failure_(stop_at_failure)
    {
    }

    void run(std::span<Job> jobs)
    {
        while (ErrorData *error = try_in_subtransaction([&] { pass(jobs); })) {
            // A row reached the default partition after we had looked.
            if (attaching_ && error->sqlerrcode == ERRCODE_CHECK_VIOLATION &&
                !std::exchange(current_->expect_rows, true))
                continue;
            if (stop_at_failure_)
                ReThrowError(error);
            if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
                stop_waiting();
            if (current_ == nullptr && jobs.size() > 1) {
                for (Job &job : jobs)
                    run({&job, 1});
                return;
            }
            ask_less(current_ != nullptr ? *current_ : jobs[0], error);
        }
    }

private:
    void plan(Job &job)
    {
        job.roll = make<Roll>(job.table, locks_);
        Schedule &schedule = job.roll->schedule();
        const int64 now = schedule.calendar.period_at(as_of_);
        schedule.add_missing(now, now, now + schedule.window.ahead, force_);
        job.roll->find_waiting_rows(job.expect_rows, dry_run_);
        if (job.scope == Job::Scope::everything) {
            schedule.choose_retirees(now, force_);
            job.roll->check_retirees(force_);
        }
    }

    template <typename Step>
    void each(std::span<Job> jobs, Step &&step)
    {
        for (Job &job : jobs)
            if (job.scope != Job::Scope::nothing)
                step(*(current_ = &job));
        current_ = nullptr;
    }

    void pass(std::span<Job> jobs)
    {
        attaching_ = false;
        each(jobs, [&](Job &job) { plan(job); });
        if (dry_run_)
            return;
        SwapPlan swaps;
        ViewsOfRoll views(swaps, locks_);
        each(jobs, [&](Job &job) { job.roll->prepare(swaps, &views); });
        views.attach_new_partitions();
        swaps.apply(locks_);
        views.finish();
        attaching_ = true;
        each(jobs, [&](Job &job) { job.roll->finish(); });
        attaching_ = false;
        each(jobs, [&](Job &job) { views.follow(job.table); });
    }

    // lock_wait is used up. What remains gets one short turn in the queue, which overlapping short
    // readers would otherwise deny it.
    void stop_waiting()
    {
        Interval moment{asked_to_wait_ ? USECS_PER_SEC / 20 : 0, 0, 0};
        locks_ = LockBudget::from_interval(IntervalPGetDatum(&moment));
    }

    static void ask_less(Job &job, ErrorData *error)
    {
        if (job.scope == Job::Scope::nothing)
            ReThrowError(error);
        job.failure = error;
        const bool may_help = job.scope == Job::Scope::everything && job.roll != nullptr &&
                              !job.roll->schedule().retirees.empty();
        job.scope = may_help ? Job::Scope::additions : Job::Scope::nothing;
    }

    TimestampTz as_of_;
    LockBudget locks_;
    bool asked_to_wait_;
    bool dry_run_;
    bool force_;
    bool stop_at_failure_;
    Job *current_ = nullptr;
    bool attaching_ = false;
};

// As regclass would show it, though the table may be gone or not yet there.
Datum display_name(const RangeVar *name, const List *search_path)
{
    const bool on_path = list_member_oid(search_path, get_namespace_oid(name->schemaname, true));
    return CStringGetTextDatum(on_path ? quote_identifier(name->relname) : qualified_name(name));
}

void report(FunctionCallInfo fcinfo, const Job &job)
{
    const Datum target = ObjectIdGetDatum(job.table);
    if (job.scope != Job::Scope::nothing) {
        const List *path = fetch_search_path(false);
        const Schedule &schedule = job.roll->schedule();
        for (const Addition &addition : schedule.additions)
            return_row(fcinfo,
                       {target, CStringGetTextDatum("create"), display_name(addition.name, path),
                        CStringGetTextDatum(addition.bound), addition.rows, std::nullopt});
        for (const Retiree &retiree : schedule.retirees)
            return_row(fcinfo, {target, CStringGetTextDatum(name_of(schedule.window.retire)),
                                display_name(retiree.name, path),
                                CStringGetTextDatum(retiree.bound), Datum{0}, std::nullopt});
    }
    if (job.failure != nullptr)
        return_row(fcinfo, {target, CStringGetTextDatum("failed"), std::nullopt, std::nullopt,
                            std::nullopt, CStringGetTextDatum(describe(*job.failure))});
}

} // namespace

RESTOCK_FUNCTION(roll_window)
{
    require_writable("roll_window()");
    const TimestampTz as_of = DatumGetTimestampTz(required_arg(fcinfo, 1));
    if (TIMESTAMP_NOT_FINITE(as_of))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"as_of\" must be finite"));
    const bool dry_run = bool_arg(fcinfo, 3);
    Roller roller(as_of, required_arg(fcinfo, 2), dry_run, bool_arg(fcinfo, 4), !PG_ARGISNULL(0));

    Vector<Job> jobs;
    if (!PG_ARGISNULL(0))
        require_owner(jobs.push_back({relation_arg(fcinfo, 0)}).table);
    else
        for (const Window &window : all_windows())
            if (OidIsValid(owner_of(window.table)) && is_owner(window.table))
                jobs.push_back({window.table});

    begin_result(fcinfo);
    if (jobs.empty())
        return 0;
    if (dry_run)
        run_and_roll_back([&] { roller.run(jobs); });
    else
        roller.run(jobs);
    for (const Job &job : jobs) {
        report(fcinfo, job);
        if (!dry_run)
            record_outcome(job.table, job.failure);
    }
    return 0;
}

} // namespace restock
