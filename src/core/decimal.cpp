#include "core/decimal.h"

#include <array>
#include <cmath>

namespace restock::core {
namespace {

constexpr unsigned digit_base = 10000;

// Least significant first. Returns their number.
template <typename Unsigned>
int split_into_digits(Unsigned magnitude, int scale, uint16_t *digits)
{
    int count = 0;
    if (const unsigned unit = powers_of_ten[scale % 4]; unit > 1) {
        digits[count++] = static_cast<uint16_t>(magnitude % unit * powers_of_ten[4 - scale % 4]);
        magnitude /= unit;
    }
    for (; magnitude != 0; magnitude /= digit_base)
        digits[count++] = static_cast<uint16_t>(magnitude % digit_base);
    return count;
}

} // namespace

bool DecimalSum::can_hold(uint64_t terms, int spread) noexcept
{
    return static_cast<double>(terms) * std::pow(10.0, spread) < 1e19;
}

void DecimalSum::add_rescaled(int64_t term, int term_scale) noexcept
{
    Int128 scaled = term;
    for (; scale < term_scale; scale++)
        value *= 10;
    for (; term_scale < scale; term_scale++)
        scaled *= 10;
    value += scaled;
}

size_t write_numeric(Int128 value, int scale, char *out) noexcept
{
    const auto bits = static_cast<unsigned __int128>(value);
    const unsigned __int128 magnitude = value < 0 ? -bits : bits;
    std::array<uint16_t, max_numeric_bytes / 2 - 1> digits{};
    int count = 0;
    if (magnitude > UINT64_MAX)
        count = split_into_digits(magnitude, scale, digits.data());
    else if (magnitude > 0)
        count = split_into_digits(static_cast<uint64_t>(magnitude), scale, digits.data());

    const int weight = count == 0 ? 0 : count - 1 - (scale + 3) / 4;
    int last = 0;
    while (last < count && digits[last] == 0)
        last++;

    size_t size = 0;
    const auto put = [&](uint16_t word) {
        std::memcpy(out + size, &word, sizeof word);
        size += sizeof word;
    };
    put(0x8000 | (value < 0 ? 0x2000 : 0) | scale << 7 | (weight & 0x7F));
    while (count > last)
        put(digits[--count]);
    return size;
}

} // namespace restock::core
