// Taking several locks at once, without holding readers up or making anybody a deadlock's victim.
//
// A queued request for ACCESS EXCLUSIVE stalls every new reader, and aborts a parallel pg_dump;
// without one, overlapping readers starve us. So we first wait, outside the queue, for those that
// hold the locks now. Whoever holds them after that came later and may be brief, so we queue for a
// moment. If that fails, they are the next to wait for. Weaker modes only take the turns in the
// queue.
#include "pg/injection.h"
#include "pg/lock_queue.h"
#include "pg/subtransaction.h"

extern "C" {
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace restock {
namespace {

// A new reader waits for at most one such attempt.
constexpr int64 longest_attempt = 60 * usecs_per_ms;
constexpr long poll_interval_ms = 5;

struct Holder {
    VirtualTransactionId transaction;
    Oid relid;

    bool operator==(const Holder &other) const
    {
        return VirtualTransactionIdEquals(transaction, other.transaction);
    }
};

bool is_ours(Oid relid, LOCKMODE mode)
{
    const LOCKTAG tag = relation_tag(relid);
    return LockHeldByMe(&tag, mode);
}

// Only looks. A standby keeps a lock that we take and release until our (sub)transaction ends.
void find_holders(std::span<const Oid> relations, LOCKMODE mode, Vector<Holder> &holders)
{
    holders.clear();
    for (const Oid relid : relations) {
        if (is_ours(relid, mode))
            continue;
        const LOCKTAG tag = relation_tag(relid);
        int count = 0;
        VirtualTransactionId *found = GetLockConflicts(&tag, mode, &count);
        for (const VirtualTransactionId &transaction : std::span(found, count))
            if (!holders.contains({transaction, relid}))
                holders.push_back({transaction, relid});
        pfree(found);
    }
}

bool is_failed_wait(const ErrorData &error)
{
    return error.sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
           error.sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

// Directly, or through others.
bool waits_for_us(const Holder &holder)
{
    const PGPROC *process = compat::process_of(holder.transaction);
    if (process == nullptr || process->waitLock == nullptr)
        return false;
    Vector<int32> chain;
    chain.push_back(process->pid);
    for (size_t i = 0; i < chain.size() && !chain.contains(MyProcPid); i++) {
        ArrayType *blockers = DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, chain[i]));
        for (const int32 pid : std::span(reinterpret_cast<int32 *>(ARR_DATA_PTR(blockers)),
                                         ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers))))
            if (!chain.contains(pid))
                chain.push_back(pid);
    }
    return chain.contains(MyProcPid);
}

bool is_autovacuum(const Holder &holder)
{
    const PGPROC *process = compat::process_of(holder.transaction);
    return process != nullptr && (process->statusFlags & PROC_IS_AUTOVACUUM) != 0;
}

[[noreturn]] void lose_deadlock(const Holder &holder)
{
    ereport(
        ERROR, errcode(ERRCODE_T_R_DEADLOCK_DETECTED), errmsg("deadlock detected"),
        errdetail(
            "Process %d uses relation \"%s\", and waits for a lock that this transaction holds.",
            compat::pid_of(holder.transaction), get_rel_name(holder.relid)),
        errhint("Try again."));
}

void pause_briefly()
{
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, poll_interval_ms,
              PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

} // namespace

class LockBudget::JointWait {
public:
    JointWait(LockBudget &budget, std::span<const Oid> relations, LOCKMODE mode,
              void (*prelude)(void *) = nullptr, void *closure = nullptr)
        : budget_(&budget), relations_(relations), mode_(mode), prelude_(prelude), closure_(closure)
    {
        await_present_holders();
    }

