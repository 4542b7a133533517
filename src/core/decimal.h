// Exact sums of numerics, as integers with a display scale.
#pragma once

#include "core/numeric.h"

namespace restock::core {

// Aligned like the memory that the server allocates.
using Int128 [[gnu::aligned(8)]] = __int128;

// The sum of values * 10^-scale. Like the server's sum, it has the largest scale of its terms.
struct DecimalSum {
    Int128 value = 0;
    int scale = 0;

    void add(int64_t term, int term_scale)
    {
        if (term_scale == scale)
            value += term;
        else
            add_rescaled(term, term_scale);
    }

    // Whether so many terms, whose scales differ by at most `spread`, cannot overflow.
    static bool can_hold(uint64_t terms, int spread) noexcept;

private:
    void add_rescaled(int64_t term, int term_scale) noexcept;
};

inline constexpr size_t max_numeric_bytes = 24;

// Writes value * 10^-scale as the server stores it, after the varlena header, and returns the
// size. The scale is at most NumericView::max_scale.
size_t write_numeric(Int128 value, int scale, char *out) noexcept;

} // namespace restock::core
