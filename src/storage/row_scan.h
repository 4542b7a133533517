// Reads a table one row at a time, through its access method.
#pragma once

#include "pg/memory.h"

namespace restock {

// Calls visit(TupleTableSlot *) for as long as fetch(TupleTableSlot *) finds a row, in a memory
// context that is reset after each.
template <typename Fetch, typename Visit>
void visit_rows(Relation table, Fetch &&fetch, Visit &&visit)
{
    TupleTableSlot *row = table_slot_create(table, nullptr);
    MemoryContext row_context = new_context("pg_restock row");
    while (fetch(row)) {
        CHECK_FOR_INTERRUPTS();
        in_context(row_context, [&] { visit(row); });
        MemoryContextReset(row_context);
    }
    MemoryContextDelete(row_context);
    ExecDropSingleTupleTableSlot(row);
}

// The same for every row that the snapshot sees. The caller has locked the table.
template <typename Visit>
void scan_rows(Oid relid, Snapshot snapshot, Visit &&visit)
{
    Relation table = table_open(relid, NoLock);
    TableScanDesc scan = table_beginscan(table, snapshot, 0, nullptr);
    const auto fetch = [&](TupleTableSlot *row) {
        return table_scan_getnextslot(scan, ForwardScanDirection, row);
    };
    visit_rows(table, fetch, visit);
    table_endscan(scan);
    table_close(table, NoLock);
}

} // namespace restock
