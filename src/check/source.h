// Where rows come from.
#pragma once

#include "check/id_set.h"
#include "check/row_batch.h"
#include "pg/locks.h"

namespace restock {

class RowSource {
public:
    virtual TupleDesc row_type() const = 0;

    // For reject_source.
    virtual const char *name() const = 0;

    // For a source that sets batch.records: a record's reject_source and reject_record.
    virtual const char *file_name(const core::Record & /*record*/) const { return name(); }
    virtual const char *text_of(const core::Record & /*record*/) const { return nullptr; }

    // Refills batch.tuples and sets batch.first_id; false at the end. It may reject rows.
    virtual bool next(RowBatch &batch) = 0;

    // A guess, or 0.
    virtual uint64 expected_rows() const { return 0; }

    // Whether restart() works.
    virtual bool can_restart() const { return false; }

    // Reads again, at least the rows with these ids.
    virtual void restart(const IdSet & /*ids*/) {}

    virtual void close() = 0;

protected:
    ~RowSource() = default;
};

// Reads a publish call's source argument, with the caller's snapshot, rights and row security.
RowSource *open_source(const char *source, LockBudget &locks);

} // namespace restock
