// Sorting and merging of fixed-size entries made of 32-bit words, most significant first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace restock::core {

inline constexpr size_t max_entry_words = 10;

// The last words are a position, by which the entries are in order already.
struct EntryShape {
    size_t words;
    size_t key_words;
};

// Sorts count entries by all their words. Both arrays are overwritten; returns the one that holds
// the result.
uint32_t *sort_entries(EntryShape shape, uint32_t *entries, uint32_t *scratch, size_t count);

// The unread part of a sorted run.
struct RunCursor {
    const uint32_t *next;
    const uint32_t *end;
};

// Moves entries from the runs, none of them empty, to output in order, until output is full or a
// run is used up. Returns the number of words written.
size_t merge_entries(size_t words, std::span<RunCursor *> runs, std::span<uint32_t> output);

} // namespace restock::core
