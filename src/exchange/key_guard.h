// Keeps the foreign keys true for rows that bypass the executor, and so its row locks.
//
// SHARE on the dimensions stands in for those, until the commit shows the rows to whoever deletes a
// key. Held during the slow work, it would stop the dimensions' writers and every ATTACH PARTITION.
// So it is taken last, and the rows are checked again if a dimension has lost a key.
#pragma once

#include "check/constraints.h"
#include "check/key_watch.h"
#include "storage/heap_scan.h"
#include "storage/swap.h"

namespace restock {

class KeyGuard final : public SwapParticipant {
public:
    // Rows that have been checked with watch().
    struct CheckedRows {
        Oid table;                               // where they are until the swap
        Oid leaf;                                // whose they will be
        Oid target;                              // of the check; the leaf is or will be within it
        const Constraints *only = nullptr;       // in place of all the leaf's
        std::span<const PlaceRange> places = {}; // if the table has other rows too
    };

    KeyWatch &watch() { return watch_; }
    void add(const CheckedRows &rows) { rows_.push_back(rows); }

    void before_exclusive_locks(LockBudget &locks) override;
    void begin_swap() override { watch_.clear(); }

private:
    void check_again(bool locking_rows, LockBudget &locks);

    KeyWatch watch_;
    Vector<CheckedRows> rows_;
};

} // namespace restock
