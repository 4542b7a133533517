#include "storage/updater.h"

#include "pg/wal_writer.h"
#include "storage/heap_scan.h"

extern "C" {
#include "access/sysattr.h"
#include "commands/trigger.h"
}

namespace restock {
namespace {

Snapshot activate_latest_snapshot()
{
    Snapshot snapshot = register_latest_snapshot();
    PushActiveSnapshot(snapshot);
    return snapshot;
}

} // namespace

LeafUpdater::LeafUpdater(Relation leaf, OldVersions old_versions)
    : leaf_(leaf), weeds_(old_versions == OldVersions::weeded),
      blocks_(RelationGetNumberOfBlocks(leaf)), snapshot_(activate_latest_snapshot()),
      result_(leaf, role_for_expressions(leaf)), old_row_(result_.new_slot()),
      new_row_(result_.new_slot())
{
    result_.executor->es_snapshot = snapshot_;
    result_.executor->es_output_cid = GetCurrentCommandId(true);
    for (int i = 0; i < RelationGetNumberOfAttributes(leaf); i++) {
        const Oid type = TupleDescAttr(RelationGetDescr(leaf), i)->atttypid;
        domains_.push_back({get_typtype(type) == TYPTYPE_DOMAIN ? type : InvalidOid, nullptr});
    }
    AfterTriggerBeginQuery();
}

void LeafUpdater::assign(std::span<const Assignment> changes)
{
    ExecClearTuple(new_row_);
    slot_getallattrs(old_row_);
    TupleDesc columns = new_row_->tts_tupleDescriptor;
    for (int i = 0; i < columns->natts; i++) {
        new_row_->tts_values[i] = old_row_->tts_values[i];
        new_row_->tts_isnull[i] =
            old_row_->tts_isnull[i] || TupleDescAttr(columns, i)->attisdropped;
    }
    for (const auto &[column, value, is_null] : changes) {
        if (Domain &domain = domains_[column]; OidIsValid(domain.type))
            domain_check(value, is_null, domain.type, &domain.checks,
                         result_.executor->es_query_cxt);
        new_row_->tts_values[column] = value;
        new_row_->tts_isnull[column] = is_null;
    }
    ExecStoreVirtualTuple(new_row_);
    new_row_->tts_tableOid = RelationGetRelid(leaf_);
}

bool LeafUpdater::update(ItemPointerData tid, TransactionId inserter,
                         std::span<const Assignment> changes)
{
    CHECK_FOR_INTERRUPTS();
    if (!std::exchange(has_begun_, true))
        CheckCmdReplicaIdentity(leaf_, CMD_UPDATE);
    bool is_null = false;
    // A vacuum may have cut the table short, or given the place to another row.
    if (ItemPointerGetBlockNumber(&tid) >= blocks_ ||
        !table_tuple_fetch_row_version(leaf_, &tid, snapshot_, old_row_) ||
        DatumGetTransactionId(
            slot_getsysattr(old_row_, MinTransactionIdAttributeNumber, &is_null)) != inserter)
        return false;

    ResetPerTupleExprContext(result_.executor);
    bool is_done = false;
    in_context(GetPerTupleMemoryContext(result_.executor), [&] {
        assign(changes);
        is_done = write(tid);
    });
    wake_wal_writer();
    return is_done;
}

bool LeafUpdater::write(ItemPointerData tid)
{
    if (leaf_->rd_rel->relispartition &&
        !ExecPartitionCheck(result_.info, new_row_, result_.executor, false))
        return false;
    if (RelationGetDescr(leaf_)->constr != nullptr)
        ExecConstraints(result_.info, new_row_, result_.executor);
    List *deferred = NIL;
    if (!compat::update_row(result_.info, tid, new_row_, result_.executor, weeds_, &deferred))
        return false;
    ExecARUpdateTriggers(result_.executor, result_.info, nullptr, nullptr, &tid, nullptr, new_row_,
                         deferred, nullptr, false);
    return true;
}

void LeafUpdater::finish()
{
    AfterTriggerEndQuery(result_.executor);
    PopActiveSnapshot();
    UnregisterSnapshot(snapshot_);
    result_.close();
    CommandCounterIncrement();
}

} // namespace restock
