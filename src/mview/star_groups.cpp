#include "mview/star_groups.h"

namespace restock {
namespace {

constexpr size_t most_hashed_groups = 1 << 14;
constexpr size_t most_readings_per_entry = 2;
constexpr int entry_number_shift = 8 * most_readings_per_entry;

} // namespace

// A fifth of the memory is for the hash table, whose arrays may be twice their use.
StarGroups::StarGroups(size_t codes, size_t measures, size_t memory)
    : codes_(codes), measures_(measures),
      hashed_limit_(std::clamp<size_t>(memory / 10 / (32 + 8 * codes + sizeof(Total) * measures), 1,
                                       most_hashed_groups)),
      hashed_(SIZE_MAX),
      readings_per_entry_(
          std::min({measures, most_readings_per_entry, (core::max_entry_words - 1 - codes) / 2})),
      entry_words_(codes + 1 + 2 * readings_per_entry_),
      sorter_({entry_words_, codes}, memory / 5 * 2, scratch_),
      sorted_totals_(allocate<Total>(measures))
{
}

uint32 StarGroups::add_hashed_group(const ImageSet::Key &key)
{
    for (size_t i = 0; i < codes_; i++)
        hashed_codes_.push_back(reinterpret_cast<const uint32 *>(key.image.data())[i]);
    hashed_rows_.push_back(0);
    hashed_totals_.resize(hashed_totals_.size() + measures_);
    return hashed_.insert(key);
}

void StarGroups::add_empty_group()
{
    if (hashed_.size() == 0)
        add_hashed_group(hashed_.prefetch(""));
}

// The table only grows, and then stays as it is, so no group is both in it and in the sort.
void StarGroups::add(std::span<const uint32 *const> codes,
                     std::span<const Readings *const> measures, Rows rows)
{
    std::array<uint32, batch_capacity * max_codes> images;
    for (size_t i = 0; i < codes.size(); i++)
        for (const int row : rows)
            images[row * codes.size() + i] = codes[i][row];
    std::array<ImageSet::Key, batch_capacity> keys;
    for (const int row : rows)
        keys[row] = hashed_.prefetch({reinterpret_cast<const char *>(&images[row * codes.size()]),
                                      codes.size() * sizeof(uint32)});
    Selection others;
    for (const int row : rows) {
        uint32 group = hashed_.find(keys[row]);
        if (group == ImageSet::absent) {
            if (hashed_.size() == hashed_limit_) {
                others.add(row);
                continue;
            }
            group = add_hashed_group(keys[row]);
        }
        hashed_rows_[group]++;
        for (size_t i = 0; i < measures.size(); i++)
            hashed_totals_[group * measures.size() + i].add(measures[i]->values[row],
                                                            measures[i]->scales[row]);
    }
    if (!others.empty())
        add_to_sort(codes, measures, others.rows());
}

void StarGroups::add_to_sort(std::span<const uint32 *const> codes,
                             std::span<const Readings *const> measures, Rows rows)
{
    const size_t words = entry_words_;
    uint32 number = 0;
    do {
        uint32 *entries = sorter_.append(rows.size());
        for (size_t i = 0; i < codes.size(); i++)
            for (size_t n = 0; n < rows.size(); n++)
                entries[n * words + i] = codes[i][rows[n]];
        uint32 *headers = entries + codes.size();
        for (size_t n = 0; n < rows.size(); n++)
            headers[n * words] = number << entry_number_shift;
        for (size_t i = 0; i < readings_per_entry_; i++) {
            // The last entry repeats a reading, so that no word is left unset.
            const Readings &readings =
                *measures[std::min(number * readings_per_entry_ + i, measures.size() - 1)];
            for (size_t n = 0; n < rows.size(); n++) {
                headers[n * words] |= uint32{readings.scales[rows[n]]} << 8 * i;
                put_wide(&headers[n * words + 1 + 2 * i], readings.values[rows[n]]);
            }
        }
    } while (++number * readings_per_entry_ < measures.size());
}

bool StarGroups::next_sorted(Group &group)
{
    if (sorted_.empty())
        sorted_ = sorter_.next();
    if (sorted_.empty())
        return false;
    const size_t codes = codes_;
    for (size_t i = 0; i < codes; i++)
        sorted_codes_[i] = sorted_[i];
    std::fill_n(sorted_totals_, measures_, Total());
    int64 rows = 0;
    do {
        const uint32 *entry = sorted_.data();
        uint32 difference = 0;
        for (size_t i = 0; i < codes; i++)
            difference |= entry[i] ^ sorted_codes_[i];
        if (difference != 0)
            break;
        const uint32 header = entry[codes];
        const size_t first = (header >> entry_number_shift) * readings_per_entry_;
        rows += first == 0 ? 1 : 0;
        for (size_t i = 0; i < readings_per_entry_ && first + i < measures_; i++)
            sorted_totals_[first + i].add(static_cast<int64>(get_wide(&entry[codes + 1 + 2 * i])),
                                          static_cast<uint8>(header >> 8 * i));
        sorted_ = sorted_.subspan(entry_words_);
    } while (!sorted_.empty() || !(sorted_ = sorter_.next()).empty());
    group = {sorted_codes_.data(), rows, sorted_totals_};
    return true;
}

bool StarGroups::next(Group &group)
{
    if (hashed_returned_ == hashed_.size())
        return hashed_.size() == hashed_limit_ && codes_ > 0 && next_sorted(group);
    const size_t number = hashed_returned_++;
    group = {hashed_codes_.data() + number * codes_, hashed_rows_[number],
             hashed_totals_.data() + number * measures_};
    return true;
}

void StarGroups::close()
{
    sorter_.close();
    scratch_.release();
}

} // namespace restock
