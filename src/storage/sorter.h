// Sorts fixed-size entries within a memory limit, spilling sorted runs to a temporary file.
#pragma once

#include "pg/memory.h"

#include "core/radix_sort.h"

extern "C" {
#include "storage/buffile.h"
}

namespace restock {

// The second array of a radix sort. Sorters that fill at the same time share one.
class SortScratch {
public:
    uint32 *at_least(size_t words);
    void release();

private:
    MemoryContext context_ = CurrentMemoryContext;
    uint32 *words_ = nullptr;
    size_t size_ = 0;
};

class Sorter {
public:
    // Holds up to `memory` bytes of entries, and needs as much scratch.
    Sorter(core::EntryShape shape, size_t memory, SortScratch &scratch);

    // Room for up to a batch of entries, which the caller fills.
    uint32 *append(size_t count)
    {
        if (used_ + count * shape_.words > allocated_)
            make_room(count * shape_.words);
        return buffer_ + std::exchange(used_, used_ + count * shape_.words);
    }

    // The next entries in order; empty at the end. They last until this sorter or its scratch is
    // next used.
    std::span<const uint32> next();

    void close();

private:
    struct Run {
        core::RunCursor cursor;
        uint32 *window;
        uint64 next_word; // in the file
        uint64 end_word;
    };

    void make_room(size_t words);
    std::span<const uint32> sort_buffer();
    void spill();
    void start_merge();
    bool refill(Run &run);

    core::EntryShape shape_;
    size_t limit_; // like all sizes here, in words
    SortScratch *scratch_;
    MemoryContext context_ = CurrentMemoryContext;
    uint32 *buffer_;
    size_t allocated_;
    size_t used_ = 0;

    BufFile *file_ = nullptr;
    Vector<Run> runs_;
    Vector<core::RunCursor *> unfinished_;
    size_t window_ = 0;
};

// A 64-bit number in two words of an entry.
inline void put_wide(uint32 *words, uint64 value)
{
    words[0] = static_cast<uint32>(value >> 32);
    words[1] = static_cast<uint32>(value);
}

inline uint64 get_wide(const uint32 *words)
{
    return uint64{words[0]} << 32 | words[1];
}

} // namespace restock
