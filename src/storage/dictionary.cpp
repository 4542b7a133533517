#include "storage/dictionary.h"

#include "pg/types.h"
#include "storage/sorter.h"

namespace restock {
namespace {

// Well below the size at which an index compresses a value.
constexpr size_t longest_value = 250;

} // namespace

// Ranking takes about twice as much memory as the set does.
Dictionary::Dictionary(const FormData_pg_attribute &column, size_t memory_limit)
    : column_(column), images_(memory_limit / 2)
{
}

void Dictionary::prefetch(const Column &column, int rows)
{
    for (int row = 0; row < rows; row++)
        keys_[row] = column.nulls[row] ? ImageSet::Key{}
                                       : images_.prefetch(value_image(column.values[row], column_));
    for (int row = 0; row < rows; row++)
        images_.prefetch_record(keys_[row]);
}

bool Dictionary::add(const Column &column, int rows)
{
    if (column_.attlen == -1)
        for (int row = 0; row < rows; row++)
            if (!column.nulls[row] && !is_plain_varlena(column.values[row]))
                return false;
    prefetch(column, rows);
    for (int row = 0; row < rows; row++) {
        if (column.nulls[row])
            continue;
        longest_ = std::max(longest_, keys_[row].image.size());
        if (longest_ > longest_value || images_.insert(keys_[row]) == ImageSet::absent)
            return false;
    }
    return true;
}

Datum Dictionary::to_datum(std::string_view image) const
{
    Datum value = 0;
    if (column_.attbyval) {
        memcpy(&value, image.data(), sizeof value);
        return value;
    }
    const size_t header = column_.attlen == -1 ? VARHDRSZ : 0;
    char *copy = allocate<char>(header + image.size());
    if (header > 0)
        SET_VARSIZE(copy, header + image.size());
    memcpy(copy + header, image.data(), image.size());
    return PointerGetDatum(copy);
}

SortSupportData Dictionary::order_under(Oid collation)
{
    SortSupportData order{};
    order.ssup_cxt = CurrentMemoryContext;
    order.ssup_collation = collation;
    order.abbreviate = true;
    return order;
}

// They compare as unsigned integers.
void Dictionary::sort_by_abbreviations()
{
    constexpr core::EntryShape shape{3, 2};
    const size_t count = ordered_.size();
    uint32 *keys = allocate<uint32>(2 * count * shape.words);
    for (const Entry &entry : ordered_) {
        put_wide(keys + entry.number * shape.words, entry.abbreviation);
        keys[entry.number * shape.words + shape.key_words] = entry.number;
    }
    const uint32 *key = core::sort_entries(shape, keys, keys + count * shape.words, count);
    Datum *values = allocate<Datum>(count);
    std::ranges::transform(ordered_, values, &Entry::value);
    for (Entry &entry : ordered_) {
        entry = {get_wide(key), values[key[shape.key_words]], key[shape.key_words]};
        key += shape.words;
    }
    pfree(values);
    pfree(keys);
}

bool Dictionary::rank(SortSupportData &order)
{
    ordered_.reserve(images_.size());
    images_.for_each([&](std::string_view image) {
        const Datum value = to_datum(image);
        ordered_.push_back({order.abbrev_converter ? order.abbrev_converter(value, &order) : value,
                            value, static_cast<uint32>(ordered_.size())});
    });

    const auto compare = [](const void *first, const void *second, void *argument) {
        const auto *a = static_cast<const Entry *>(first);
        const auto *b = static_cast<const Entry *>(second);
        auto *support = static_cast<SortSupport>(argument);
        const int result = support->comparator(a->abbreviation, b->abbreviation, support);
        return result != 0 || support->abbrev_converter == nullptr
                   ? result
                   : support->abbrev_full_comparator(a->value, b->value, support);
    };
    const bool by_radix = order.comparator == ssup_datum_unsigned_cmp;
    if (by_radix)
        sort_by_abbreviations();
    for (Entry *tie = ordered_.begin(); tie != ordered_.end();) {
        Entry *end = std::find_if(tie, ordered_.end(), [&](const Entry &entry) {
            return by_radix && entry.abbreviation != tie->abbreviation;
        });
        if (end - tie > 1)
            qsort_interruptible(tie, end - tie, sizeof(Entry), compare, &order);
        tie = end;
    }

    ranks_ = allocate<uint32>(ordered_.size());
    for (size_t i = 0; i < ordered_.size(); i++) {
        if (i > 0 && compare(&ordered_[i - 1], &ordered_[i], &order) == 0)
            return false;
        ranks_[ordered_[i].number] = static_cast<uint32>(i);
    }
    return true;
}

void Dictionary::encode(const Column &column, int rows, uint32 *ranks, size_t stride)
{
    prefetch(column, rows);
    for (int row = 0; row < rows; row++)
        ranks[row * stride] = column.nulls[row] ? 0 : ranks_[images_.find(keys_[row])];
}

} // namespace restock
