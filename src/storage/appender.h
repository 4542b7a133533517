// Inserts checked rows into one leaf the ordinary, logged way, with index entries and AFTER ROW
// triggers. No constraint is tested here but the unique and exclusion indexes.
#pragma once

#include "storage/heap_scan.h"
#include "storage/result_table.h"

namespace restock {

class LeafAppender {
public:
    // Whether the caller checks the foreign keys, and keeps them true.
    enum class ForeignKeys { checked, unchecked };

    // The caller holds ROW EXCLUSIVE or more. Appenders finish in the reverse order of their start.
    LeafAppender(Relation leaf, ForeignKeys foreign_keys);

    // A row in the leaf's layout.
    void add(const Datum *values, const bool *nulls);

    // The same for each row of the store, which is read to its end.
    void add_all(Tuplestorestate *rows);

    void finish();

    // Where the rows went.
    Vector<PlaceRange> places() const { return places_; }

private:
    void flush();

    Relation leaf_;
    ResultTable result_;
    BulkInsertStateData *bulk_;
    int options_;
    Vector<TupleTableSlot *> slots_;
    Vector<PlaceRange> places_;
    size_t buffered_ = 0;
    size_t buffered_bytes_ = 0;
};

} // namespace restock
