// Reads a heap's visible tuples in batches, where they lie in the buffers.
#pragma once

#include "storage/batch.h"

namespace restock {

// A tuple's place as one number. Numbers ascend in physical order and are nearly dense.
inline constexpr uint64 places_per_page = MaxHeapTuplesPerPage;

inline uint64 place_of(const TupleBatch::Tuple &tuple)
{
    return tuple.block * places_per_page + (tuple.offset - FirstOffsetNumber);
}

inline uint64 place_at(const ItemPointerData &tid)
{
    return place_of(
        {nullptr, 0, ItemPointerGetBlockNumber(&tid), ItemPointerGetOffsetNumber(&tid)});
}

inline ItemPointerData tid_at(uint64 place)
{
    ItemPointerData tid;
    ItemPointerSet(&tid, place / places_per_page, place % places_per_page + FirstOffsetNumber);
    return tid;
}

struct PlaceRange {
    uint64 first;
    uint64 end;
};

// Either may be invalid.
inline TransactionId newer_of(TransactionId a, TransactionId b)
{
    return TransactionIdIsNormal(b) && (!TransactionIdIsValid(a) || TransactionIdFollows(b, a)) ? b
                                                                                                : a;
}

class HeapScan {
public:
    // An index points at the root of a tuple's HOT chain, not always at the tuple.
    enum class Offsets { own, as_indexed };

    HeapScan(Relation heap, Snapshot snapshot, Offsets offsets = Offsets::own);

    // For pages that nobody will want again soon: reads them through a small ring of buffers, as
    // the server does only for tables that are large beside the cache.
    void spare_the_cache();

    BlockNumber blocks() const { return blocks_; }
    BlockNumber blocks_read() const { return next_block_; }

    // Refills the batch from the next pages; false at the end. Its tuples last until clear().
    bool next(TupleBatch &batch);

    // For reading chosen pages: add_page() until full(), then clear().
    Page add_page(BlockNumber block, TupleBatch &batch);
    bool full(const TupleBatch &batch) const;
    void clear(TupleBatch &batch);

    // The newest transaction that inserted or deleted a tuple on the pages read, unless they were
    // all-visible. Snapshots that see it as finished all see the same rows there.
    TransactionId newest_writer() const { return newest_writer_; }

    // Of the pages read: the row versions that the snapshot does not see, and the stubs of others.
    uint64 hidden_rows() const { return hidden_rows_; }

    void close();

private:
    bool is_visible(HeapTupleData &tuple, Buffer buffer);
    void unpin();

    Relation heap_;
    Snapshot snapshot_;
    Offsets offsets_;
    BufferAccessStrategy strategy_ = nullptr;
    BlockNumber blocks_;
    BlockNumber next_block_ = 0;
    std::array<Buffer, 16> pinned_{};
    size_t pinned_count_ = 0;
    bool serializable_;
    TransactionId newest_writer_ = InvalidTransactionId;
    uint64 hidden_rows_ = 0;

    // The inserter of the last undeleted tuple found visible. A load's tuples share theirs.
    uint64 visible_inserter_ = UINT64_MAX;
};

// A snapshot that sees all that has committed and all that this transaction has done, at any
// isolation level. Under a lock that stops writers, it is the table's true content. In parallel
// mode, it is the one that the leader made active.
Snapshot register_latest_snapshot();

// Passes each batch of the heap's rows to visit(TupleBatch &), until that returns false.
template <typename Visit>
void scan_heap(Relation heap, Snapshot snapshot, Visit &&visit)
{
    HeapScan scan(heap, snapshot);
    auto *batch = make<TupleBatch>(RelationGetDescr(heap));
    while (scan.next(*batch) && visit(*batch))
        continue;
    scan.close();
}

} // namespace restock
