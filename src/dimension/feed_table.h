// Feed rows in memory, by key.
#pragma once

#include "dimension/feed.h"

namespace restock::dimension {

class FeedTable {
public:
    FeedTable(const Feed &feed, size_t memory_limit);

    // Makes room for about so many rows, as far as the limit is sure to allow.
    void expect(uint64 rows);

    // Copies the row in and returns nullptr, or else returns the one that has its key.
    FeedRow *add(const FeedRow &row);

    size_t size() const { return size_; }
    bool is_full() const;

    void prefetch(uint64 hash) const { __builtin_prefetch(&slots_[home_of(tag_of(hash))]); }

    // The first row that may have this hash, and that wanted(row) accepts.
    template <typename Wanted>
    FeedRow *find(uint64 hash, Wanted &&wanted) const
    {
        const Slot &slot = locate(tag_of(hash), wanted);
        return slot.word != 0 ? row_at(slot.word) : nullptr;
    }

    // In the order of their arrival.
    template <typename Visit>
    void for_each(Visit &&visit) const
    {
        for (size_t word = 1; word < used_; word += row_at(word)->size() / sizeof(uint64)) {
            CHECK_FOR_INTERRUPTS();
            visit(*row_at(word));
        }
    }

    // Passes each row to leaves(row), and keeps it unless that returns true.
    template <typename Leaves>
    void remove_if(Leaves &&leaves)
    {
        const size_t end = used_;
        forget_rows();
        for (size_t word = 1; word < end;) {
            CHECK_FOR_INTERRUPTS();
            const FeedRow &row = *row_at(word);
            word += row.size() / sizeof(uint64);
            if (!leaves(row))
                put(row, free_slot(tag_of(row.hash)));
        }
    }

    // Keeps the memory of the rows, for the next.
    void clear();

private:
    // No row starts at word 0.
    struct Slot {
        uint32 tag;
        uint32 word;
    };

    // The top bits, which leaves the others for choosing a spill file.
    static uint32 tag_of(uint64 hash) { return hash >> (FeedRow::hash_bits - 32); }

    // Slots are in the order of their tags, so that growing reads and writes them in order.
    size_t home_of(uint32 tag) const { return uint64{tag} * slots_.size() >> 32; }

    FeedRow *row_at(size_t word) const { return reinterpret_cast<FeedRow *>(words_ + word); }

    template <typename Wanted>
    Slot &locate(uint32 tag, Wanted &&wanted) const
    {
        for (size_t i = home_of(tag);; i = (i + 1) & (slots_.size() - 1)) {
            Slot &slot = slots_[i];
            if (slot.word == 0 || (slot.tag == tag && wanted(*row_at(slot.word))))
                return slot;
        }
    }

    Slot &free_slot(uint32 tag) const
    {
        return locate(tag, [](const FeedRow & /*row*/) { return false; });
    }

    void put(const FeedRow &row, Slot &slot);
    void forget_rows();
    bool needs_more_slots(size_t rows) const { return rows >= slots_.size() / 8 * 5; }
    void grow_slots(size_t count);
    void grow_words(size_t needed);

    const Feed *feed_;
    size_t memory_limit_;
    MemoryContext memory_ = new_context("restock feed");
    std::span<Slot> slots_;
    uint64 *words_;
    size_t capacity_;
    size_t used_ = 0;
    size_t size_ = 0;
};

} // namespace restock::dimension
