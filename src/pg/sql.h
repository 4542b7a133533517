// Running SQL that we generate.
#pragma once

#include "pg/settings.h"

extern "C" {
#include "executor/spi.h"
}

namespace restock {

struct SqlParameter {
    Oid type;
    Datum value;
    bool is_null = false;
};

struct SqlOptions {
    // By default, the snapshot that a statement in a volatile function would get.
    Snapshot snapshot = InvalidSnapshot;
    // Rows that the statement can read as the table "restock_rows".
    Tuplestorestate *rows = nullptr;
    TupleDesc row_type = nullptr;
    // Where to keep the plan for the rest of the session; one that is there already is used.
    SPIPlanPtr *kept_plan = nullptr;
};

// The result is in the caller's memory context.
struct SqlResult {
    uint64 processed = 0;
    TupleDesc columns = nullptr;
    std::span<HeapTuple> rows;

    // Columns count from 0; empty for NULL.
    std::optional<Datum> value(size_t row, int column) const;
};

SqlResult run_sql(const char *sql, std::initializer_list<SqlParameter> parameters = {},
                  const SqlOptions &options = {});

// Passes the unread rows of a store to visit(values, nulls).
template <typename Visit>
void for_each_stored_row(Tuplestorestate *rows, TupleDesc row_type, Visit &&visit)
{
    TupleTableSlot *slot = MakeSingleTupleTableSlot(row_type, &TTSOpsMinimalTuple);
    while (tuplestore_gettupleslot(rows, true, false, slot)) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(slot);
        visit(slot->tts_values, slot->tts_isnull);
    }
    ExecDropSingleTupleTableSlot(slot);
}

} // namespace restock
