// The usual spellings of numbers, dates and uuids. These only ever accept: what they give up on,
// the server's input functions judge. They read up to eight bytes past the text.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace restock::core {

inline constexpr int max_integer_digits = 18;

inline constexpr auto wide_powers_of_ten = [] {
    std::array<uint64_t, max_integer_digits + 1> powers{1};
    for (size_t i = 1; i < powers.size(); i++)
        powers[i] = powers[i - 1] * 10;
    return powers;
}();

namespace detail {

constexpr uint64_t in_each_byte(uint8_t byte)
{
    return uint64_t{0x0101010101010101} * byte;
}

// The first byte is the lowest.
inline uint64_t load_word(const char *bytes)
{
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return std::endian::native == std::endian::little ? word : std::byteswap(word);
}

// For a word from whose bytes '0' has been taken.
inline bool has_only_digits(uint64_t word)
{
    return ((word | (word + in_each_byte(0x76))) & in_each_byte(0x80)) == 0;
}

// Byte n becomes the two-digit number that starts at byte n.
inline uint64_t digit_pairs(uint64_t digits)
{
    return digits * 10 + (digits >> 8);
}

// One to eight digits.
inline bool read_word(const char *text, size_t size, uint64_t &value)
{
    const uint64_t digits = (load_word(text) ^ in_each_byte('0')) << (64 - 8 * size);
    const uint64_t pairs = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    const uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    value = fours * (uint64_t{10000} << 32 | 1) >> 32;
    return has_only_digits(digits);
}

bool read_long_digits(std::string_view text, uint64_t &value);

} // namespace detail

// One to eight digits.
inline bool read_short_digits(std::string_view text, uint64_t &value)
{
    return text.size() - 1 < 8 && detail::read_word(text.data(), text.size(), value);
}

// One to eighteen digits.
inline bool read_digits(std::string_view text, uint64_t &value)
{
    if (text.size() - 1 < 8) [[likely]]
        return detail::read_word(text.data(), text.size(), value);
    uint64_t long_value = 0;
    const bool valid = detail::read_long_digits(text, long_value);
    value = long_value;
    return valid;
}

inline bool read_integer(std::string_view text, int64_t &value)
{
    uint64_t magnitude = 0;
    if (read_digits(text, magnitude)) [[likely]] {
        value = static_cast<int64_t>(magnitude);
        return true;
    }
    if (!text.starts_with('-') || !read_digits(text.substr(1), magnitude))
        return false;
    value = -static_cast<int64_t>(magnitude);
    return true;
}

// digits * 10^-scale
struct Decimal {
    uint64_t digits;
    int scale;
    bool negative;

    // As for numeric(precision, scale), with halves rounded away from zero. False if it overflows.
    bool fit(int precision, int wanted_scale);
};

// [-]digits[.digits]
inline bool read_decimal(std::string_view text, char mark, Decimal &value)
{
    value.negative = text.starts_with('-');
    text.remove_prefix(value.negative ? 1 : 0);
    const size_t whole = text.find(mark);
    if (whole == std::string_view::npos) {
        value.scale = 0;
        return read_digits(text, value.digits);
    }
    const size_t scale = text.size() - whole - 1;
    uint64_t fraction = 0;
    if (text.size() > max_integer_digits + 1 || !read_digits({text.data(), whole}, value.digits) ||
        !read_digits({text.data() + whole + 1, scale}, fraction))
        return false;
    value.digits = value.digits * wide_powers_of_ten[scale] + fraction;
    value.scale = static_cast<int>(scale);
    return true;
}

inline bool Decimal::fit(int precision, int wanted_scale)
{
    if (scale > wanted_scale) {
        const uint64_t unit = wide_powers_of_ten[scale - wanted_scale];
        digits = (digits + unit / 2) / unit;
    } else if (__builtin_mul_overflow(digits, wide_powers_of_ten[wanted_scale - scale], &digits)) {
        return false;
    }
    scale = wanted_scale;
    return digits < wide_powers_of_ten[std::min(precision, max_integer_digits)];
}

