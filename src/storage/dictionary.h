// Numbers the distinct values of a column in their order, so that a type's own
// comparison runs on those only, and rows sort as integers.
#pragma once

#include "storage/batch.h"
#include "storage/image_set.h"

extern "C" {
#include "utils/sortsupport.h"
}

namespace restock {

class Dictionary {
public:
    Dictionary(const FormData_pg_attribute &column, size_t memory_limit);

    // False if the values are too many or too long.
    bool add(const Column &column, int rows);

    // For the caller to prepare, and give to rank().
    static SortSupportData order_under(Oid collation);

    // Orders the values, ascending. False if two of them are equal but not identical (1.0, 1.00).
    bool rank(SortSupportData &order);

    // Writes each non-null row's rank at intervals of stride.
    void encode(const Column &column, int rows, uint32 *ranks, size_t stride);

    Datum value(uint32 rank) const { return ordered_[rank].value; }
    size_t longest() const { return longest_; }

private:
    struct Entry {
        Datum abbreviation;
        Datum value;
        uint32 number;
    };

    void prefetch(const Column &column, int rows);
    Datum to_datum(std::string_view image) const;
    void sort_by_abbreviations();

    FormData_pg_attribute column_;
    ImageSet images_;
    std::array<ImageSet::Key, batch_capacity> keys_;
    size_t longest_ = 0;
    Vector<Entry> ordered_;
    uint32 *ranks_ = nullptr;
};

} // namespace restock
