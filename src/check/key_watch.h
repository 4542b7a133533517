// The rows of dimensions that checks have relied on, while writers were free to change them.
#pragma once

#include "pg/memory.h"

namespace restock {

class KeyWatch {
public:
    // What one check has read of one dimension.
    class Reading {
    public:
        void add_row(Oid table, const ItemPointerData &tid);
        void add_table(Oid table);

    private:
        friend KeyWatch;
        struct Row {
            Oid table;
            ItemPointerData tid;
        };

        bool has_lost_keys(Snapshot now) const;

        Oid dimension_;
        Snapshot snapshot_;
        Vector<Oid> tables_;
        Vector<Row> rows_;
        bool is_whole_ = false; // any row of the tables may have counted
    };

    // The tables stay locked against TRUNCATE. The snapshot is kept, and with it the rows that go.
    Reading &add(Oid dimension, Snapshot snapshot);

    // With the partitioned tables above them, which they could be detached from.
    Vector<Oid> tables() const;

    // Errs towards true: a change to any unique column counts.
    bool has_lost_keys() const;

    void clear();

private:
    MemoryContext context_ = CurrentMemoryContext;
    ResourceOwner owner_ = CurrentResourceOwner;
    Vector<Reading *> readings_;
};

} // namespace restock
