// Makes the rows of a new heap fit its pages, by compressing values and moving them out of line.
#pragma once

#include "pg/memory.h"

extern "C" {
#include "access/toast_helper.h"
}

namespace restock {

class ToastWriter;

class Toaster {
public:
    // The heap's TOAST table, if it has one, is empty.
    explicit Toaster(Relation heap);

    // A new tuple, with its values stored as an INSERT would store them.
    HeapTuple shrink(HeapTuple tuple);

    // For a tuple that must keep its size: points it at copies of the values that it has in
    // another's TOAST table, if this heap has one of its own.
    void copy_values_of(HeapTupleHeader header, uint32 length);

    void finish();

private:
    bool is_longer_than(size_t limit) const;
    int largest(bool to_compress, bool of_main_storage, size_t limit);
    void compress(int column);
    bool was_offered_compression(Oid toast_table);
    void move_out(int column);

    ToastTupleContext row_{};
    size_t header_size_ = 0;
    ToastWriter *writer_ = nullptr;
    Oid last_toast_table_ = InvalidOid;
    bool last_compresses_ = false;
    bool trusts_sources_ = true;
    uint64 failed_before_ = 0;
};

} // namespace restock
