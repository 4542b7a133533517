#include "dimension/feed_table.h"

#include "pg/huge_pages.h"

namespace restock::dimension {
namespace {

constexpr size_t first_slots = 1024;
constexpr size_t first_words = 4096;

// Half of what a slot can point into, since a batch may go past the limit.
constexpr size_t most_memory = UINT32_MAX * sizeof(uint64) / 2;

} // namespace

FeedTable::FeedTable(const Feed &feed, size_t memory_limit)
    : feed_(&feed), memory_limit_(std::min(memory_limit, most_memory)),
      words_(static_cast<uint64 *>(MemoryContextAllocHuge(memory_, first_words * sizeof(uint64)))),
      capacity_(first_words)
{
    clear();
}

void FeedTable::forget_rows()
{
    memset(slots_.data(), 0, slots_.size_bytes());
    used_ = 1;
    size_ = 0;
}

void FeedTable::clear()
{
    if (!slots_.empty())
        pfree(slots_.data());
    in_context(memory_, [&] { slots_ = {allocate<Slot>(first_slots), first_slots}; });
    forget_rows();
}

// The slots may be about to double, and the old ones are then still there.
bool FeedTable::is_full() const
{
    const size_t slot_copies = needs_more_slots(size_ + batch_capacity) ? 3 : 1;
    return size_ > 1 && used_ * sizeof(uint64) + slot_copies * slots_.size_bytes() > memory_limit_;
}

void FeedTable::expect(uint64 rows)
{
    const size_t count =
        std::min(std::bit_ceil(rows / 5 * 8), std::bit_floor(memory_limit_ / 8 / sizeof(Slot)));
    if (count > slots_.size())
        grow_slots(count);
}

void FeedTable::grow_slots(size_t count)
{
    const std::span<Slot> old = slots_;
    in_context(memory_, [&] { slots_ = {allocate<Slot>(count), count}; });
    prefer_huge_pages(slots_.data(), slots_.size_bytes());
    memset(slots_.data(), 0, slots_.size_bytes());
    for (const Slot &slot : old)
        if (slot.word != 0)
            free_slot(slot.tag) = slot;
    pfree(old.data());
}

void FeedTable::grow_words(size_t needed)
{
    if (needed > UINT32_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("too many keys of the source have the same hash"));
    const size_t limit = memory_limit_ / sizeof(uint64);
    capacity_ = std::max(needed + needed / 16, std::min(2 * capacity_, limit));
    words_ = static_cast<uint64 *>(repalloc_huge(words_, capacity_ * sizeof(uint64)));
    prefer_huge_pages(words_, capacity_ * sizeof(uint64));
}

FeedRow *FeedTable::add(const FeedRow &row)
{
    if (needs_more_slots(size_))
        grow_slots(2 * slots_.size());
    Slot &slot = locate(tag_of(row.hash), [&](const FeedRow &other) {
        return feed_->has_key(other, feed_->key_of(row));
    });
    if (slot.word != 0)
        return row_at(slot.word);

    put(row, slot);
    return nullptr;
}

// The row may be one of this table's that is moving down.
void FeedTable::put(const FeedRow &row, Slot &slot)
{
    const size_t end = used_ + row.size() / sizeof(uint64);
    if (end > capacity_)
        grow_words(end);
    slot = {tag_of(row.hash), static_cast<uint32>(used_)};
    memmove(words_ + used_, &row, row.size());
    used_ = end;
    size_++;
}

} // namespace restock::dimension
