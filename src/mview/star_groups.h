// Totals by group, within a memory limit. The first groups to appear are summed in a hash table
// that fits the processor's cache. The rows of all others are sorted, on disk if need be.
#pragma once

#include "mview/star_measure.h"
#include "storage/image_set.h"
#include "storage/sorter.h"

namespace restock {

class StarGroups {
public:
    // An entry of the sort needs room for a header and a reading.
    static constexpr size_t max_codes = core::max_entry_words - 3;

    struct Group {
        const uint32 *codes;
        int64 rows;
        const Total *totals;
    };

    StarGroups(size_t codes, size_t measures, size_t memory);

    void add(std::span<const uint32 *const> codes, std::span<const Readings *const> measures,
             Rows rows);
    // Makes the group with no codes exist, also without a row.
    void add_empty_group();

    // After the last add(). A group lasts until the next call.
    bool next(Group &group);
    void close();

private:
    uint32 add_hashed_group(const ImageSet::Key &key);
    void add_to_sort(std::span<const uint32 *const> codes,
                     std::span<const Readings *const> measures, Rows rows);
    bool next_sorted(Group &group);

    size_t codes_;
    size_t measures_;

    size_t hashed_limit_;
    ImageSet hashed_;
    Vector<uint32> hashed_codes_;
    Vector<int64> hashed_rows_;
    Vector<Total> hashed_totals_;
    size_t hashed_returned_ = 0;

    // An entry is the codes, a header and some readings; a row with more takes several entries.
    // The header has a byte for each reading's scale, and above those the entry's number in its
    // row.
    size_t readings_per_entry_;
    size_t entry_words_;
    SortScratch scratch_;
    Sorter sorter_;
    std::span<const uint32> sorted_;
    std::array<uint32, max_codes> sorted_codes_{};
    Total *sorted_totals_;
};

} // namespace restock
