// New rows for one leaf table, prepared beside it while its readers carry on.
#pragma once

#include "storage/heap_writer.h"
#include "storage/swap.h"

namespace restock {

extern int min_swap_size_setting; // restock.min_swap_size, in kilobytes

// Holds the rows, frozen, in a transient table with the leaf's layout. Nothing is checked here
// but unique and exclusion indexes.
class Replacement {
public:
    // Below this many bytes of rows, its files, locks and catalog rows cost more than inserting.
    static uint64 least_bytes() { return static_cast<uint64>(min_swap_size_setting) * 1024; }

    // Inserting into some leaves and swapping others shows an older snapshot half of a change. That
    // is the lesser evil only past this many in one call, which the lock table might not hold.
    static constexpr size_t many = 48;

    // Whether the leaf's files may be replaced: it is a heap, and no subscriber needs its changes.
    static bool possible(Relation leaf);

    // The caller keeps the leaf open until finish(), and locked against DDL and writers.
    explicit Replacement(Relation leaf);

    // Rows are in the leaf's layout.
    HeapWriter &rows() { return writer_; }

    // Builds the leaf's indexes and statistics, and adds the swap to the plan. From here until the
    // plan is applied, a query can read the new rows from table().
    void finish(SwapPlan &plan);

    Oid table() const { return table_id_; }

private:
    Relation leaf_;
    Relation table_;
    Oid table_id_;
    HeapWriter writer_;
};

} // namespace restock
