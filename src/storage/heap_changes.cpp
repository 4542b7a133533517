#include "storage/heap_changes.h"

extern "C" {
#include "access/visibilitymap.h"
}

namespace restock {
namespace {

// Both are the tuples of one page, in order.
void add_difference(std::span<const TupleBatch::Tuple> these,
                    std::span<const TupleBatch::Tuple> without, Vector<uint64> &places)
{
    auto other = without.begin();
    for (const TupleBatch::Tuple &tuple : these) {
        while (other != without.end() && other->offset < tuple.offset)
            ++other;
        if (other == without.end() || other->offset != tuple.offset)
            places.push_back(place_of(tuple));
    }
}

} // namespace

HeapChanges changes_between(Relation heap, Snapshot before, Snapshot now)
{
    HeapChanges changes;
    HeapScan earlier(heap, before);
    HeapScan later(heap, now);
    auto *old_rows = make<TupleBatch>(RelationGetDescr(heap));
    auto *new_rows = make<TupleBatch>(RelationGetDescr(heap));
    Buffer map = InvalidBuffer;
    for (BlockNumber block = 0; block < later.blocks(); block++) {
        if (VM_ALL_VISIBLE(heap, block, &map))
            continue;
        later.clear(*new_rows);
        later.add_page(block, *new_rows);
        // All that was written so far had ended before the first snapshot.
        if (TransactionIdPrecedes(later.newest_writer(), before->xmin))
            continue;
        earlier.clear(*old_rows);
        earlier.add_page(block, *old_rows);
        add_difference(old_rows->from(0), new_rows->from(0), changes.gone);
        add_difference(new_rows->from(0), old_rows->from(0), changes.arrived);
    }
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    earlier.close();
    later.close();
    return changes;
}

} // namespace restock
