// Leaves are written left to right, then each level above from the separators of the one below, so
// the file is written in order. See nbtree's README for the page format.
#include "storage/btree_writer.h"

#include "storage/page_writer.h"

extern "C" {
#include "access/nbtree.h"
}

namespace restock {
namespace {

// As in CREATE INDEX, so that a posting list fits in the space that the default fillfactor leaves.
constexpr size_t largest_posting = MAXALIGN_DOWN(BLCKSZ / 10) - sizeof(ItemIdData);

struct Child {
    IndexTuple low_key; // nullptr for the leftmost
    BlockNumber block;
};

// One level of the tree. A page keeps its first line pointer, and some space, for a high key.
class LevelWriter {
public:
    LevelWriter(PageWriter &pages, uint32 level, size_t high_key_space, size_t spare_space)
        : pages_(&pages), level_(level), high_key_space_(high_key_space), spare_space_(spare_space)
    {
        start_page(nullptr);
    }

    bool has_room(size_t size) const
    {
        const size_t free = header()->pd_upper - header()->pd_lower;
        return free >= size + sizeof(ItemIdData) + high_key_space_ &&
               (free >= spare_space_ + size / 2 || last_ <= P_FIRSTKEY);
    }

    // Zeroed space for the next tuple.
    IndexTuple add(size_t size)
    {
        header()->pd_lower += sizeof(ItemIdData);
        return place(++last_, size);
    }

    bool page_is_empty() const { return last_ == P_HIKEY; }

    IndexTuple last_tuple() const
    {
        return reinterpret_cast<IndexTuple>(PageGetItem(page_, PageGetItemId(page_, last_)));
    }

    // Ends the page with this high key, which becomes the next page's low key.
    void turn_page(IndexTuple high_key)
    {
        memcpy(place(P_HIKEY, IndexTupleSize(high_key)), high_key, IndexTupleSize(high_key));
        BTPageGetOpaque(page_)->btpo_next = pages_->size();
        start_page(high_key);
    }

    // The rightmost page has no high key.
    Vector<Child> finish()
    {
        memmove(PageGetItemId(page_, P_HIKEY), PageGetItemId(page_, P_FIRSTKEY),
                (last_ - P_HIKEY) * sizeof(ItemIdData));
        *PageGetItemId(page_, last_) = {};
        header()->pd_lower -= sizeof(ItemIdData);
        if (written_.size() == 1)
            BTPageGetOpaque(page_)->btpo_flags |= BTP_ROOT;
        return written_;
    }

private:
    PageHeader header() const { return reinterpret_cast<PageHeader>(page_); }

    IndexTuple place(OffsetNumber offset, size_t size)
    {
        header()->pd_upper -= MAXALIGN(size);
        ItemIdData item;
        ItemIdSetNormal(&item, header()->pd_upper, size);
        *PageGetItemId(page_, offset) = item;
        return reinterpret_cast<IndexTuple>(page_ + header()->pd_upper);
    }

    void start_page(IndexTuple low_key)
    {
        const BlockNumber previous = written_.empty() ? P_NONE : written_.back().block;
        written_.push_back({low_key, pages_->size()});
        page_ = pages_->add_page();
        _bt_pageinit(page_, BLCKSZ);
        *BTPageGetOpaque(page_) = {previous, P_NONE, level_,
                                   static_cast<uint16>(level_ == 0 ? BTP_LEAF : 0), 0};
        header()->pd_lower += sizeof(ItemIdData);
        last_ = P_HIKEY;
    }

    PageWriter *pages_;
    uint32 level_;
    size_t high_key_space_;
    size_t spare_space_;
    Page page_ = nullptr;
    OffsetNumber last_ = P_HIKEY;
    Vector<Child> written_;
};

// A separator may carry a heap TID after the key.
size_t high_key_space(const BtreeKeys &keys)
{
    return keys.largest_tuple() + MAXALIGN(sizeof(ItemPointerData));
}

class LeafWriter {
public:
    LeafWriter(Relation index, Relation model, const BtreeKeys &keys, PageWriter &pages,
               BTScanInsert scan_key)
        : index_(index), model_(model), keys_(&keys), key_words_(keys.shape().key_words),
          scan_key_(scan_key),
          level_(pages, 0, high_key_space(keys), BTGetTargetPageFreeSpace(index)),
          deduplicate_(scan_key->allequalimage && !index->rd_index->indisunique &&
                       BTGetDeduplicateItems(index))
    {
    }

    void add(std::span<const uint32> entries)
    {
        const size_t stride = key_words_ + 1;
        const uint32 *end = entries.data() + entries.size();
        for (const uint32 *entry = entries.data(); entry < end;) {
            if (tid_count_ > 0 && has_pending_key(entry)) {
                if (index_->rd_index->indisunique)
                    check_duplicate();
                if (tid_count_ == tid_limit_)
                    write_pending();
            } else {
                write_pending();
                start_key(entry);
            }
            // Locals, so that the compiler can keep this loop in registers.
            size_t count = tid_count_;
            const size_t limit = tid_limit_;
            do {
                tids_[count++] = BtreeKeys::tid(entry[key_words_]);
                entry += stride;
            } while (count < limit && entry < end && has_pending_key(entry));
            tid_count_ = count;
        }
    }

    Vector<Child> finish()
    {
        write_pending();
        return level_.finish();
    }

private:
    IndexTuple key_tuple() { return reinterpret_cast<IndexTuple>(key_tuple_.data()); }