    // Returns nullptr once it has the locks, or else a holder that is waiting for us.
    const Holder *run()
    {
        for (TimestampTz deadlocked_since = 0;;) {
            find_holders(relations_, mode_, holders_);
            const Holder *awaited = std::find_first_of(holders_.begin(), holders_.end(),
                                                       awaited_.begin(), awaited_.end());
            if (!holders_.empty() && budget_->remaining_ == 0)
                give_up_on((awaited != holders_.end() ? *awaited : holders_[0]).relid);

            // The server would make a victim of whichever checks first, so stay out of its sight.
            if (const Holder *stuck = find_holder(waits_for_us)) {
                const TimestampTz now = GetCurrentTimestamp();
                deadlocked_since = deadlocked_since != 0 ? deadlocked_since : now;
                if (now - deadlocked_since > DeadlockTimeout * usecs_per_ms)
                    return stuck;
                pause_briefly();
                budget_->charge_since(now);
                continue;
            }
            deadlocked_since = 0;

            if (const Holder *autovacuum = find_holder(is_autovacuum);
                autovacuum != nullptr && !is_ours(autovacuum->relid, ShareUpdateExclusiveLock))
                // A request that has waited for deadlock_timeout cancels it, and this one blocks no
                // reader.
                budget_->lock(autovacuum->relid, ShareUpdateExclusiveLock);
            else if (awaited != holders_.end())
                wait_outside_the_queue(*awaited);
            else if (try_to_take_all())
                return nullptr;
            else
                await_present_holders();
        }
    }

private:
    bool stops_readers() const { return mode_ == AccessExclusiveLock; }

    void await_present_holders()
    {
        if (stops_readers())
            find_holders(relations_, mode_, awaited_);
    }

    const Holder *find_holder(bool (*test)(const Holder &)) const
    {
        const Holder *found = std::ranges::find_if(holders_, test);
        return found != holders_.end() ? found : nullptr;
    }

    [[noreturn]] void give_up_on(Oid relid) const
    {
        give_up(relation_tag(relid), mode_, get_rel_name(relid));
    }

    // Runs prepare(), and then wait(until) at the budget's expense. False if the wait ran out; the
    // rollback lets go of everything, which also undoes a deadlock.
    template <typename Prepare, typename Wait>
    bool attempt(Prepare &&prepare, Wait &&wait)
    {
        TimestampTz start = 0;
        ErrorData *error = try_in_subtransaction([&] {
            prepare();
            start = GetCurrentTimestamp();
            // Whoever starts to wait for us meanwhile finds this over by its own deadlock check.
            wait(start + std::min({DeadlockTimeout * usecs_per_ms / 2, budget_->remaining_,
                                   stops_readers() ? longest_attempt : INT64_MAX}));
        });
        if (error != nullptr && (start == 0 || !is_failed_wait(*error)))
            ReThrowError(error);
        budget_->charge_since(start);
        if (error != nullptr)
            FreeErrorData(error);
        return error == nullptr;
    }

    void wait_outside_the_queue(const Holder &holder)
    {
        attempt([] {},
                [&](TimestampTz until) {
                    queue_until(until, [&] { VirtualXactLock(holder.transaction, true); });
                });
    }

    // The busy relations come first, so that their wait keeps no reader from the others.
    bool try_to_take_all()
    {
        Oid busy = InvalidOid;
        const auto begin = [&] {
            if (prelude_ != nullptr)
                prelude_(closure_);
        };
        const bool has_all = attempt(begin, [&](TimestampTz until) {
            const auto take = [&](Oid relid) {
                busy = relid;
                if (!ConditionalLockRelationOid(relid, mode_))
                    queue_until(until, [&] { LockRelationOid(relid, mode_); });
            };
            for (const Holder &holder : holders_)
                take(holder.relid);
            std::for_each(relations_.begin(), relations_.end(), take);
        });
        if (!has_all && budget_->remaining_ == 0)
            give_up_on(busy);
        return has_all;
    }

    LockBudget *budget_;
    std::span<const Oid> relations_;
    LOCKMODE mode_;
    void (*prelude_)(void *);
    void *closure_;
    Vector<Holder> holders_;
    Vector<Holder> awaited_;
};

void LockBudget::lock_exclusively(std::span<const Oid> relations, void (*prelude)(void *),
                                  void *closure)
{
    injection_point("before_exclusive_lock");
    if (const Holder *stuck =
            JointWait(*this, relations, AccessExclusiveLock, prelude, closure).run())
        lose_deadlock(*stuck);
}

void LockBudget::lock_together(std::span<const Oid> relations, LOCKMODE mode)
{
    if (const Holder *stuck = JointWait(*this, relations, mode).run())
        lose_deadlock(*stuck);
}

bool LockBudget::lock_together_unless_deadlocked(std::span<const Oid> relations, LOCKMODE mode)
{
    return JointWait(*this, relations, mode).run() == nullptr;
}

} // namespace restock
