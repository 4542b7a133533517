#include "storage/dictionary.h"

#include "pg/types.h"

extern "C" {
#include "access/stratnum.h"
#include "utils/sortsupport.h"
}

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

bool Dictionary::rank(Relation index, int key)
{
    SortSupportData order{};
    order.ssup_cxt = CurrentMemoryContext;
    order.ssup_collation = index->rd_indcollation[key];
    order.ssup_attno = static_cast<AttrNumber>(key + 1);
    order.abbreviate = true;
    PrepareSortSupportFromIndexRel(index, BTLessStrategyNumber, &order);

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
    qsort_interruptible(ordered_.data(), ordered_.size(), sizeof(Entry), compare, &order);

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
