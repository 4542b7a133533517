#include "storage/appender.h"

#include "pg/sql.h"
#include "pg/wal_writer.h"

extern "C" {
#include "access/heapam.h"
#include "commands/trigger.h"
}

namespace restock {
namespace {

constexpr size_t rows_per_flush = 256;
constexpr size_t bytes_per_flush = size_t{64} * 1024;

} // namespace

LeafAppender::LeafAppender(Relation leaf, ForeignKeys foreign_keys)
    : leaf_(leaf), result_(leaf, role_for_expressions(leaf)), bulk_(GetBulkInsertState()),
      // An empty table has no room to look for, and the map would be one more file to create.
      options_(RelationGetNumberOfBlocks(leaf) == 0 ? TABLE_INSERT_SKIP_FSM : 0)
{
    result_.executor->es_output_cid = GetCurrentCommandId(true);
    // The descriptor is our own copy.
    TriggerDesc *triggers = result_.info->ri_TrigDesc;
    for (int i = 0; triggers != nullptr && i < triggers->numtriggers; i++) {
        Trigger &trigger = triggers->triggers[i];
        if (foreign_keys == ForeignKeys::checked && trigger.tgfoid == F_RI_FKEY_CHECK_INS)
            trigger.tgenabled = TRIGGER_DISABLED;
        // A refresh runs as the view's owner, and can leave nothing to the caller's commit.
        if (InSecurityRestrictedOperation())
            trigger.tgdeferrable = trigger.tginitdeferred = false;
    }
    AfterTriggerBeginQuery();
}

void LeafAppender::add(const Datum *values, const bool *nulls)
{
    if (buffered_ == slots_.size())
        slots_.push_back(result_.new_slot());
    TupleTableSlot *slot = slots_[buffered_++];
    TupleDesc columns = slot->tts_tupleDescriptor;
    std::copy_n(values, columns->natts, slot->tts_values);
    std::copy_n(nulls, columns->natts, slot->tts_isnull);
    buffered_bytes_ += heap_compute_data_size(columns, slot->tts_values, slot->tts_isnull);
    ExecMaterializeSlot(ExecStoreVirtualTuple(slot));
    if (buffered_ == rows_per_flush || buffered_bytes_ >= bytes_per_flush)
        flush();
}

void LeafAppender::add_all(Tuplestorestate *rows)
{
    for_each_stored_row(rows, RelationGetDescr(leaf_),
                        [&](const Datum *values, const bool *nulls) { add(values, nulls); });
}

void LeafAppender::flush()
{
    CHECK_FOR_INTERRUPTS();
    in_context(GetPerTupleMemoryContext(result_.executor), [&] {
        table_multi_insert(leaf_, slots_.data(), static_cast<int>(buffered_),
                           result_.executor->es_output_cid, options_, bulk_);
    });
    run_as(role_for_expressions(leaf_), [&] {
        for (TupleTableSlot *slot : std::span(slots_.data(), buffered_)) {
            if (const uint64 place = place_at(slot->tts_tid);
                places_.empty() || places_.back().end != place)
                places_.push_back({place, place});
            places_.back().end++;
            List *deferred = NIL;
            if (result_.info->ri_NumIndices > 0)
                deferred = compat::insert_index_entries(result_.info, slot, result_.executor);
            ExecARInsertTriggers(result_.executor, result_.info, slot, deferred, nullptr);
            list_free(deferred);
            ExecClearTuple(slot);
        }
    });
    ResetPerTupleExprContext(result_.executor);
    buffered_ = buffered_bytes_ = 0;
    wake_wal_writer();
}

void LeafAppender::finish()
{
    if (buffered_ > 0)
        flush();
    FreeBulkInsertState(bulk_);
    table_finish_bulk_insert(leaf_, options_);
    AfterTriggerEndQuery(result_.executor);
    result_.close();
    CommandCounterIncrement();
}

} // namespace restock
