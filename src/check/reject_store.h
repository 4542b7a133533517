// Rows that wait for their verdict, in a tuplestore that a statement can also read.
#pragma once

#include "check/reject.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace restock {

class RejectStore {
public:
    // The target's columns come first, by position, as c0, c1 and so on, with their base types.
    static TupleDesc row_type_for(TupleDesc target);

    explicit RejectStore(TupleDesc row_type);

    // The tag is the caller's own.
    void add(int tag, const Reject &reject);

    int64 count() const { return tuplestore_tuple_count(rows_); }
    Tuplestorestate *rows() const { return rows_; }

    // Reading: rewind(), then next() before each row.
    void rewind();
    bool next();
    int tag() const;
    // Lasts until next(), and uses the current memory context.
    Reject current() const;
    void copy_current_to(RejectStore &other) const { tuplestore_puttupleslot(other.rows_, slot_); }

    void close() { tuplestore_end(rows_); }

private:
    // After the target's columns.
    enum Extra { tag_number, id, source, line, record, violations, extras };

    std::optional<Datum> extra(Extra column) const;

    Tuplestorestate *rows_;
    TupleTableSlot *slot_;
    int target_columns_;
};

} // namespace restock
