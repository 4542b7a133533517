// Rows that wait for their verdict, as tuples.
#pragma once

#include "check/reject.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace restock {

// A Reject and a number of the caller's, in one tuple.
class RejectRow {
public:
    // The target's columns come first, by position, as c0, c1 and so on, with their base types.
    static TupleDesc row_type_for(TupleDesc target);

    explicit RejectRow(TupleDesc row_type);

    MinimalTuple form(int tag, const Reject &reject) const;

    // Store a tuple here to read it. The result points into it, and into the current memory
    // context.
    TupleTableSlot *slot() const { return slot_; }
    int tag() const;
    Reject read() const;

private:
    // After the target's columns.
    enum Extra { tag_number, id, source, line, record, violations, origin, extras };

    std::optional<Datum> extra(Extra column) const;
    Datum never_null(Extra column) const { return extra(column).value_or(0); }

    TupleTableSlot *slot_;
    int target_columns_;
};

// A statement can read these too.
class RejectStore {
public:
    explicit RejectStore(TupleDesc row_type);

    void add(int tag, const Reject &reject);

    int64 count() const { return tuplestore_tuple_count(rows_); }
    Tuplestorestate *rows() const { return rows_; }

    // Reading: rewind(), then next() before each row.
    void rewind();
    bool next();
    int tag() const { return row_.tag(); }
    Reject current() const { return row_.read(); }
    void copy_current_to(RejectStore &other) const
    {
        tuplestore_puttupleslot(other.rows_, row_.slot());
    }

    void close() { tuplestore_end(rows_); }

private:
    Tuplestorestate *rows_;
    RejectRow row_;
};

} // namespace restock
