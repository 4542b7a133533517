#include "storage/heap_copy.h"

#include "pg/progress.h"
#include "storage/heap_scan.h"
#include "storage/layout.h"

extern "C" {
#include "access/heapam.h"
#include "access/nbtxlog.h"
#include "access/visibilitymap.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "storage/procarray.h"
}

namespace restock {
namespace {

// This record does nothing in recovery but cancel the snapshots that do not see xid as finished.
void cancel_older_standby_snapshots(Relation heap, TransactionId xid)
{
    if (!XLogStandbyInfoActive() || !RelationNeedsWAL(heap))
        return;
    const FullTransactionId next = ReadNextFullTransactionId();
    const uint32 age = XidFromFullTransactionId(next) - xid;
    xl_btree_reuse_page record = compat::conflict_record(
        heap, FullTransactionIdFromU64(U64FromFullTransactionId(next) - age));
    XLogBeginInsert();
    XLogRegisterData(reinterpret_cast<char *>(&record), SizeOfBtreeReusePage);
    XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}

} // namespace

TransactionId find_newest_writer(Relation heap)
{
    Snapshot snapshot = register_latest_snapshot();
    HeapScan scan(heap, snapshot);
    auto *batch = make<TupleBatch>(RelationGetDescr(heap));
    Buffer map = InvalidBuffer;
    for (BlockNumber block = 0; block < scan.blocks(); block++) {
        if (VM_ALL_VISIBLE(heap, block, &map))
            continue;
        scan.clear(*batch);
        scan.add_page(block, *batch);
    }
    if (BufferIsValid(map))
        ReleaseBuffer(map);
    scan.close();
    UnregisterSnapshot(snapshot);
    return scan.newest_writer();
}

bool settle_in_place(Relation heap, TransactionId newest_writer)
{
    if (!TransactionIdIsValid(newest_writer))
        return true;
    if (!TransactionIdPrecedes(newest_writer, GetOldestNonRemovableTransactionId(heap)))
        return false;
    cancel_older_standby_snapshots(heap, newest_writer);
    return true;
}

void copy_frozen(Relation from, Relation to, bool keep_indexes_valid)
{
    progress::phase(progress::Phase::writing);
    Snapshot snapshot = register_latest_snapshot();
    HeapScan scan(from, snapshot, HeapScan::Offsets::as_indexed);
    auto *batch = make<TupleBatch>(RelationGetDescr(from));
    scan.spare_the_cache();
    HeapWriter writer(to);
    for (BlockNumber block = 0; block < scan.blocks(); block++) {
        scan.clear(*batch);
        Page original = scan.add_page(block, *batch);
        writer.add_page(batch->from(0), keep_indexes_valid ? original : nullptr);
        progress::advance(block, scan.blocks());
    }
    scan.close();
    UnregisterSnapshot(snapshot);
    writer.finish();
}

void copy_rows(Relation from, HeapWriter &to)
{
    progress::phase(progress::Phase::writing);
    RowLayout layout(RelationGetDescr(from), to.row_type());
    Snapshot snapshot = register_latest_snapshot();
    MemoryContext scratch = new_context("restock copy");
    scan_heap(from, snapshot, [&](TupleBatch &batch) {
        in_context(scratch, [&] {
            for (int row = 0; row < batch.size(); row++) {
                if (layout.is_same() && to.can_copy(batch[row])) {
                    to.add(batch[row]);
                    continue;
                }
                batch.deform_row(row, layout.input_values(), layout.input_nulls());
                layout.convert();
                to.add(layout.values(), layout.nulls());
            }
        });
        MemoryContextReset(scratch);
        return true;
    });
    MemoryContextDelete(scratch);
    UnregisterSnapshot(snapshot);
}

uint64 count_rows(Relation heap)
{
    constexpr BlockNumber few_blocks = 1024;
    const BlockNumber blocks = RelationGetNumberOfBlocks(heap);
    const FormData_pg_class &known = *heap->rd_rel;
    BlockNumber all_visible = 0;
    visibilitymap_count(heap, &all_visible, nullptr);
    if (known.reltuples >= 0 && known.relpages > 0 &&
        (blocks > few_blocks || all_visible == blocks))
        return std::llround(static_cast<double>(known.reltuples) / known.relpages * blocks);

    uint64 rows = 0;
    Snapshot snapshot = register_latest_snapshot();
    scan_heap(heap, snapshot, [&](TupleBatch &batch) {
        rows += batch.size();
        return true;
    });
    UnregisterSnapshot(snapshot);
    return rows;
}

} // namespace restock