    bool has_pending_key(const uint32 *entry) const
    {
        for (size_t i = 0; i < key_words_; i++)
            if (entry[i] != key_[i])
                return false;
        return true;
    }

    void start_key(const uint32 *entry)
    {
        for (size_t i = 0; i < key_words_; i++)
            key_[i] = entry[i];
        for (size_t i = 0; i < key_size_ / sizeof(uint64); i++)
            key_tuple_[i] = 0;
        key_size_ = keys_->form(entry, key_tuple());
        tid_limit_ = 1;
        if (deduplicate_ && key_size_ + 2 * sizeof(ItemPointerData) < largest_posting)
            tid_limit_ = (MAXALIGN_DOWN(largest_posting) - key_size_) / sizeof(ItemPointerData);
    }

    void check_duplicate() const
    {
        if (keys_->has_null(key_.data()) && !index_->rd_index->indnullsnotdistinct)
            return;
        std::array<Datum, INDEX_MAX_KEYS> values;
        std::array<bool, INDEX_MAX_KEYS> nulls;
        keys_->decode(key_.data(), values.data(), nulls.data());
        const char *key = BuildIndexValueDescription(model_, values.data(), nulls.data());
        Relation table = table_open(model_->rd_index->indrelid, NoLock);
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("duplicate key value violates unique constraint \"%s\"",
                       RelationGetRelationName(model_)),
                key != nullptr ? errdetail("Key %s is duplicated.", key) : 0,
                errtableconstraint(table, RelationGetRelationName(model_)));
    }

    void write_pending()
    {
        if (tid_count_ == 0)
            return;
        const size_t list_size = tid_count_ > 1 ? tid_count_ * sizeof(ItemPointerData) : 0;
        const size_t size = MAXALIGN(key_size_ + list_size);
        key_tuple()->t_tid = tids_[0];
        if (!level_.has_room(size)) {
            CHECK_FOR_INTERRUPTS();
            level_.turn_page(_bt_truncate(index_, level_.last_tuple(), key_tuple(), scan_key_));
        }
        IndexTuple tuple = level_.add(size);
        memcpy(tuple, key_tuple(), key_size_);
        if (tid_count_ > 1) {
            tuple->t_info = (tuple->t_info & ~INDEX_SIZE_MASK) | size;
            BTreeTupleSetPosting(tuple, static_cast<uint16>(tid_count_),
                                 static_cast<int>(key_size_));
            memcpy(BTreeTupleGetPosting(tuple), tids_.data(), list_size);
        }
        tid_count_ = 0;
    }

    Relation index_;
    Relation model_;
    const BtreeKeys *keys_;
    size_t key_words_;
    BTScanInsert scan_key_;
    LevelWriter level_;
    bool deduplicate_;

    // The key being collected, and its rows that are not written yet.
    std::array<uint32, core::max_entry_words> key_{};
    std::array<uint64, BLCKSZ / sizeof(uint64)> key_tuple_{};
    size_t key_size_ = 0;
    std::array<ItemPointerData, largest_posting / sizeof(ItemPointerData)> tids_{};
    size_t tid_count_ = 0;
    size_t tid_limit_ = 1;
};

Vector<Child> write_parents(const Vector<Child> &children, uint32 level, const BtreeKeys &keys,
                            PageWriter &pages)
{
    LevelWriter parents(pages, level, high_key_space(keys),
                        BLCKSZ * (100 - BTREE_NONLEAF_FILLFACTOR) / 100);
    for (const Child &child : children) {
        if (child.low_key != nullptr && !parents.has_room(IndexTupleSize(child.low_key)))
            parents.turn_page(child.low_key);
        IndexTuple link = nullptr;
        if (parents.page_is_empty()) {
            // A page's first key is minus infinity.
            link = parents.add(sizeof(IndexTupleData));
            link->t_info = sizeof(IndexTupleData);
            BTreeTupleSetNAtts(link, 0, false);
        } else {
            link = parents.add(IndexTupleSize(child.low_key));
            memcpy(link, child.low_key, IndexTupleSize(child.low_key));
        }
        BTreeTupleSetDownLink(link, child.block);
    }
    return parents.finish();
}

} // namespace

uint64 write_btree(Relation index, Relation model, const BtreeKeys &keys, Sorter &entries)
{
    // With no tuple, this does not read the metapage, which is not there yet.
    BTScanInsert scan_key = _bt_mkscankey(index, nullptr);
    scan_key->allequalimage = _bt_allequalimage(index, false);

    PageWriter pages(index);
    _bt_initmetapage(pages.add_page(), P_NONE, 0, scan_key->allequalimage);

    uint64 count = 0;
    std::span<const uint32> sorted = entries.next();
    if (!sorted.empty()) {
        auto *leaves = make<LeafWriter>(index, model, keys, pages, scan_key);
        for (; !sorted.empty(); sorted = entries.next()) {
            leaves->add(sorted);
            count += sorted.size() / keys.shape().words;
        }
        Vector<Child> children = leaves->finish();
        uint32 level = 0;
        while (children.size() > 1)
            children = write_parents(children, ++level, keys, pages);

        Page meta = allocate<char>(BLCKSZ);
        _bt_initmetapage(meta, children[0].block, level, scan_key->allequalimage);
        pages.rewrite(BTREE_METAPAGE, meta);
    }
    pages.finish();
    write_init_fork(index);
    return count;
}

} // namespace restock
