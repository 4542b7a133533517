#include "storage/swap.h"

#include "pg/catalog.h"
#include "pg/injection.h"
#include "pg/progress.h"
#include "pg/subtransaction.h"
#include "storage/statistics.h"
#include "storage/transient.h"

extern "C" {
#include "access/toast_internals.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "commands/tablecmds.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace restock {
namespace {

HeapTuple class_row(Oid relid)
{
    return copy_catalog_row(RELOID, ObjectIdGetDatum(relid));
}

Oid toast_index(Oid toast)
{
    return toast_get_valid_index(toast, AccessShareLock);
}

// The relcache remembers whether a relation's file is new in this transaction. TRUNCATE then
// empties it in place, and wal_level = minimal skips WAL for it. Both would be fatal for a file
// that a rollback hands back to its old owner. A relation that skips WAL only ever receives another
// new file (can_trade_files), so it keeps its marks, as after CLUSTER.
void mark_received_file(Relation rel, bool skipped_wal, bool skips_wal)
{
    if (!skipped_wal || !skips_wal) {
        rel->rd_createSubid = InvalidSubTransactionId;
        rel->rd_firstRelfilenodeSubid = InvalidSubTransactionId;
    }
    if (skips_wal)
        RelationAssumeNewRelfilenode(rel);
    rel->rd_newRelfilenodeSubid = InvalidSubTransactionId;
}

void trade_files(Relation a, Relation b, bool with_toast)
{
    HeapTuple row_a = class_row(RelationGetRelid(a));
    HeapTuple row_b = class_row(RelationGetRelid(b));
    const auto trade = [&](auto field) {
        std::swap(form_of<Form_pg_class>(row_a)->*field, form_of<Form_pg_class>(row_b)->*field);
    };
    trade(&FormData_pg_class::relfilenode);
    trade(&FormData_pg_class::relpages);
    trade(&FormData_pg_class::reltuples);
    for (const auto count : compat::visibility_counts)
        trade(count);
    trade(&FormData_pg_class::relfrozenxid);
    trade(&FormData_pg_class::relminmxid);
    if (with_toast)
        trade(&FormData_pg_class::reltoastrelid);
    update_catalog_row(RelationRelationId, row_a);
    update_catalog_row(RelationRelationId, row_b);

    const bool a_skips_wal = compat::file_skips_wal(a);
    const bool b_skips_wal = compat::file_skips_wal(b);
    mark_received_file(a, a_skips_wal, b_skips_wal);
    mark_received_file(b, b_skips_wal, a_skips_wal);
}

// The flag keeps old snapshots off an index that was built over broken HOT chains.
void trade_checkxmin(Relation a, Relation b)
{
    const bool of_a = a->rd_index->indcheckxmin;
    const bool of_b = b->rd_index->indcheckxmin;
    // The row's xmin is the horizon, so a flag that stays set needs a new row too.
    if (!of_a && !of_b)
        return;
    for (const auto &[index, flag] : {std::pair(a, of_b), std::pair(b, of_a)}) {
        HeapTuple row = copy_catalog_row(INDEXRELID, ObjectIdGetDatum(RelationGetRelid(index)));
        form_of<Form_pg_index>(row)->indcheckxmin = flag;
        update_catalog_row(IndexRelationId, row);
    }
}

void name_toast(Oid toast, const char *name)
{
    RenameRelationInternal(toast, name, true, false);
    RenameRelationInternal(toast_index(toast), psprintf("%s_index", name), true, true);
    CommandCounterIncrement();
}

std::optional<Datum> toast_options(Oid toast)
{
    bool is_null = true;
    const Datum options = OidIsValid(toast) ? SysCacheGetAttr(RELOID, class_row(toast),
                                                              Anum_pg_class_reloptions, &is_null)
                                            : 0;
    return is_null ? std::nullopt : std::optional(options);
}

// pg_upgrade finds a TOAST table by the name that its owner's OID gives.
void settle_toast(Relation table, std::optional<Datum> options)
{
    const Oid toast = table->rd_rel->reltoastrelid;
    if (!OidIsValid(toast))
        return;
    deleteDependencyRecordsFor(RelationRelationId, toast, false);
    const ObjectAddress part{RelationRelationId, toast, 0};
    const ObjectAddress whole{RelationRelationId, RelationGetRelid(table), 0};
    recordDependencyOn(&part, &whole, DEPENDENCY_INTERNAL);

    if (options || toast_options(toast)) {
        update_catalog_row(RelationRelationId,
                           change_catalog_row(RelationRelationId, class_row(toast),
                                              {{Anum_pg_class_reloptions, options}}));
        CommandCounterIncrement();
    }
    name_toast(toast, psprintf("pg_toast_%u", RelationGetRelid(table)));
    ATExecChangeOwner(toast, table->rd_rel->relowner, true, AccessExclusiveLock);
}

// TOAST pointers hold their table's OID, so TOAST tables change hands whole.
void trade_heaps(Relation a, Relation b)
{
    const Oid toast_a = a->rd_rel->reltoastrelid;
    const std::optional<Datum> options_a = toast_options(toast_a);
    const std::optional<Datum> options_b = toast_options(b->rd_rel->reltoastrelid);
    if (OidIsValid(toast_a))
        name_toast(toast_a, psprintf("pg_toast_%u", toast_a));
    trade_missing_values(a, b);
    trade_files(a, b, true);
    CommandCounterIncrement();
    settle_toast(a, options_a);
    settle_toast(b, options_b);
}

// To a serializable reader, every row of the table has been deleted and inserted.
void prepare_readers(Relation rel)
{
    if (rel->rd_index == nullptr)
        CheckTableForSerializableConflictIn(rel);
    TransferPredicateLocksToHeapRelation(rel);
}

} // namespace

bool can_trade_files(Relation a, Relation b)
{
    return a->rd_rel->reltablespace == b->rd_rel->reltablespace &&
           a->rd_rel->relpersistence == b->rd_rel->relpersistence && !compat::file_skips_wal(a) &&
           !compat::file_skips_wal(b);
}

Relation open_for_swap(Oid table, LOCKMODE mode, LockBudget &locks)
{
    Relation rel = locks.open(table, mode);
    locks.wait_for_grants(table);
    if (OidIsValid(rel->rd_rel->reltoastrelid))
        locks.lock(rel->rd_rel->reltoastrelid, ShareUpdateExclusiveLock);
    return rel;
}

void SwapPlan::add(Kind kind, Relation a, Relation b)
{
    Assert(kind == Kind::statistics || (a->rd_rel->reltablespace == b->rd_rel->reltablespace &&
                                        a->rd_rel->relpersistence == b->rd_rel->relpersistence));
    steps_.push_back({kind, RelationGetRelid(a), RelationGetRelid(b)});
    for (Relation rel : {a, b}) {
        lock_also(RelationGetRelid(rel));
        if (OidIsValid(rel->rd_rel->reltoastrelid)) {
            lock_also(rel->rd_rel->reltoastrelid);
            lock_also(toast_index(rel->rd_rel->reltoastrelid));
        }
    }
}

void SwapPlan::trade_tables(Relation a, Relation b)
{
    add(Kind::tables, a, b);
}

void SwapPlan::adopt_copy(Relation table, Relation copy)
{
    add(Kind::heap_files, table, copy);
}

void SwapPlan::trade_indexes(Relation a, Relation b)
{
    // Readers lock a table before its indexes, and so do we.
    lock_also(a->rd_index->indrelid);
    lock_also(b->rd_index->indrelid);
    add(Kind::indexes, a, b);
}

void SwapPlan::trade_statistics(Relation a, Relation b)
{
    steps_.push_back({Kind::statistics, RelationGetRelid(a), RelationGetRelid(b)});
}

void SwapPlan::lock_also(Oid relid)
{
    locks_.push_back(relid);
}

SwapPlan::Extent SwapPlan::extent() const
{
    return {steps_.size(), counts_.size(), drops_.size(), locks_.size(), participants_.size()};
}

void SwapPlan::shrink_to(const Extent &extent)
{
    steps_.resize(extent[0]);
    counts_.resize(extent[1]);
    drops_.resize(extent[2]);
    locks_.resize(extent[3]);
    participants_.resize(extent[4]);
}

Oid SwapPlan::partner_of(Oid relid) const
{
    for (const Step &step : steps_)
        if ((step.kind == Kind::tables || step.kind == Kind::indexes) &&
            (step.a == relid || step.b == relid))
            return step.a == relid ? step.b : step.a;
    return InvalidOid;
}

void SwapPlan::run(const Step &step)
{
    Relation a = relation_open(step.a, NoLock);
    Relation b = relation_open(step.b, NoLock);
    if (step.kind == Kind::statistics) {
        restock::trade_statistics(a, b);
    } else {
        for (Relation rel : {a, b}) {
            CheckTableNotInUse(rel, "EXCHANGE");
            prepare_readers(rel);
            InvokeObjectPostAlterHookArg(RelationRelationId, RelationGetRelid(rel), 0, InvalidOid,
                                         true);
        }
        if (step.kind == Kind::indexes)
            trade_checkxmin(a, b);
        if (step.kind == Kind::tables)
            trade_heaps(a, b);
        else
            trade_files(a, b, false);
    }
    CommandCounterIncrement();
    relation_close(a, NoLock);
    relation_close(b, NoLock);
}

// Statistics need no more than the lock that keeps ANALYZE away.
void SwapPlan::trade_pending_statistics()
{
    size_t kept = 0;
    for (const Step &step : steps_) {
        if (step.kind == Kind::statistics)
            run(step);
        else
            steps_[kept++] = step;
    }
    steps_.resize(kept);
}

bool SwapPlan::try_locks(LockBudget &locks)
{
    for (SwapParticipant *participant : participants_)
        participant->catch_up(*this);
    trade_pending_statistics();
    // The commit has to flush our WAL. Do most of that while readers can still read.
    if (!locks_.empty())
        XLogFlush(XactLastRecEnd);

    progress::phase(progress::Phase::waiting_for_locks);
    for (const Step &step : steps_)
        for (const Oid relid : {step.a, step.b})
            locks.wait_for_grants(relid);
    const auto meets_a_grant = [](const Step &step) {
        return LockBudget::has_uncommitted_grant(step.a) ||
               LockBudget::has_uncommitted_grant(step.b);
    };
    return run_and_keep_if([&] {
        locks.lock_exclusively(locks_, [&] {
            for (SwapParticipant *participant : participants_)
                participant->before_exclusive_locks(locks);
        });
        return std::ranges::none_of(steps_, meets_a_grant) &&
               std::ranges::all_of(participants_, std::mem_fn(&SwapParticipant::can_finish));
    });
}

void SwapPlan::apply(LockBudget &locks)
{
    if (steps_.empty() && locks_.empty() && participants_.empty())
        return;
    while (!try_locks(locks))
        continue;
    for (SwapParticipant *participant : participants_)
        participant->catch_up(*this);
    for (SwapParticipant *participant : participants_)
        participant->begin_swap();
    for (const Step &step : steps_) {
        run(step);
        injection_point("swapping");
    }
    injection_point("swapped");
    for (const Oid transient : drops_)
        drop_transient(transient);
    for (const Count &count : counts_) {
        Relation table = table_open(count.table, NoLock);
        pgstat_count_truncate(table);
        pgstat_count_heap_insert(table, static_cast<PgStat_Counter>(count.rows));
        table_close(table, NoLock);
    }
    CommandCounterIncrement();
}

} // namespace restock
