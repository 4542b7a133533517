// Looks keys up in an index, with the index's own operators.
#pragma once

#include "check/row_batch.h"

namespace restock {

// One row's key, taken from columns.
struct KeyValues {
    std::array<Datum, INDEX_MAX_KEYS> values;
    std::array<bool, INDEX_MAX_KEYS> nulls;

    KeyValues() = default;
    KeyValues(std::span<const Column *const> columns, int row)
    {
        for (size_t i = 0; i < columns.size(); i++) {
            values[i] = columns[i]->values[row];
            nulls[i] = columns[i]->nulls[row];
        }
    }
};

// Holds buffer pins between calls, so it must not be used inside for_each_guarded().
class IndexProbe {
public:
    // The table is locked. Each operator takes the indexed value on its left. With no snapshot, the
    // probe sees the table as it is now.
    IndexProbe(Oid index, std::span<const Oid> operators, Snapshot snapshot = InvalidSnapshot);

    // A NULL in the key looks for NULL.
    void start(const KeyValues &key);

    // The next matching row, or nullptr.
    TupleTableSlot *next();

    bool finds(const KeyValues &key)
    {
        start(key);
        return next() != nullptr;
    }

    Relation table() const { return table_; }

    void close();

private:
    bool recheck();

    Relation index_;
    Relation table_;
    Snapshot own_snapshot_;
    IndexScanDesc scan_;
    TupleTableSlot *slot_;
    std::span<ScanKeyData> keys_;
    MemoryContext context_ = CurrentMemoryContext;
    IndexInfo *info_ = nullptr;
    EState *executor_ = nullptr;
};

// The operators under which two keys of a unique or exclusion index conflict.
Vector<Oid> conflict_operators(Relation index);

// The index itself, or the leaves of a partitioned one.
Vector<Oid> leaf_indexes(Oid index);

} // namespace restock
