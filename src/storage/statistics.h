// Planner statistics, which travel with the rows.
#pragma once

#include "pg/memory.h"

namespace restock {

// Sets reltuples, relpages and relallvisible.
void record_size(Relation rel, double tuples, BlockNumber all_visible = 0);

// Gives a new table of the same layout the model's statistics targets and extended statistics
// objects.
void copy_statistics_settings(Relation model, Relation table);
void copy_statistics_settings(Oid model, AttrNumber from, Oid table, AttrNumber to);

// -1 for the default.
int statistics_target(Oid relid, AttrNumber column);

// In place of those that the columns have.
void store_statistics(Oid relid, std::span<VacAttrStats *const> columns);

// Exchanges column statistics, by name for tables and by position for indexes, and the data of
// alike extended statistics objects. What has no counterpart is deleted.
void trade_statistics(Relation a, Relation b);

} // namespace restock
