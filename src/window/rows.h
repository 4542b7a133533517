// Looking at the latest rows of a partition, whatever the isolation level.
#pragma once

#include "mview/leaves.h"

namespace restock {

// Calls visit(Oid) for the partition's leaves, each under an ACCESS SHARE that is then given back:
// a roll may look at thousands, and must hold nothing that it will wait to strengthen.
template <typename Visit>
void for_each_leaf(Oid partition, LockBudget &locks, Visit &&visit)
{
    for (const Oid leaf : PendingChanges().leaves_of(partition)) {
        locks.lock(leaf, AccessShareLock);
        if (get_rel_relkind(leaf) != '\0')
            visit(leaf);
        UnlockRelationOid(leaf, AccessShareLock);
    }
}

// The leaf is locked. A foreign table is passed over.
template <typename Visit>
void scan_latest_rows(Oid leaf, Visit &&visit)
{
    if (get_rel_relkind(leaf) != RELKIND_RELATION)
        return;
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    scan_rows(leaf, snapshot, visit);
    UnregisterSnapshot(snapshot);
}

// A foreign table is taken to have some.
inline bool has_rows_under(Oid partition, LockBudget &locks)
{
    bool found = false;
    for_each_leaf(partition, locks, [&](Oid leaf) {
        Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
        found = found || PendingChanges().has_rows(leaf, snapshot);
        UnregisterSnapshot(snapshot);
    });
    return found;
}

inline uint64 count_rows_under(Oid partition, LockBudget &locks)
{
    uint64 rows = 0;
    for_each_leaf(partition, locks,
                  [&](Oid leaf) { scan_latest_rows(leaf, [&](TupleTableSlot *) { rows++; }); });
    return rows;
}

} // namespace restock
