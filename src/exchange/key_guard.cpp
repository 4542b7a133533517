#include "exchange/key_guard.h"

#include "check/table_source.h"
#include "exchange/validation.h"
#include "pg/catalog.h"

namespace restock {
namespace {

// A key that refers to the target itself has locked its parents' rows.
Constraints keys_to_dimensions(const KeyGuard::CheckedRows &rows, Relation leaf)
{
    Relation declaring =
        table_open(is_within(rows.leaf, rows.target) ? rows.leaf : rows.target, NoLock);
    Constraints keys;
    for (const TableConstraint &constraint :
         rows.only != nullptr ? *rows.only : constraints_of(declaring, leaf))
        if (constraint.kind == TableConstraint::Kind::foreign_key &&
            !constraint.foreign_key->reaches(rows.target))
            keys.push_back(constraint);
    table_close(declaring, NoLock);
    return keys;
}

void check_rows(const KeyGuard::CheckedRows &rows, KeyKeeping keeping, LockBudget &locks)
{
    Relation leaf = table_open(rows.leaf, NoLock);
    if (const Constraints keys = keys_to_dimensions(rows, leaf); !keys.empty()) {
        TableSource source({&rows.table, 1}, register_latest_snapshot());
        IdSet wanted;
        for (const PlaceRange &range : rows.places)
            for (uint64 place = range.first; place < range.end; place++)
                wanted.add(place);
        const IdSet *only_rows = rows.places.empty() ? nullptr : &wanted;
        if (only_rows != nullptr)
            source.restart(wanted);
        validate(source, leaf, {.keeping = keeping, .only = &keys}, locks, only_rows);
    }
    table_close(leaf, NoLock);
}

} // namespace

void KeyGuard::check_again(bool locking_rows, LockBudget &locks)
{
    if (!locking_rows)
        watch_.clear();
    for (const CheckedRows &rows : rows_)
        in_scratch_context("restock keys", [&] {
            check_rows(rows,
                       {.watch = locking_rows ? nullptr : &watch_, .locks_rows = locking_rows},
                       locks);
        });
}

void KeyGuard::before_exclusive_locks(LockBudget &locks)
{
    // A second check may find keys in a partition that the dimension did not have before.
    for (Vector<Oid> locked, tables = watch_.tables();
         !std::is_permutation(tables.begin(), tables.end(), locked.begin(), locked.end());
         locked = std::exchange(tables, watch_.tables())) {
        // A writer of a dimension may be waiting for our partition. Row locks let it be.
        if (!locks.lock_together_unless_deadlocked(tables, ShareLock))
            return check_again(true, locks);
        if (!watch_.has_lost_keys())
            return;
        check_again(false, locks);
    }
}

} // namespace restock
