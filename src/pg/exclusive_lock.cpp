// Taking ACCESS EXCLUSIVE without holding readers up.
//
// A queued request stalls every new reader, and aborts a parallel pg_dump; without one, overlapping
// readers starve us. So we first wait, outside the queue, for those that hold the locks now.
// Whoever holds them after that came later and may be brief, so we queue for a moment. If that
// fails, they are the next to wait for.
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
void find_holders(std::span<const Oid> relations, Vector<Holder> &holders)
{
    holders.clear();
    for (const Oid relid : relations) {
        if (is_ours(relid, AccessExclusiveLock))
            continue;
        const LOCKTAG tag = relation_tag(relid);
        int count = 0;
        VirtualTransactionId *found = GetLockConflicts(&tag, AccessExclusiveLock, &count);
        for (const VirtualTransactionId &transaction : std::span(found, count))
            if (!holders.contains({transaction, relid}))
                holders.push_back({transaction, relid});
        pfree(found);
    }
}

// False if the wait ran out. The rollback lets go of everything, which also undoes a deadlock.
template <typename Wait>
bool attempt(Wait wait)
{
    ErrorData *error = try_in_subtransaction(wait);
    if (error == nullptr)
        return true;
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
        error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
        ReThrowError(error);
    FreeErrorData(error);
    return false;
}

// The busy relations come first, so that their wait keeps no reader from the others.
bool queue_for_all(std::span<const Holder> holders, std::span<const Oid> relations,
                   TimestampTz until)
{
    const auto take = [&](Oid relid) {
        if (!ConditionalLockRelationOid(relid, AccessExclusiveLock))
            queue_until(until, [&] { LockRelationOid(relid, AccessExclusiveLock); });
    };
    return attempt([&] {
        for (const Holder &holder : holders)
            take(holder.relid);
        std::for_each(relations.begin(), relations.end(), take);
    });
}

bool waits_for_us(const Holder &holder)
{
    const PGPROC *process = compat::process_of(holder.transaction);
    if (process == nullptr || process->waitLock == nullptr)
        return false;
    ArrayType *blockers = DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, process->pid));
    const std::span pids(reinterpret_cast<int32 *>(ARR_DATA_PTR(blockers)),
                         ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)));
    return std::find(pids.begin(), pids.end(), MyProcPid) != pids.end();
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

void LockBudget::lock_exclusively(std::span<const Oid> relations)
{
    injection_point("before_exclusive_lock");
    const TimestampTz deadline = GetCurrentTimestamp() + remaining_;
    // Whoever starts to wait during one of our waits finds it over by its own deadlock check.
    const int64 slice = std::min(longest_attempt, DeadlockTimeout * usecs_per_ms / 2);
    Vector<Holder> holders;
    Vector<Holder> awaited;
    find_holders(relations, awaited);
    TimestampTz deadlocked_since = 0;

    for (;;) {
        find_holders(relations, holders);
        const TimestampTz now = GetCurrentTimestamp();
        const TimestampTz until = std::min(deadline, now + slice);
        remaining_ = std::max<int64>(0, deadline - now);
        const Holder *first =
            std::find_first_of(holders.begin(), holders.end(), awaited.begin(), awaited.end());
        if (!holders.empty() && remaining_ == 0) {
            const Oid busy = (first != holders.end() ? *first : holders[0]).relid;
            give_up(relation_tag(busy), AccessExclusiveLock, get_rel_name(busy));
        }

        // The server would make a victim of whichever checks first, so stay out of its sight.
        if (const Holder *stuck = std::find_if(holders.begin(), holders.end(), waits_for_us);
            stuck != holders.end()) {
            deadlocked_since = deadlocked_since != 0 ? deadlocked_since : now;
            if (now - deadlocked_since > DeadlockTimeout * usecs_per_ms)
                lose_deadlock(*stuck);
            pause_briefly();
            continue;
        }
        deadlocked_since = 0;

        if (first == holders.end()) {
            if (queue_for_all(holders, relations, until))
                break;
            find_holders(relations, awaited);
        } else if (is_autovacuum(*first) && !is_ours(first->relid, ShareUpdateExclusiveLock)) {
            // A request that has waited for deadlock_timeout cancels it, and this one blocks no
            // reader.
            lock(first->relid, ShareUpdateExclusiveLock);
        } else {
            attempt(
                [&] { queue_until(until, [&] { VirtualXactLock(first->transaction, true); }); });
        }
    }
    remaining_ = std::max<int64>(0, deadline - GetCurrentTimestamp());
}

} // namespace restock
