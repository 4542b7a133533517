#include "storage/image_set.h"

namespace restock {
namespace {

constexpr size_t first_slots = 64;

} // namespace

ImageSet::ImageSet(size_t memory_limit)
    : memory_limit_(std::min<size_t>(memory_limit, UINT32_MAX)),
      slots_(allocate_zeroed<Slot>(first_slots)), mask_(first_slots - 1)
{
    records_.push_back(0);
}

void ImageSet::grow()
{
    const std::span<Slot> old(slots_, mask_ + 1);
    in_context(GetMemoryChunkContext(slots_),
               [&] { slots_ = allocate_zeroed<Slot>(2 * old.size()); });
    mask_ = 2 * old.size() - 1;
    for (const Slot &slot : old) {
        if (slot.record == 0)
            continue;
        size_t i = slot.hash & mask_;
        while (slots_[i].record != 0)
            i = (i + 1) & mask_;
        slots_[i] = slot;
    }
    pfree(old.data());
}

uint32 ImageSet::insert(const Key &key)
{
    Slot &slot = slots_[locate(key)];
    if (slot.record != 0)
        return records_[slot.record];

    const size_t record = records_.size();
    const size_t words = record + words_for(key.image.size());
    const bool crowded = size_ >= mask_ / 8 * 5;
    if (words * sizeof(uint32) + (mask_ + 1) * sizeof(Slot) * (crowded ? 3 : 1) > memory_limit_)
        return absent;

    records_.resize(words);
    records_[record] = size_;
    records_[record + 1] = static_cast<uint32>(key.image.size());
    memcpy(records_.data() + record + 2, key.image.data(), key.image.size());
    slot = {key.hash, static_cast<uint32>(record)};
    if (crowded)
        grow();
    return size_++;
}

} // namespace restock
