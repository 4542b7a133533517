// Writes rows into an empty heap, frozen, so that every snapshot sees all of them.
#pragma once

#include "storage/batch.h"
#include "storage/page_writer.h"
#include "storage/toaster.h"

namespace restock {

class HeapWriter {
public:
    explicit HeapWriter(Relation heap);

    // A row in the heap's layout. Large values are toasted.
    void add(const Datum *values, const bool *nulls);

    // A stored tuple of the same layout, for which can_copy() holds.
    void add(const TupleBatch::Tuple &tuple) { place(tuple.header, tuple.length); }
    bool can_copy(const TupleBatch::Tuple &tuple) const;

    // A page with these tuples at their own offsets. Indexes may still point at the other items of
    // the original page, if given, so those stay as dead stubs for vacuum.
    void add_page(std::span<const TupleBatch::Tuple> tuples, const char *indexed_original);

    // Where the last row went.
    ItemPointerData last_place() const { return tuple_at(PageGetMaxOffsetNumber(page_))->t_ctid; }

    // Writes the TOAST table's last pages, the visibility map, and the sizes in pg_class.
    void finish();

    TupleDesc row_type() const { return RelationGetDescr(heap_); }
    uint64 rows() const { return rows_; }

private:
    void start_page();
    HeapTupleHeader tuple_at(OffsetNumber offset) const;
    HeapTupleHeader reserve(size_t length);
    void place(HeapTupleHeader tuple, size_t length);
    HeapTupleHeader put(OffsetNumber offset, size_t length);
    void freeze(HeapTupleHeader tuple, OffsetNumber offset) const;
    void write_visibility_map();

    Relation heap_;
    PageWriter pages_;
    Toaster toaster_;
    Page page_ = nullptr;
    size_t spare_space_; // what fillfactor keeps free
    TransactionId xid_;
    uint64 rows_ = 0;
    Vector<BlockNumber> pages_with_stubs_;
};

} // namespace restock
