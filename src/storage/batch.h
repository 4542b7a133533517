// Rows travel in batches, and are read a column at a time.
#pragma once

#include "pg/memory.h"

namespace restock {

// A batch takes whole pages until it has batch_target rows, and fits the processor's cache.
inline constexpr int batch_target = 512;
inline constexpr int batch_capacity = batch_target + MaxHeapTuplesPerPage;

// Where rows are large, or have large values in TOAST, a batch ends at about this many bytes.
inline constexpr size_t batch_bytes = size_t{1} << 20;

// Some of a batch's rows, ascending.
using RowNumber = uint16;
using Rows = std::span<const RowNumber>;

Rows all_rows(int count);

class Selection {
public:
    void clear() { size_ = 0; }
    void add(int row) { rows_[size_++] = static_cast<RowNumber>(row); }

    // The rows may be this selection's own.
    template <typename Wanted>
    void assign(Rows rows, Wanted &&wanted)
    {
        size_t size = 0;
        for (const RowNumber row : rows) {
            rows_[size] = row;
            size += static_cast<size_t>(wanted(row));
        }
        size_ = size;
    }

    bool empty() const { return size_ == 0; }
    Rows rows() const { return {rows_.data(), size_}; }

private:
    std::array<RowNumber, batch_capacity + 1> rows_;
    size_t size_ = 0;
};

struct Column {
    std::array<Datum, batch_capacity> values;
    std::array<bool, batch_capacity> nulls;
    bool has_nulls = true; // if false, nulls is all false
};

// Those of the rows that have a value in every column.
Rows without_nulls(std::span<const Column *const> columns, Rows rows, Selection &scratch);

// Heap tuples of one row type, in memory that the filler keeps valid.
class TupleBatch {
public:
    struct Tuple {
        HeapTupleHeader header;
        uint32 length;
        BlockNumber block;
        OffsetNumber offset;
    };

    explicit TupleBatch(TupleDesc row_type);

    void clear();
    void add(const Tuple &tuple) { tuples_[size_++] = tuple; }

    // For a tight loop: fill some of the space after the last tuple, then grow().
    Tuple *end() { return tuples_.data() + size_; }
    void grow(int count) { size_ += count; }

    int size() const { return size_; }
    TupleDesc row_type() const { return row_type_; }
    const Tuple &operator[](int row) const { return tuples_[row]; }
    std::span<Tuple> from(int row) { return {tuples_.data() + row, tuples_.data() + size_}; }

    // Deformed on first use, once the batch is filled.
    const Column &column(int index)
    {
        if (deformed_in_[index] != generation_)
            deform(index);
        return *columns_[index];
    }

    // For a reader that goes through the columns once: gives back the memory of those before this.
    void release_columns_before(int index);

    // False if no value in any column is NULL.
    bool may_have_nulls()
    {
        classify();
        return !irregular_.empty();
    }

    // With the values that it has in TOAST.
    size_t expanded_size(const Tuple &tuple) const;

    void deform_row(int row, Datum *values, bool *nulls) const;

private:
    void classify();
    void deform(int index);
    Column &begin_column(int index);
    void gather_fixed(int index);
    template <bool Irregular>
    void walk_column(int index);
    void patch_exceptions(int index);

    TupleDesc row_type_;
    MemoryContext context_ = CurrentMemoryContext;
    std::array<Tuple, batch_capacity> tuples_;
    int size_ = 0;

    // A tuple is irregular if it has a NULL or predates a column. If few are, they are deformed on
    // their own, and a regular tuple stands in for each while columns are gathered.
    bool classified_ = false;
    Selection irregular_;
    bool few_irregular_ = true;
    std::array<const char *, batch_capacity> data_;
    Vector<Datum> exception_values_;
    Vector<bool> exception_nulls_;

    // Where the leading fixed-width columns start in a regular tuple, and where they end.
    Vector<uint32> fixed_offsets_;
    Column **columns_;
    uint64 *deformed_in_;
    uint64 generation_ = 1;

    // Other columns are walked in order; offsets_ is where each tuple's next one starts.
    int next_walked_ = -1;
    std::array<uint32, batch_capacity> offsets_;
};

} // namespace restock
