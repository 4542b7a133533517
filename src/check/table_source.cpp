#include "check/table_source.h"

#include "pg/catalog.h"
#include "pg/progress.h"
#include "pg/roles.h"
#include "pg/types.h"
#include "storage/deletion.h"

namespace restock {
namespace {

bool has_missing_values(TupleDesc columns)
{
    return columns->constr != nullptr && columns->constr->missing != nullptr;
}

void convert_layout(const TupleBatch &from, RowLayout &layout, TupleBatch &to)
{
    to.clear();
    for (int row = 0; row < from.size(); row++) {
        from.deform_row(row, layout.input_values(), layout.input_nulls());
        layout.convert();
        HeapTuple tuple = heap_form_tuple(to.row_type(), layout.values(), layout.nulls());
        to.add({tuple->t_data, tuple->t_len, from[row].block, from[row].offset});
    }
}

} // namespace

bool TableSource::can_read(std::span<const Oid> tree)
{
    return std::ranges::all_of(tree, [](Oid relid) {
        Relation table = relation_open(relid, NoLock);
        const bool readable =
            is_partitioned(table) || (table->rd_rel->relkind == RELKIND_RELATION &&
                                      is_heap(table) && !RELATION_IS_OTHER_TEMP(table));
        relation_close(table, NoLock);
        return readable;
    });
}

TableSource::TableSource(std::span<const Oid> tree, Snapshot snapshot)
    : table_(tree[0]), name_(value_text(ObjectIdGetDatum(table_), REGCLASSOID)), row_type_(nullptr),
      snapshot_(snapshot)
{
    for (const Oid relid : tree) {
        Relation table = table_open(relid, NoLock);
        if (relid == table_)
            row_type_ = CreateTupleDescCopyConstr(RelationGetDescr(table));
        if (!is_partitioned(table)) {
            const BlockNumber blocks = RelationGetNumberOfBlocks(table);
            parts_.push_back({relid, total_blocks_ * places_per_page, blocks});
            total_blocks_ += blocks;
        }
        table_close(table, NoLock);
    }
    // Enough to tell a small batch from a large one.
    expected_rows_ = total_blocks_ * BLCKSZ / (32 + 8 * row_type_->natts) / 2;
}

Vector<Oid> TableSource::heaps() const
{
    Vector<Oid> relids;
    for (const Part &part : parts_)
        relids.push_back(part.relid);
    return relids;
}

void TableSource::begin_part()
{
    heap_ = table_open(parts_[part_].relid, NoLock);
    scan_ = make<HeapScan>(heap_, snapshot_);
    if (!keep_in_cache_)
        scan_->spare_the_cache();
    next_block_ = 0;
    TupleDesc columns = RelationGetDescr(heap_);
    own_tuples_ = nullptr;
    if (RelationGetRelid(heap_) != table_ &&
        (!same_layout(columns, row_type_) || has_missing_values(columns) ||
         has_missing_values(row_type_))) {
        layout_ = make<RowLayout>(columns, row_type_);
        own_tuples_ = make<TupleBatch>(columns);
    }
}

void TableSource::end_part()
{
    if (scan_ == nullptr)
        return;
    newest_writer_ = newer_of(newest_writer_, scan_->newest_writer());
    std::exchange(scan_, nullptr)->close();
    table_close(heap_, NoLock);
}

Snapshot TableSource::renew_snapshot()
{
    UnregisterSnapshot(snapshot_);
    snapshot_ = register_latest_snapshot();
    // Unless it is locked, the table may have grown.
    Relation table = table_open(parts_[0].relid, NoLock);
    total_blocks_ = parts_[0].blocks = RelationGetNumberOfBlocks(table);
    table_close(table, NoLock);
    return snapshot_;
}

// Moves next_block_ on to one that is to be read; false if there is none.
bool TableSource::find_next_block()
{
    constexpr int64 blocks_per_claim = 128;
    const Part &part = parts_[part_];
    uint64 block = next_block_;
    if (wanted_ != nullptr) {
        const uint64 id =
            wanted_->next(part.first_id + block * places_per_page).value_or(UINT64_MAX);
        block = (id - part.first_id) / places_per_page;
    } else if (shared_next_block_ != nullptr && block == claimed_until_) {
        block = pg_atomic_fetch_add_u64(shared_next_block_, blocks_per_claim);
        claimed_until_ = block + blocks_per_claim;
    }
    next_block_ = std::min<uint64>(block, part.blocks);
    return next_block_ < part.blocks;
}

bool TableSource::fill(TupleBatch &tuples)
{
    do {
        scan_->clear(tuples);
        while (!scan_->full(tuples) && find_next_block())
            scan_->add_page(next_block_++, tuples);
    } while (tuples.size() == 0 && find_next_block());
    progress::advance(parts_[part_].first_id / places_per_page + next_block_, total_blocks_);
    return tuples.size() > 0;
}

// Converting a row may read all its TOAST values into memory.
bool TableSource::fill_within_bytes(TupleBatch &tuples)
{
    if (left_over_.empty()) {
        if (!fill(tuples))
            return false;
        const std::span<TupleBatch::Tuple> all = tuples.from(0);
        if (!OidIsValid(heap_->rd_rel->reltoastrelid) ||
            std::ranges::none_of(all, [](const TupleBatch::Tuple &tuple) {
                return HeapTupleHeaderHasExternal(tuple.header);
            }))
            return true;
        std::for_each(all.rbegin(), all.rend(),
                      [&](const auto &tuple) { left_over_.push_back(tuple); });
    }
    tuples.clear();
    for (size_t bytes = 0; bytes < batch_bytes && !left_over_.empty(); left_over_.pop_back()) {
        tuples.add(left_over_.back());
        bytes += tuples.expanded_size(left_over_.back());
    }
    return true;
}

bool TableSource::next(RowBatch &batch)
{
    for (; part_ < parts_.size(); part_++) {
        if (scan_ == nullptr)
            in_context(context_, [&] { begin_part(); });
        if (fill_within_bytes(own_tuples_ != nullptr ? *own_tuples_ : batch.tuples)) {
            if (own_tuples_ != nullptr)
                in_context(batch.memory(),
                           [&] { convert_layout(*own_tuples_, *layout_, batch.tuples); });
            batch.first_id = parts_[part_].first_id;
            for (int row = 0; ids_read_ != nullptr && row < batch.size(); row++)
                ids_read_->add(batch.id(row));
            return true;
        }
        end_part();
    }
    return false;
}

void TableSource::restart(const IdSet &ids)
{
    end_part();
    part_ = 0;
    wanted_ = &ids;
}

void TableSource::close()
{
    end_part();
    UnregisterSnapshot(snapshot_);
}

void TableSource::remove(const IdSet &ids) const
{
    // A statement takes some 40 bytes for each row.
    const size_t statement_rows = maintenance_memory() / 64;
    for (const Part &part : parts_) {
        Vector<ItemPointerData> tids;
        const uint64 end = part.first_id + part.blocks * places_per_page;
        for (auto id = ids.next(part.first_id); id && *id < end; id = ids.next(*id + 1)) {
            tids.push_back(tid_at(*id - part.first_id));
            if (tids.size() == statement_rows) {
                delete_rows(part.relid, tids);
                tids.clear();
            }
        }
        if (!tids.empty())
            delete_rows(part.relid, tids);
    }
}

TableSource *open_stage(Oid table, bool will_remove, LockBudget &locks)
{
    require_privilege(table, ACL_SELECT);
    if (will_remove)
        require_privilege(table, ACL_DELETE);
    const Vector<Oid> tree = locks.lock_tree(table, will_remove ? ExclusiveLock : AccessShareLock);
    require_no_row_security(table);
    if (!TableSource::can_read(tree))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a plain or partitioned heap table", get_rel_name(table)));
    auto *stage = make<TableSource>(tree, register_latest_snapshot());
    if (will_remove)
        stage->keep_in_cache();
    return stage;
}

} // namespace restock
