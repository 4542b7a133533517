// Making a heap's rows the same for every snapshot, without moving them.
//
// A snapshot that predates a stage's load sees none of its rows, and one that predates the removal
// of its rejects sees those. Swapped into a partition, either would be a wrong answer.
#pragma once

#include "storage/heap_writer.h"

namespace restock {

// The caller's lock must stop the heap's writers, here and below.

// HeapScan::newest_writer() of the whole heap. Reads no all-visible page.
TransactionId find_newest_writer(Relation heap);

// Whether every snapshot, now and later, sees the heap's current rows and no others. If so, this
// also makes a standby cancel the snapshots for which that is not true.
bool settle_in_place(Relation heap, TransactionId newest_writer);

// Fills an empty heap of the same layout with the current rows, frozen, each at the TID that the
// original's indexes have for it. A copy without a TOAST table keeps using the original's.
void copy_frozen(Relation from, Relation to, bool keep_indexes_valid);

// Adds a table's current rows to a writer, whose columns are matched by name.
void copy_rows(Relation from, HeapWriter &to);

// From statistics where the heap is large or all-visible, and has them; otherwise exact.
uint64 count_rows(Relation heap);

} // namespace restock
