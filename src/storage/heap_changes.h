// What writers did to a heap between two snapshots.
#pragma once

#include "storage/heap_scan.h"
#include "storage/row_scan.h"

namespace restock {

// By place_of(), ascending. An updated row is in both.
struct HeapChanges {
    Vector<uint64> gone;
    Vector<uint64> arrived;
};

// Reads no all-visible page. The heap has had the same file since `before`, which is registered and
// so has kept the rows that are gone.
HeapChanges changes_between(Relation heap, Snapshot before, Snapshot now);

// Calls visit(TupleTableSlot *) for each, in a memory context that is reset after each.
template <typename Visit>
void fetch_rows(Relation heap, std::span<const uint64> places, Visit &&visit)
{
    auto next = places.begin();
    const auto fetch = [&](TupleTableSlot *row) {
        if (next == places.end())
            return false;
        ItemPointerData tid = tid_at(*next++);
        if (!table_tuple_fetch_row_version(heap, &tid, SnapshotAny, row))
            elog(ERROR, "a visible row of \"%s\" has vanished", RelationGetRelationName(heap));
        return true;
    };
    visit_rows(heap, fetch, visit);
}

} // namespace restock
