// A set of byte strings, numbered from 0 in the order of their arrival.
#pragma once

#include "pg/memory.h"

#include "core/hash.h"

namespace restock {

class ImageSet {
public:
    static constexpr uint32 absent = UINT32_MAX;

    // An image with its hash, so that a batch can prefetch before it probes.
    struct Key {
        std::string_view image;
        uint32 hash;
    };

    explicit ImageSet(size_t memory_limit);

    Key prefetch(std::string_view image) const
    {
        const uint32 hash = core::hash_bytes(image);
        __builtin_prefetch(&slots_[hash & mask_]);
        return {image, hash};
    }

    // Once the slot has arrived, the same for the bytes that it points at.
    void prefetch_record(const Key &key) const
    {
        __builtin_prefetch(records_.data() + slots_[key.hash & mask_].record);
    }

    uint32 find(const Key &key) const
    {
        const Slot &slot = slots_[locate(key)];
        return slot.record == 0 ? absent : records_[slot.record];
    }

    // The image's number, new or old; absent if it is new and the memory limit is reached.
    uint32 insert(const Key &key);

    uint32 size() const { return size_; }

    // Passes each image to visit, in order.
    template <typename Visit>
    void for_each(Visit &&visit) const
    {
        for (size_t record = 1; record < records_.size(); record += words_for(records_[record + 1]))
            visit(image_at(record));
    }

private:
    // A record is the image's number, its length, and its bytes. No record starts at word 0.
    struct Slot {
        uint32 hash;
        uint32 record;
    };

    static size_t words_for(size_t length) { return 2 + (length + 3) / 4; }

    std::string_view image_at(size_t record) const
    {
        return {reinterpret_cast<const char *>(&records_[record + 2]), records_[record + 1]};
    }

    // Most images are a Datum, for which a call to memcmp() would cost more than the look-up.
    static bool same_bytes(std::string_view a, std::string_view b)
    {
        if (a.size() == sizeof(Datum) && b.size() == sizeof(Datum))
            return memcmp(a.data(), b.data(), sizeof(Datum)) == 0;
        return a == b;
    }

    size_t locate(const Key &key) const
    {
        for (size_t i = key.hash & mask_;; i = (i + 1) & mask_) {
            const Slot &slot = slots_[i];
            if (slot.record == 0 ||
                (slot.hash == key.hash && same_bytes(image_at(slot.record), key.image)))
                return i;
        }
    }

    void grow();

    size_t memory_limit_;
    Slot *slots_;
    size_t mask_;
    Vector<uint32> records_;
    uint32 size_ = 0;
};

} // namespace restock
