// roll_window
//
// Exclusive locks last until the commit, so all windows do their slow work first and then wait for
// those locks together. A failure undoes the whole pass, which is repeated with less asked of the
// window that failed: first without its retirements, then without its views, then without it.
#include "mview/registry.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/subtransaction.h"
#include "window/roll.h"

namespace restock {
namespace {

constexpr int64 least_patience = USECS_PER_SEC / 4;
constexpr int64 one_turn_in_the_queue = USECS_PER_SEC / 20;

struct Job {
    enum class Scope { everything, additions, additions_without_views, nothing };

    Oid table;
    Scope scope = Scope::everything;
    Roll *roll = nullptr;
    ErrorData *failure = nullptr;
};

LockBudget budget_of(int64 microseconds)
{
    Interval wait{std::max<int64>(microseconds, 0), 0, 0};
    return LockBudget::from_interval(IntervalPGetDatum(&wait));
}

int64 microseconds_in(Datum interval)
{
    const double seconds =
        DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"), interval));
    return std::llround(std::clamp<double>(seconds, 0, SECS_PER_YEAR) * USECS_PER_SEC);
}

class Roller {
public:
    Roller(TimestampTz as_of, Datum lock_wait, bool dry_run, bool force, bool stop_at_failure)
        : as_of_(as_of), locks_(LockBudget::from_interval(lock_wait)),
          lock_wait_(microseconds_in(lock_wait)), wait_left_(lock_wait_), dry_run_(dry_run),
          force_(force), stop_at_failure_(stop_at_failure)
    {
    }

    void run(std::span<Job> jobs)
    {
        while (ErrorData *error = try_in_subtransaction([&] { pass(jobs); })) {
            const bool timed_out = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
            if (is_locking_ && timed_out && wait_left_ > 0) {
                error = wait_holding_nothing(jobs);
                if (error == nullptr)
                    continue;
            }
            if (stop_at_failure_)
                ReThrowError(error);
            // Overlapping short readers must not fail the remaining work as well.
            if (timed_out) {
                wait_left_ = 0;
                locks_ = budget_of(std::min(lock_wait_, one_turn_in_the_queue));
            }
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
        job.roll = make<Roll>(job.table, Roll::Turn::alone, locks_);
        Schedule &schedule = job.roll->schedule();
        const int64 now = schedule.calendar.period_at(as_of_);
        schedule.add_missing(now, now, now + schedule.window.ahead, force_);
        job.roll->find_waiting_rows();
        if (job.scope == Job::Scope::everything) {
            schedule.choose_retirees(now, force_);
            job.roll->check_retirees(force_);
        }
    }

    template <typename Work>
    void each(std::span<Job> jobs, Work &&work)
    {
        for (Job &job : jobs) {
            current_ = &job;
            if (job.scope != Job::Scope::nothing)
                work(job);
        }
        current_ = nullptr;
    }

    void pass(std::span<Job> jobs)
    {
        const TimestampTz start = GetCurrentTimestamp();
        is_locking_ = false;
        const auto plan_all = [&] { each(jobs, [&](Job &job) { plan(job); }); };
        if (dry_run_) {
            run_and_roll_back(plan_all);
            return;
        }
        plan_all();
        SwapPlan swaps;
        ViewsOfRoll views(swaps, locks_);
        each(jobs, [&](Job &job) {
            job.roll->prepare(swaps,
                              job.scope == Job::Scope::additions_without_views ? nullptr : &views);
        });
        each(jobs, [&](Job &job) { views.compute(job.table); });
        views.plan_new_partitions();
        apply(swaps, std::max(least_patience, GetCurrentTimestamp() - start));
        each(jobs, [&](Job &job) {
            job.roll->confirm_retirees();
            job.roll->finish_additions();
        });
        views.finish();
        each(jobs, [&](Job &job) { job.roll->finish_retirements(); });
        each(jobs, [&](Job &job) { views.follow(job.table); });
    }

    // Whoever is in our way may be waiting for a view that we have locked. So wait
    // here only about as long as it would take to do the work again.
    void apply(SwapPlan &swaps, int64 patience)
    {
        const int64 wait = wait_left_ > 0 ? std::min(patience, wait_left_)
                                          : std::min(lock_wait_, one_turn_in_the_queue);
        LockBudget briefly = budget_of(wait);
        wait_left_ -= wait;
        is_locking_ = true;
        swaps.apply(briefly);
        is_locking_ = false;
        wait_left_ += wait;
    }

    ErrorData *wait_holding_nothing(std::span<Job> jobs)
    {
        const TimestampTz start = GetCurrentTimestamp();
        LockBudget rest = budget_of(wait_left_);
        ErrorData *error = try_in_subtransaction(
            [&] { each(jobs, [&](Job &job) { job.roll->wait_for_locks(rest); }); });
        wait_left_ -= GetCurrentTimestamp() - start;
        locks_ = budget_of(std::max(wait_left_, one_turn_in_the_queue));
        return error;
    }

    static void ask_less(Job &job, ErrorData *error)
    {
        if (job.scope == Job::Scope::nothing)
            ReThrowError(error);
        job.failure = error;
        const Schedule *schedule = job.roll != nullptr ? &job.roll->schedule() : nullptr;
        if (schedule == nullptr || schedule->additions.empty() ||
            job.scope == Job::Scope::additions_without_views)
            job.scope = Job::Scope::nothing;
        else if (job.scope == Job::Scope::everything && !schedule->retirees.empty())
            job.scope = Job::Scope::additions;
        else
            job.scope = Job::Scope::additions_without_views;
    }

    TimestampTz as_of_;
    LockBudget locks_;
    int64 lock_wait_;
    int64 wait_left_; // for exclusive locks
    bool dry_run_;
    bool force_;
    bool stop_at_failure_;
    Job *current_ = nullptr;
    bool is_locking_ = false;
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
    require_writable("restock.roll_window()");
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
    roller.run(jobs);
    for (const Job &job : jobs) {
        report(fcinfo, job);
        if (!dry_run)
            record_outcome(job.table, job.failure);
    }
    return 0;
}

} // namespace restock
