// Writes values into an empty TOAST table, frozen and past the shared buffers.
#pragma once

#include "storage/heap_writer.h"

namespace restock {

class ToastWriter {
public:
    explicit ToastWriter(Oid toast_table);

    // Stores a value as it is, compressed or not, and returns a pointer to it.
    varlena *add(varlena *value);

    // Nothing may follow a pointer before this.
    void finish();

private:
    Oid next_value_id();

    Relation table_;
    Relation index_;
    HeapWriter chunks_;
    Oid first_id_ = InvalidOid;
    Oid last_id_ = InvalidOid;
};

} // namespace restock
