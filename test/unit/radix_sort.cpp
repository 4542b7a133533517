#include "core/radix_sort.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace restock::core {
namespace {

using Words = std::vector<uint32_t>;

// Each key word has its own range, so that every number of passes occurs; the position ascends.
Words random_entries(EntryShape shape, size_t count, uint64_t seed)
{
    std::mt19937_64 random(seed);
    Words entries(count * shape.words);
    for (size_t word = 0; word < shape.words; word++) {
        const uint64_t range = uint64_t{1} << (random() % 33);
        const auto low = static_cast<uint32_t>(random());
        for (size_t i = 0; i < count; i++)
            entries[i * shape.words + word] =
                static_cast<uint32_t>(word < shape.key_words ? low + random() % range : i);
    }
    return entries;
}

Words sorted_by_comparison(const Words &entries, size_t words)
{
    std::vector<Words> split;
    for (size_t i = 0; i < entries.size(); i += words)
        split.emplace_back(&entries[i], &entries[i] + words);
    std::sort(split.begin(), split.end());
    Words joined;
    for (const Words &entry : split)
        joined.insert(joined.end(), entry.begin(), entry.end());
    return joined;
}

RC_GTEST_PROP(RadixSort, AgreesWithComparisonSort, (uint64_t seed))
{
    const size_t words = *rc::gen::inRange<size_t>(2, max_entry_words + 1);
    const EntryShape shape{words, *rc::gen::inRange<size_t>(1, words + 1)};
    const size_t count = *rc::gen::inRange<size_t>(0, 5000);
    Words entries = random_entries(shape, count, seed);
    const Words wanted = sorted_by_comparison(entries, words);

    Words scratch(entries.size());
    const uint32_t *sorted = sort_entries(shape, entries.data(), scratch.data(), count);
    RC_ASSERT(Words(sorted, sorted + wanted.size()) == wanted);
}

RC_GTEST_PROP(RadixSort, MergesRuns, (uint64_t seed))
{
    const size_t words = *rc::gen::inRange<size_t>(2, max_entry_words + 1);
    std::vector<Words> runs(*rc::gen::inRange<size_t>(1, 9));
    std::vector<RunCursor> cursors;
    Words all;
    for (Words &run : runs) {
        run = sorted_by_comparison(random_entries({words, words}, *rc::gen::inRange<size_t>(1, 300),
                                                  seed + all.size() % 2),
                                   words);
        cursors.push_back({run.data(), run.data() + run.size()});
        all.insert(all.end(), run.begin(), run.end());
    }

    Words merged;
    Words window(words * *rc::gen::inRange<size_t>(1, 100));
    while (merged.size() < all.size()) {
        std::vector<RunCursor *> unfinished;
        for (RunCursor &cursor : cursors)
            if (cursor.next != cursor.end)
                unfinished.push_back(&cursor);
        merged.insert(merged.end(), window.data(),
                      window.data() + merge_entries(words, unfinished, window));
    }
    RC_ASSERT(merged == sorted_by_comparison(all, words));
}

} // namespace
} // namespace restock::core
