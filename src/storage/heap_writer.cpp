#include "storage/heap_writer.h"

#include "storage/statistics.h"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/visibilitymap.h"
}

namespace restock {

HeapWriter::HeapWriter(Relation heap)
    : heap_(heap), pages_(heap), toaster_(heap),
      spare_space_(RelationGetTargetPageFreeSpace(heap, HEAP_DEFAULT_FILLFACTOR)),
      xid_(GetCurrentTransactionId())
{
}

void HeapWriter::start_page()
{
    page_ = pages_.add_page();
    PageInit(page_, BLCKSZ, 0);
    PageSetAllVisible(page_);
}

HeapTupleHeader HeapWriter::put(OffsetNumber offset, size_t length)
{
    auto *header = reinterpret_cast<PageHeader>(page_);
    header->pd_upper -= MAXALIGN(length);
    header->pd_lower = SizeOfPageHeaderData + offset * sizeof(ItemIdData);
    ItemIdData item;
    ItemIdSetNormal(&item, header->pd_upper, length);
    *PageGetItemId(page_, offset) = item;
    rows_++;
    return reinterpret_cast<HeapTupleHeader>(page_ + header->pd_upper);
}

HeapTupleHeader HeapWriter::reserve(size_t length)
{
    const auto *header = reinterpret_cast<PageHeader>(page_);
    if (page_ == nullptr || PageGetMaxOffsetNumber(page_) == MaxHeapTuplesPerPage ||
        header->pd_lower + sizeof(ItemIdData) + MAXALIGN(length) + spare_space_ > header->pd_upper)
        start_page();
    return put(PageGetMaxOffsetNumber(page_) + 1, length);
}

void HeapWriter::freeze(HeapTupleHeader tuple, OffsetNumber offset) const
{
    tuple->t_infomask = (tuple->t_infomask & (HEAP_HASNULL | HEAP_HASVARWIDTH | HEAP_HASEXTERNAL)) |
                        HEAP_XMIN_FROZEN | HEAP_XMAX_INVALID;
    tuple->t_infomask2 &= HEAP_NATTS_MASK;
    tuple->t_choice.t_heap = {xid_, InvalidTransactionId, {FirstCommandId}};
    ItemPointerSet(&tuple->t_ctid, pages_.size() - 1, offset);
}

void HeapWriter::place(HeapTupleHeader tuple, size_t length)
{
    HeapTupleHeader placed = reserve(length);
    memcpy(placed, tuple, length);
    freeze(placed, PageGetMaxOffsetNumber(page_));
}

bool HeapWriter::can_copy(const TupleBatch::Tuple &tuple) const
{
    return HeapTupleHeaderGetNatts(tuple.header) == RelationGetNumberOfAttributes(heap_) &&
           !HeapTupleHeaderHasExternal(tuple.header) && tuple.length <= TOAST_TUPLE_THRESHOLD;
}

void HeapWriter::add(const Datum *values, const bool *nulls)
{
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(heap_), const_cast<Datum *>(values),
                                      const_cast<bool *>(nulls));
    HeapTuple stored = HeapTupleHasExternal(tuple) || tuple->t_len > TOAST_TUPLE_THRESHOLD
                           ? toaster_.shrink(tuple)
                           : tuple;
    if (MAXALIGN(stored->t_len) > MaxHeapTupleSize)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("row is too big: size %u, maximum size %zu", stored->t_len, MaxHeapTupleSize));
    place(stored->t_data, stored->t_len);
    if (stored != tuple)
        heap_freetuple(stored);
    heap_freetuple(tuple);
}

void HeapWriter::add_page(std::span<const TupleBatch::Tuple> tuples, const char *indexed_original)
{
    start_page();
    for (const TupleBatch::Tuple &tuple : tuples) {
        HeapTupleHeader placed = put(tuple.offset, tuple.length);
        memcpy(placed, tuple.header, tuple.length);
        freeze(placed, tuple.offset);
        if (HeapTupleHeaderHasExternal(placed))
            toaster_.copy_values_of(placed, tuple.length);
    }

    Page original = const_cast<Page>(indexed_original);
    const OffsetNumber items = PageGetMaxOffsetNumber(original != nullptr ? original : page_);
    reinterpret_cast<PageHeader>(page_)->pd_lower =
        SizeOfPageHeaderData + items * sizeof(ItemIdData);
    for (OffsetNumber offset = FirstOffsetNumber; offset <= items; offset++) {
        ItemId item = PageGetItemId(page_, offset);
        if (ItemIdIsUsed(item))
            continue;
        if (original != nullptr && ItemIdIsUsed(PageGetItemId(original, offset))) {
            ItemIdSetDead(item);
            PageClearAllVisible(page_);
        } else {
            PageSetHasFreeLinePointers(page_);
        }
    }
    if (!PageIsAllVisible(page_))
        pages_with_stubs_.push_back(pages_.size() - 1);
}

HeapTupleHeader HeapWriter::tuple_at(OffsetNumber offset) const
{
    return reinterpret_cast<HeapTupleHeader>(PageGetItem(page_, PageGetItemId(page_, offset)));
}

void HeapWriter::write_visibility_map()
{
    constexpr BlockNumber blocks_per_byte = BITS_PER_BYTE / BITS_PER_HEAPBLOCK;
    constexpr BlockNumber blocks_per_page =
        (BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * blocks_per_byte;

    PageWriter map(heap_, VISIBILITYMAP_FORKNUM, PageWriter::Layout::opaque);
    const BlockNumber *stub = pages_with_stubs_.begin();
    uint8 *bits = nullptr;
    for (BlockNumber block = 0; block < pages_.size(); block++) {
        const BlockNumber slot = block % blocks_per_page;
        if (slot == 0) {
            Page page = map.add_page();
            PageInit(page, BLCKSZ, 0);
            bits = reinterpret_cast<uint8 *>(PageGetContents(page));
        }
        if (stub != pages_with_stubs_.end() && *stub == block)
            stub++;
        else
            bits[slot / blocks_per_byte] |= VISIBILITYMAP_VALID_BITS
                                            << (slot % blocks_per_byte * BITS_PER_HEAPBLOCK);
    }
    map.finish();
}

void HeapWriter::finish()
{
    toaster_.finish();
    pages_.finish();
    if (pages_.size() > 0)
        write_visibility_map();
    record_size(heap_, static_cast<double>(rows_),
                pages_.size() - static_cast<BlockNumber>(pages_with_stubs_.size()));
}

} // namespace restock
