// Gives a table its own copies of values that are in another's TOAST table, as they are stored.
#pragma once

#include "pg/memory.h"

namespace restock {

class ToastCopier {
public:
    explicit ToastCopier(Relation to);

    // Whether the server, given this tuple, would store its values in the same way. It would first
    // try to compress again whatever did not compress before.
    bool stores_alike(HeapTuple tuple);

    // Changes the tuple's pointers where they lie. The table has a TOAST table.
    void copy_values_of(HeapTupleHeader header, uint32 length);

private:
    template <typename Visit>
    void for_each_pointer(HeapTupleData tuple, Visit &&visit);
    bool was_offered_compression(Oid toast_table);

    Relation to_;
    Datum *values_;
    bool *nulls_;
    Oid last_toast_table_ = InvalidOid;
    bool last_compresses_ = false;
};

} // namespace restock
