// The arguments of aggregates as 64-bit integers, and the aggregates' results from their totals.
#pragma once

#include "mview/star_query.h"

#include "core/decimal.h"

namespace restock {

// A batch of one measure: each value is values[row] * 10^-scales[row].
struct Readings {
    static constexpr uint8 null = UINT8_MAX; // as a scale

    std::array<int64, batch_capacity> values;
    std::array<uint8, batch_capacity> scales;
};

struct Total {
    core::DecimalSum sum;
    int64 count = 0;
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    void add(int64 value, uint8 scale)
    {
        if (scale == Readings::null)
            return;
        sum.add(value, scale);
        count++;
        least = std::min(least, value);
        greatest = std::max(greatest, value);
    }
};
static_assert(alignof(Total) <= MAXIMUM_ALIGNOF);

class MeasureReader {
public:
    MeasureReader(const StarQuery::Measure &measure, StarRow &row) : measure_(measure), row_(row) {}

    // False if the totals might not be exact: the server's arithmetic must then take over.
    bool read(const Column *const *columns, Rows rows);
    const Readings &readings() const { return readings_; }

private:
    bool store(int row, Datum value, bool is_null);

    const StarQuery::Measure &measure_;
    StarRow &row_;
    Readings readings_;
    uint64 count_ = 0;
    uint64 scales_seen_ = 0; // a bit for each
};

// Puts an aggregate's result in its place, where it lasts until the next or until the row is reset.
class AggregateResult {
public:
    AggregateResult(const StarQuery::Aggregate &aggregate, StarRow &row);

    void put(int64 rows, const Total *totals);

private:
    Datum value_of(core::Int128 value, int scale);

    StarQuery::Aggregate aggregate_;
    StarRow *row_;
    char *numeric_ = nullptr; // if that is the result's type
};

} // namespace restock
