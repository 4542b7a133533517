// Waiting for locks within a time limit, without holding readers up.
#pragma once

#include "pg/memory.h"
#include "pg/settings.h"

namespace restock {

extern int lock_wait_setting; // restock.lock_wait, in milliseconds

// Until the end of the current nest level of settings.
void set_lock_timeout(int64 microseconds);

// The waiting time left to one call. Running out raises 55P03 and names the blocker.
// Locks are held until the transaction ends.
class LockBudget {
public:
    static LockBudget from_setting();
    static LockBudget from_interval(Datum lock_wait);

    // Waits in the queue, which also evicts autovacuum. Only for modes that let readers through.
    void lock(Oid relid, LOCKMODE mode);

    // lock(), then opens the relation; raises 42P01 if it was dropped meanwhile.
    Relation open(Oid relid, LOCKMODE mode);

    // Takes ACCESS SHARE on a partition's ancestors, from the top as queries do. That keeps it
    // attached, and its bound readable without a wait.
    void lock_ancestors(Oid relid);
    Relation open_with_ancestors(Oid relid, LOCKMODE mode);

    // Locks a table and its descendants, and returns them, parents first.
    Vector<Oid> lock_tree(Oid relid, LOCKMODE mode);

    // The same, but without children by plain inheritance, which keys do not reach.
    Vector<Oid> lock_with_partitions(Oid relid, LOCKMODE mode);

    // Bounds each wait for a lock that the server takes inside body.
    template <typename Body>
    void limit_waits(Body &&body) const
    {
        with_settings([&] { set_lock_timeout(remaining_); }, body);
    }

    // For a wait of the server's that has just ended.
    void charge_since(TimestampTz start)
    {
        remaining_ = std::max<int64>(0, remaining_ - (GetCurrentTimestamp() - start));
    }

    // Until that backend's current transaction has ended.
    void wait_for_transaction_of(const PGPROC &process);

    // GRANT locks no table, yet whoever changes the table's row in pg_class must wait for its
    // commit.
    static bool has_uncommitted_grant(Oid relid);
    void wait_for_grants(Oid relid);

    // Takes turns with other callers on a relation, and blocks nobody else.
    void take_turn(Oid relid);

    // A turn that others who call this may have at the same time.
    void share_turn(Oid relid);

    // Among callers that would each keep the relation from the others for a whole load.
    static bool reserve_if_free(Oid relid);

    // A turn on the name of a table that does not exist yet. The second form does not wait.
    void take_turn(const RangeVar *name);
    static bool take_turn_if_free(const RangeVar *name);

    // Takes ACCESS EXCLUSIVE on all the relations, or waits holding none, and lets readers through
    // meanwhile. Raises 40P01 itself rather than let one of them be a deadlock's victim.
    void lock_exclusively(std::span<const Oid> relations)
    {
        lock_exclusively(relations, [] {});
    }

    // Each attempt begins with prelude(), which takes locks that readers do not mind. A failed
    // attempt gives those back too.
    template <typename Prelude>
    void lock_exclusively(std::span<const Oid> relations, Prelude prelude)
    {
        lock_exclusively(
            relations, [](void *closure) { (*static_cast<Prelude *>(closure))(); }, &prelude);
    }

    // The same for a mode that lets readers through.
    void lock_together(std::span<const Oid> relations, LOCKMODE mode);

    // Returns false in place of the 40P01.
    bool lock_together_unless_deadlocked(std::span<const Oid> relations, LOCKMODE mode);

private:
    class JointWait;

    explicit LockBudget(int64 microseconds) : remaining_(microseconds) {}
    void lock_exclusively(std::span<const Oid> relations, void (*prelude)(void *), void *closure);
    template <typename Wait>
    void wait_for_end_of(int pid, Wait &&wait);
    void take_turn(const LOCKTAG &tag, LOCKMODE mode, const char *name);
    void wait_for(const LOCKTAG &tag, LOCKMODE mode, const char *name);

    int64 remaining_;
};

} // namespace restock
