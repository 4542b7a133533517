#include "storage/amendment.h"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/visibilitymap.h"
#include "access/xloginsert.h"
}

namespace restock {

Amendment::Amendment(Oid table)
    : table_(table_open(table, NoLock)), result_(table_, table_->rd_rel->relowner),
      row_(result_.new_slot())
{
}

ItemPointerData Amendment::add(const Datum *values, const bool *nulls)
{
    const int columns = RelationGetNumberOfAttributes(table_);
    std::copy_n(values, columns, ExecClearTuple(row_)->tts_values);
    std::copy_n(nulls, columns, row_->tts_isnull);
    table_tuple_insert(table_, ExecStoreVirtualTuple(row_), GetCurrentCommandId(true),
                       HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL, nullptr);
    List *doubts = NIL;
    if (result_.info->ri_NumIndices > 0)
        run_as(table_->rd_rel->relowner, [&] {
            doubts = compat::insert_index_entries(result_.info, row_, result_.executor);
        });
    // No trigger would look at a deferrable key again.
    if (doubts != NIL)
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("duplicate key value violates a unique constraint of \"%s\"",
                       RelationGetRelationName(table_)));
    ResetPerTupleExprContext(result_.executor);
    return row_->tts_tid;
}

// A DELETE would leave the rows visible to older snapshots, beside their later versions.
void Amendment::remove_from_page(std::span<const ItemPointerData> rows)
{
    const BlockNumber block = ItemPointerGetBlockNumber(rows.data());
    const Buffer buffer = ReadBuffer(table_, block);
    Page page = BufferGetPage(buffer);
    for (const ItemPointerData &tid : rows) {
        ItemId item = PageGetItemId(page, ItemPointerGetOffsetNumber(&tid));
        HeapTupleData tuple{ItemIdGetLength(item), tid, table(),
                            reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item))};
        if (HeapTupleHasExternal(&tuple))
            heap_toast_delete(table_, &tuple, false);
    }

    Buffer map = InvalidBuffer;
    visibilitymap_pin(table_, block, &map);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    START_CRIT_SECTION();
    for (const ItemPointerData &tid : rows)
        ItemIdSetDead(PageGetItemId(page, ItemPointerGetOffsetNumber(&tid)));
    PageClearAllVisible(page);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(table_))
        log_newpage_buffer(buffer, true);
    // A crash between the two records leaves a file that nothing refers to.
    if (visibilitymap_clear(table_, block, map, VISIBILITYMAP_VALID_BITS) &&
        RelationNeedsWAL(table_)) {
        LockBuffer(map, BUFFER_LOCK_EXCLUSIVE);
        MarkBufferDirty(map);
        log_newpage_buffer(map, false);
        LockBuffer(map, BUFFER_LOCK_UNLOCK);
    }
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
    ReleaseBuffer(map);
}

void Amendment::remove(std::span<ItemPointerData> rows)
{
    const auto by_page = [](const ItemPointerData &a, const ItemPointerData &b) {
        return ItemPointerGetBlockNumber(&a) < ItemPointerGetBlockNumber(&b);
    };
    std::sort(rows.begin(), rows.end(), by_page);
    for (auto first = rows.begin(); first != rows.end();) {
        CHECK_FOR_INTERRUPTS();
        const auto end = std::upper_bound(first, rows.end(), *first, by_page);
        remove_from_page({first, end});
        first = end;
    }
}

void Amendment::close()
{
    result_.close();
    table_close(table_, NoLock);
}

} // namespace restock
