// The rejects table: the target's columns, loosely typed, and then these.
#pragma once

#include "pg/locks.h"

namespace restock {

enum class RejectColumn { batch, rejected_at, constraints, reasons, source, line, record };
inline constexpr int reject_column_count = 7;

const char *reject_column_name(RejectColumn column);
bool is_reject_column(const char *name);
bool is_rejects_table(TupleDesc columns);

// The type without domains and length limits, in which a rejects table holds a column.
Oid loose_type(Oid type);
Datum as_loose_value(Datum value, Oid type, Oid loose);

// The rows of the rejects table of a target with these columns.
TupleDesc rejects_row_type(TupleDesc target);

// Fails now if prepare_rejects_table() would fail later. InvalidOid if the table is yet to be made.
Oid find_rejects_table(const char *name, TupleDesc row_type, LockBudget &locks);

// Creates the table, or adds the columns that it lacks, and returns it.
Oid prepare_rejects_table(const char *name, TupleDesc row_type, LockBudget &locks);

void insert_rejects(Oid table, TupleDesc row_type, Tuplestorestate *rows);

int64 next_reject_batch();

} // namespace restock