// An amount of money or the like, as most are: up to eight digits, the mark, and `scale` decimals,
// from one to four. The fraction is in ten-thousandths.
inline bool read_amount(std::string_view text, char mark, size_t scale, uint64_t &whole,
                        uint64_t &fraction)
{
    const size_t digits = text.size() - scale - 1;
    if (digits - 1 >= 8 || text[digits] != mark)
        return false;
    const uint64_t decimals =
        (detail::load_word(text.data() + digits + 1) ^ detail::in_each_byte('0')) &
        ((uint64_t{1} << 8 * scale) - 1);
    const uint64_t pairs = detail::digit_pairs(decimals);
    fraction = (pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF);
    return detail::has_only_digits(decimals) && detail::read_word(text.data(), digits, whole);
}

// As write_numeric() for such an amount. It writes ten bytes and returns how many count.
inline size_t write_amount(uint64_t whole, uint64_t fraction, size_t scale, char *out)
{
    const uint64_t high = static_cast<uint32_t>(whole) / 10000;
    uint64_t digits = high | (whole - high * 10000) << 16 | fraction << 32;
    const unsigned zeros = digits == 0 ? 1 : static_cast<unsigned>(std::countr_zero(digits)) / 16;
    digits >>= 16 * zeros;
    const auto header = static_cast<uint16_t>(0x8000 | scale << 7 | ((1 - zeros) & 0x7F));
    std::memcpy(out, &header, sizeof header);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        const auto digit = static_cast<uint16_t>(digits >> 16 * i);
        std::memcpy(out + sizeof header + i * sizeof digit, &digit, sizeof digit);
    }
    return sizeof header + (std::bit_width(digits) + 15) / 16 * sizeof(uint16_t);
}

inline constexpr size_t iso_date_length = 10;

// YYYY-MM-DD at the start of a text that is long enough, as days since 2000-01-01.
inline bool read_iso_date(const char *text, int32_t &days)
{
    constexpr uint64_t dashes = 0xFF0000FF00000000;
    const uint64_t head = detail::load_word(text) ^ 0x2D30302D30303030; // "0000-00-"
    const uint64_t pairs = detail::digit_pairs(head);
    const uint32_t year = (pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF);
    const uint32_t month = pairs >> 40 & 0xFF;
    const uint32_t tens = static_cast<unsigned char>(text[8]) - '0';
    const uint32_t units = static_cast<unsigned char>(text[9]) - '0';
    const uint32_t day = tens * 10 + units;
    if (!detail::has_only_digits(head) || (head & dashes) != 0 || tens > 3 || units > 9 ||
        month - 1 >= 12 || year == 0)
        return false;

    static constexpr std::array<uint8_t, 13> lengths{0,  31, 28, 31, 30, 31, 30,
                                                     31, 31, 30, 31, 30, 31};
    if (day - 1 >= lengths[month] &&
        !(month == 2 && day == 29 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)))
        return false;
    // Years that start in March end with their leap day.
    static constexpr std::array<uint16_t, 13> since_march{0,   306, 337, 0,   31,  61, 92,
                                                          122, 153, 184, 214, 245, 275};
    const uint32_t years = year - static_cast<uint32_t>(month <= 2);
    const uint32_t centuries = years / 100;
    days = static_cast<int32_t>(years * 1461 / 4 - centuries + centuries / 4 + since_march[month] +
                                day - 730426);
    return true;
}

struct IsoTimestamp {
    int64_t microseconds; // since 2000-01-01, ignoring the offset
    int decimals;
    std::optional<int32_t> utc_offset; // seconds east
};

// YYYY-MM-DD[ HH:MM:SS[.ffffff][Z|+HH[:MM]]], with a space or a T.
bool read_iso_timestamp(std::string_view text, IsoTimestamp &value);

// With its four dashes.
bool read_uuid(std::string_view text, unsigned char *bytes);

// Whether each byte is from 1 to 127, and so the same in every encoding.
inline bool is_plain_ascii(std::string_view text)
{
    const auto others = [](const char *bytes) {
        const uint64_t word = detail::load_word(bytes);
        return (word | (word - detail::in_each_byte(1))) & detail::in_each_byte(0x80);
    };
    uint64_t found = 0;
    for (; text.size() >= 8; text.remove_prefix(8))
        found |= others(text.data());
    return (found | (others(text.data()) & ((uint64_t{1} << 8 * text.size()) - 1))) == 0;
}

// Whether the text has a date such as 01/02/2024, which does not say which number is the day.
bool has_ambiguous_date(std::string_view text);

// Rewrites a number in place, as a C string with a decimal point and no groups. Returns why it
// cannot, or nullptr. The group mark may be '\0'.
const char *respell_number(char *text, char decimal_mark, char group_mark);

} // namespace restock::core
