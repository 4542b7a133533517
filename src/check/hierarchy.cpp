#include "check/hierarchy.h"

#include "pg/names.h"
#include "pg/roles.h"

namespace restock {

Hierarchy::Hierarchy(const TableConstraint &constraint, RowBatch &batch, const RowView &view,
                     Oid role, Dimensions &dimensions)
    : reference_(constraint, batch, view), batch_(&batch), view_(&view), role_(role),
      dimensions_(&dimensions), references_(tuplestore_begin_heap(false, false, spool_memory_kb())),
      slot_(MakeSingleTupleTableSlot(key_row_type(reference_.key_types()), &TTSOpsMinimalTuple))
{
    const ForeignKey &key = reference_.foreign_key();
    Vector<Oid> types;
    for (const char *name : key.referenced_columns) {
        const int column = parent_columns_.push_back(find_column(view.row_type(), name));
        types.push_back(TupleDescAttr(view.row_type(), column)->atttypid);
    }
    Relation index = index_open(key.index, AccessShareLock);
    parent_keys_ = make<KeyTable>(index, types, conflict_operators(index));
    child_probe_ = &parent_keys_->add_probe(key.operators);
    index_close(index, NoLock);
}

void Hierarchy::check(Rows rows)
{
    for (const int row : reference_.prepare(rows)) {
        store_key(slot_, KeyValues(reference_.key(), row), batch_->id(row));
        tuplestore_puttupleslot(references_, slot_);
        referring_.add(row);
    }
}

void Hierarchy::note_rejected()
{
    for (const int row : referring_.rows()) {
        if (!batch_->rejected(row))
            continue;
        Violation violation = reference_.violation(row);
        violation.unless_found_in = this;
        batch_->reject(row, violation);
    }
    referring_.clear();
}

void Hierarchy::add_parents(Rows rows)
{
    Vector<const Column *> columns;
    for (const int column : parent_columns_)
        columns.push_back(&view_->column(column));
    Selection scratch;
    run_as(role_, [&] {
        for (const int row : without_nulls(columns, rows, scratch)) {
            const KeyValues key(columns, row);
            const uint64 family = parent_keys_->find(key).value_or(families_.size());
            if (family == families_.size()) {
                families_.push_back({0, none});
                parent_keys_->index(parent_keys_->store(key, family), key);
            }
            families_[family].parents++;
            parents_.push_back({batch_->id(row), family});
        }
    });
}

// Returns the references whose parent is not in the source.
Rows Hierarchy::link(std::span<const Column *const> key, int count, const uint64 *ids,
                     Selection &unlinked)
{
    for (int row = 0; row < count; row++) {
        child_probe_->start(KeyValues(key, row));
        if (TupleTableSlot *parent = child_probe_->next()) {
            Family &family = families_[load_key(parent)];
            children_.push_back({ids[row], std::exchange(family.first_child, children_.size())});
        } else {
            unlinked.add(row);
        }
    }
    return unlinked.rows();
}

void Hierarchy::resolve(std::span<const Oid> leaving, Vector<uint64> &lost)
{
    MemoryContext lasting = CurrentMemoryContext;
    Dimension *existing = nullptr;
    auto *tuples = make<TupleBatch>(slot_->tts_tupleDescriptor);
    const int keys = static_cast<int>(parent_columns_.size());
    MemoryContext memory = new_context("restock references");
    const auto resolve_batch = [&] {
        tuples->clear();
        while (tuples->size() < batch_target &&
               tuplestore_gettupleslot(references_, true, false, slot_)) {
            HeapTuple tuple = ExecCopySlotHeapTuple(slot_);
            tuples->add({tuple->t_data, tuple->t_len, 0, 0});
        }
        Vector<const Column *> key;
        for (int i = 0; i < keys; i++)
            key.push_back(&tuples->column(i));
        const uint64 *ids = tuples->column(keys).values.data();
        Selection scratch;
        Selection missing;
        // This locks other partitions, so it waits for a reference that needs them.
        if (const Rows unlinked = link(key, tuples->size(), ids, scratch); !unlinked.empty()) {
            if (existing == nullptr)
                in_context(lasting, [&] {
                    existing = &dimensions_->get_except(reference_.foreign_key(), leaving);
                });
            existing->find_missing(key, unlinked, missing);
        }
        for (const int row : missing.rows())
            orphans_.add(lost.push_back(ids[row]));
        ExecClearTuple(slot_);
    };
    do {
        MemoryContextReset(memory);
        in_context(memory, [&] { run_as(role_, resolve_batch); });
    } while (tuples->size() == batch_target);
    MemoryContextDelete(memory);
}

void Hierarchy::withdraw(uint64 id, Vector<uint64> &lost)
{
    const Parent *parent = std::lower_bound(parents_.begin(), parents_.end(), id,
                                            [](const Parent &a, uint64 b) { return a.id < b; });
    if (parent == parents_.end() || parent->id != id || --families_[parent->family].parents > 0)
        return;
    for (uint64 i = families_[parent->family].first_child; i != none; i = children_[i].next) {
        orphans_.add(lost.push_back(children_[i].id));
        bereaved_.add(children_[i].id);
    }
}

void Hierarchy::explain(int row)
{
    const uint64 id = batch_->id(row);
    if (is_orphan(id))
        batch_->reject(row, reference_.violation(row, bereaved_.contains(id)
                                                          ? ": the row that has it was rejected."
                                                          : " or among the accepted rows."));
}

void Hierarchy::close()
{
    tuplestore_end(references_);
    parent_keys_->drop();
}

} // namespace restock
