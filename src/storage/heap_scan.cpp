#include "storage/heap_scan.h"

extern "C" {
#include "access/heapam.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace restock {
namespace {

void use_root_offsets(Page page, std::span<TupleBatch::Tuple> tuples)
{
    const auto heap_only = [](const auto &tuple) {
        return HeapTupleHeaderIsHeapOnly(tuple.header);
    };
    if (std::ranges::none_of(tuples, heap_only))
        return;
    std::array<OffsetNumber, MaxHeapTuplesPerPage> roots;
    heap_get_root_tuples(page, roots.data());
    for (TupleBatch::Tuple &tuple : tuples) {
        if (!heap_only(tuple))
            continue;
        if (!OffsetNumberIsValid(roots[tuple.offset - 1]))
            ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                    errmsg("heap-only tuple (%u,%u) has no root", tuple.block, tuple.offset));
        tuple.offset = roots[tuple.offset - 1];
    }
    std::sort(tuples.begin(), tuples.end(),
              [](const auto &a, const auto &b) { return a.offset < b.offset; });
}

// Without huge pages, a process takes a page fault wherever it first uses the shared buffers. Linux
// maps 64 kB at once for a read, but 4 kB for the write that fills a buffer. Buffers tend to be
// handed out in sequence, up or down, so look at the neighbours before they are filled.
void map_buffers_around(Buffer buffer)
{
    constexpr int reach = std::max(1, 64 * 1024 / BLCKSZ);
    for (const Buffer neighbour : {buffer - reach, buffer + reach})
        if (buffer > 0 && neighbour > 0 && neighbour <= NBuffers)
            (void)*static_cast<volatile const char *>(BufferGetBlock(neighbour));
}

} // namespace

Snapshot register_latest_snapshot()
{
    if (IsInParallelMode())
        return RegisterSnapshot(GetActiveSnapshot());
    CommandCounterIncrement();
    return RegisterSnapshot(GetLatestSnapshot());
}

HeapScan::HeapScan(Relation heap, Snapshot snapshot, Offsets offsets)
    : heap_(heap), snapshot_(snapshot), offsets_(offsets), blocks_(RelationGetNumberOfBlocks(heap)),
      serializable_(CheckForSerializableConflictOutNeeded(heap, snapshot))
{
    if (blocks_ > static_cast<BlockNumber>(NBuffers / 4))
        spare_the_cache();
    PredicateLockRelation(heap, snapshot);
    pgstat_count_heap_scan(heap);
}

void HeapScan::spare_the_cache()
{
    constexpr BlockNumber few_blocks = 64;
    if (strategy_ == nullptr && blocks_ > few_blocks && !RelationUsesLocalBuffers(heap_))
        strategy_ = GetAccessStrategy(BAS_BULKREAD);
}

bool HeapScan::next(TupleBatch &batch)
{
    do {
        clear(batch);
        while (next_block_ < blocks_ && !full(batch))
            add_page(next_block_++, batch);
    } while (batch.size() == 0 && next_block_ < blocks_);
    return batch.size() > 0;
}

bool HeapScan::full(const TupleBatch &batch) const
{
    return batch.size() >= batch_target || pinned_count_ == pinned_.size();
}

void HeapScan::clear(TupleBatch &batch)
{
    CHECK_FOR_INTERRUPTS();
    unpin();
    batch.clear();
}

// Kept out of line: the loop in add_page() seldom needs it.
pg_noinline bool HeapScan::is_visible(HeapTupleData &tuple, Buffer buffer)
{
    HeapTupleHeader header = tuple.t_data;
    const bool visible = HeapTupleSatisfiesVisibility(&tuple, snapshot_, buffer);
    if (serializable_)
        HeapCheckForSerializableConflictOut(visible, heap_, &tuple, buffer, snapshot_);
    newest_writer_ = newer_of(newest_writer_, HeapTupleHeaderGetXmin(header));
    if ((header->t_infomask & HEAP_XMAX_INVALID) == 0 &&
        !HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask))
        newest_writer_ = newer_of(newest_writer_, HeapTupleHeaderGetUpdateXid(header));
    hidden_rows_ += visible ? 0 : 1;
    return visible;
}

Page HeapScan::add_page(BlockNumber block, TupleBatch &batch)
{
    const Buffer buffer = ReadBufferExtended(heap_, MAIN_FORKNUM, block, RBM_NORMAL, strategy_);
    pinned_[pinned_count_++] = buffer;
    if (strategy_ == nullptr)
        map_buffers_around(buffer);
    // Visibility needs the content lock; after that the pin keeps the tuples in place.
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    TestForOldSnapshot(snapshot_, heap_, page);
    const bool all_visible = PageIsAllVisible(page) && !snapshot_->takenDuringRecovery;
    const int first = batch.size();

    // Tuples lie back to front, which the processor is slow to foresee.
    for (size_t at = BLCKSZ; at > reinterpret_cast<PageHeader>(page)->pd_upper; at -= 64)
        __builtin_prefetch(page + at - 64);

    TupleBatch::Tuple *next = batch.end();
    const OffsetNumber last = PageGetMaxOffsetNumber(page);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        const ItemIdData item = *PageGetItemId(page, offset);
        if (!ItemIdIsNormal(&item)) {
            hidden_rows_ += ItemIdIsDead(&item) ? 1 : 0;
            continue;
        }
        auto *header = reinterpret_cast<HeapTupleHeader>(page + ItemIdGetOffset(&item));
        if (!all_visible) {
            // Without a deleter, visibility follows from xmin and cmin, unless the tuple is frozen
            // or its cmin is a combo id. Skipping the test also spares setting hint bits.
            const uint64 inserter = uint64{HeapTupleHeaderGetRawXmin(header)} << 32 |
                                    HeapTupleHeaderGetRawCommandId(header);
            constexpr uint16 telling_bits =
                HEAP_XMAX_INVALID | HEAP_XMIN_INVALID | HEAP_COMBOCID | HEAP_MOVED;
            const bool plain = (header->t_infomask & telling_bits) == HEAP_XMAX_INVALID;
            if (!plain || inserter != visible_inserter_) {
                HeapTupleData tuple{ItemIdGetLength(&item), {}, RelationGetRelid(heap_), header};
                ItemPointerSet(&tuple.t_self, block, offset);
                if (!is_visible(tuple, buffer))
                    continue;
                if (plain)
                    visible_inserter_ = inserter;
            }
        }
        *next++ = {header, ItemIdGetLength(&item), block, offset};
    }
    batch.grow(static_cast<int>(next - batch.end()));
    if (offsets_ == Offsets::as_indexed)
        use_root_offsets(page, batch.from(first));
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

    compat::count_rows_read(heap_, batch.size() - first);
    return page;
}

void HeapScan::unpin()
{
    while (pinned_count_ > 0)
        ReleaseBuffer(pinned_[--pinned_count_]);
}

void HeapScan::close()
{
    unpin();
    FreeAccessStrategy(strategy_);
}

} // namespace restock
