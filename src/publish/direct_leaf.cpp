#include "publish/direct_leaf.h"

#include "pg/catalog.h"
#include "pg/sql.h"
#include "storage/analyze.h"
#include "storage/appender.h"
#include "storage/heap_copy.h"

#include "core/hash.h"

extern "C" {
#include "access/detoast.h"
#include "commands/trigger.h"
}

namespace restock {
namespace {

// Rows wait for the choice between inserting and replacing, in a file if there are more.
constexpr int buffer_kb = 384;

// Inserting a row costs more than writing and indexing this many afresh.
constexpr uint64 rewritten_per_inserted = 8;

uint64 stored_size(TupleDesc columns, Datum *values, bool *nulls)
{
    uint64 size = SizeofHeapTupleHeader + heap_compute_data_size(columns, values, nulls);
    for (int i = 0; i < columns->natts; i++)
        if (!nulls[i] && TupleDescAttr(columns, i)->attlen == -1 && VARATT_IS_EXTERNAL(values[i]))
            size += toast_datum_size(values[i]);
    return size;
}

} // namespace

DirectLeaf::DirectLeaf(Relation leaf, PublishMode mode, Relation target)
    : leaf_(leaf), mode_(mode), layout_(RelationGetDescr(target), RelationGetDescr(leaf)),
      occupied_(mode == PublishMode::new_only && content(true).rows > 0),
      buffer_(tuplestore_begin_heap(false, false, buffer_kb)),
      replace_from_bytes_(Replacement::least_bytes())
{
    // A query of this session that has the leaf open would stop a swap, but not an insert.
    const bool in_use = leaf->rd_refcnt > (leaf == target ? 2 : 1);
    const uint64 leaf_bytes = stored_bytes(leaf);
    if (!Replacement::possible(leaf) || (mode == PublishMode::append && in_use))
        replace_from_bytes_ = UINT64_MAX;
    else if (mode == PublishMode::append)
        replace_from_bytes_ += leaf_bytes / rewritten_per_inserted;
    else if (leaf_bytes > 0 && IsolationUsesXactSnapshot())
        replace_from_bytes_ = 0; // Our own snapshot may still see deleted rows, beside the new.
    else                         // A replacement also does away with the pages of deleted rows.
        replace_from_bytes_ -= std::min(replace_from_bytes_, leaf_bytes);
}

DirectLeaf::Content DirectLeaf::content(bool stop_at_first) const
{
    Content content;
    Snapshot snapshot = register_latest_snapshot();
    scan_heap(leaf_, snapshot, [&](TupleBatch &batch) {
        content.rows += batch.size();
        for (const TupleBatch::Tuple &tuple : batch.from(0))
            content.digest += core::mix_hash(1, place_of(tuple));
        return !stop_at_first;
    });
    UnregisterSnapshot(snapshot);
    return content;
}

void DirectLeaf::expect_rows() const
{
    if (occupied_)
        refuse_occupied(RelationGetRelid(leaf_));
}

bool DirectLeaf::is_referenced() const
{
    return !referencing_triggers(leaf_).empty();
}

bool DirectLeaf::needs_frozen_rows() const
{
    return replacement_ != nullptr || has_new_file(leaf_);
}

// An append can do without, and so does not wait for other writers.
bool DirectLeaf::lock_for_replacement() const
{
    const Oid toast = leaf_->rd_rel->reltoastrelid;
    return mode_ != PublishMode::append ||
           (!AfterTriggerPendingOnRel(RelationGetRelid(leaf_)) &&
            ConditionalLockRelationOid(RelationGetRelid(leaf_), ShareRowExclusiveLock) &&
            (!OidIsValid(toast) || ConditionalLockRelationOid(toast, ShareUpdateExclusiveLock)));
}

void DirectLeaf::begin_replacement()
{
    replacement_ = make<Replacement>(leaf_);
    HeapWriter &writer = replacement_->rows();
    if (mode_ == PublishMode::append) {
        carried_ = content(false);
        copy_rows(leaf_, writer);
        if (carried_.rows > 0)
            new_places_.push_back({place_at(writer.last_place()) + 1, 0});
    }
    for_each_stored_row(buffer_, RelationGetDescr(leaf_),
                        [&](const Datum *values, const bool *nulls) { writer.add(values, nulls); });
    tuplestore_clear(buffer_);
}

void DirectLeaf::add(RowBatch &batch, Rows rows)
{
    const bool same_tuples = layout_.is_same() && batch.target.is_source();
    for (const int row : rows) {
        if (replacement_ != nullptr && same_tuples &&
            replacement_->rows().can_copy(batch.tuples[row])) {
            replacement_->rows().add(batch.tuples[row]);
            continue;
        }
        batch.target.load_row(row, layout_.input_values(), layout_.input_nulls());
        layout_.convert();
        if (replacement_ != nullptr) {
            replacement_->rows().add(layout_.values(), layout_.nulls());
            continue;
        }
        TupleDesc columns = RelationGetDescr(leaf_);
        tuplestore_putvalues(buffer_, columns, layout_.values(), layout_.nulls());
        buffered_bytes_ += stored_size(columns, layout_.values(), layout_.nulls());
    }
    if (replacement_ == nullptr && buffered_bytes_ >= replace_from_bytes_ && lock_for_replacement())
        in_context(context_, [&] { begin_replacement(); });
}

Replacement *DirectLeaf::finish(bool even_few_rows, SwapPlan &plan, LockBudget &locks)
{
    if (replacement_ == nullptr &&
        (mode_ == PublishMode::replace || (even_few_rows && Replacement::possible(leaf_))))
        begin_replacement();

    if (replacement_ == nullptr) {
        LeafAppender appender(leaf_, LeafAppender::ForeignKeys::checked);
        appender.add_all(buffer_);
        appender.finish();
        new_places_ = appender.places();
        if (mode_ == PublishMode::new_only)
            analyze_table(RelationGetRelid(leaf_), locks);
        return nullptr;
    }

    // Our lock stops other writers, but not a function in the source or a trigger elsewhere.
    if (mode_ != PublishMode::replace && content(false) != carried_)
        ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
                errmsg("a function or trigger changed \"%s\" while rows were being published to it",
                       RelationGetRelationName(leaf_)));
    if (!new_places_.empty())
        new_places_[0].end = place_at(replacement_->rows().last_place()) + 1;
    replacement_->finish(plan);
    return replacement_;
}

void DirectLeaf::close()
{
    tuplestore_end(buffer_);
    table_close(leaf_, NoLock);
}

} // namespace restock
