// Where a star's rows come from.
#pragma once

#include "star.h"

namespace restock::bench {

struct Data {
    Schema (*schema)(Shape shape);
    // Also the function member(n), which gives the nth key of the shape's type.
    void (*create_dimensions)(const std::string &conninfo, Shape shape);
    // A query for the stage.
    std::string (*rows)(const Star &star);
};

// Generated, in every shape but one: five foreign keys, five B-trees, two checks, and one bad row
// in a hundred.
extern const Data sales;

// The flights out of New York in 2013, from $DATA/flights. One in six has a plane or an airport
// that is not on record.
extern const Data flights;
inline constexpr int64_t flight_count = 336'776;
bool has_flights();

} // namespace restock::bench
