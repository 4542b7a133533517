// The rejects table: the target's columns, loosely typed, and then these.
#pragma once

#include "pg/locks.h"

namespace restock {

enum class RejectColumn { batch, rejected_at, constraints, reasons, source, line, record };
inline constexpr int reject_column_count = 7;

const char *reject_column_name(RejectColumn column);
bool is_reject_column(const char *name);
bool is_rejects_table(TupleDesc columns);

// The rows of the rejects table of a target with these columns.
TupleDesc rejects_row_type(TupleDesc target);

// Checks that the named table can take such rows, or makes it so, and returns it.
Oid prepare_rejects_table(const char *name, TupleDesc row_type, LockBudget &locks);

void insert_rejects(Oid table, TupleDesc row_type, Tuplestorestate *rows);

int64 next_reject_batch();

// A text[] without its NULLs, and back.
Vector<const char *> text_elements(Datum array);
Datum text_array(std::span<const char *const> elements);

} // namespace restock
