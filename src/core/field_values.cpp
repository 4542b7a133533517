#include "core/field_values.h"

#include "core/ascii.h"
#include "core/date_mask.h"

namespace restock::core {
namespace {

constexpr int64_t microseconds_per_second = 1000000;

size_t leading_digits(std::string_view text)
{
    return std::find_if_not(text.begin(), text.end(), ascii::is_digit) - text.begin();
}

bool take_two_digits(std::string_view &text, uint64_t below, uint64_t &value)
{
    if (text.size() < 2 || !read_digits(text.substr(0, 2), value) || value >= below)
        return false;
    text.remove_prefix(2);
    return true;
}

// HH:MM:SS
bool take_time(std::string_view &text, int64_t &seconds)
{
    constexpr uint64_t colons = 0x0000FF0000FF0000;
    const uint64_t digits = detail::load_word(text.data()) ^ 0x30303A30303A3030; // "00:00:00"
    const uint64_t pairs = detail::digit_pairs(digits);
    const int64_t hour = pairs & 0xFF;
    const int64_t minute = pairs >> 24 & 0xFF;
    const int64_t second = pairs >> 48 & 0xFF;
    if (text.size() < 8 || !detail::has_only_digits(digits) || (digits & colons) != 0 ||
        hour > 23 || minute > 59 || second > 59)
        return false;
    seconds = (hour * 60 + minute) * 60 + second;
    text.remove_prefix(8);
    return true;
}

bool read_offset(std::string_view text, std::optional<int32_t> &offset)
{
    if (text == "Z") {
        offset = 0;
        return true;
    }
    const bool west = ascii::take(text, '-');
    uint64_t hours = 0;
    uint64_t minutes = 0;
    if (!(west || ascii::take(text, '+')) || !take_two_digits(text, 16, hours) ||
        (ascii::take(text, ':') && !take_two_digits(text, 60, minutes)))
        return false;
    offset = static_cast<int32_t>(hours * 60 + minutes) * (west ? -60 : 60);
    return text.empty();
}

} // namespace

bool detail::read_long_digits(std::string_view text, uint64_t &value)
{
    if (text.empty() || text.size() > max_integer_digits)
        return false;
    const size_t head = (text.size() - 1) % 8 + 1;
    bool valid = read_word(text.data(), head, value);
    for (size_t at = head; at < text.size(); at += 8) {
        uint64_t next = 0;
        valid &= read_word(text.data() + at, 8, next);
        value = value * wide_powers_of_ten[8] + next;
    }
    return valid;
}

bool read_iso_timestamp(std::string_view text, IsoTimestamp &value)
{
    int32_t days = 0;
    if (text.size() < iso_date_length || !read_iso_date(text.data(), days))
        return false;
    text.remove_prefix(iso_date_length);
    int64_t seconds = 0;
    if (!text.empty() &&
        !((ascii::take(text, ' ') || ascii::take(text, 'T')) && take_time(text, seconds)))
        return false;
    value = {(days * int64_t{86400} + seconds) * microseconds_per_second, 0, std::nullopt};

    if (ascii::take(text, '.')) {
        const size_t decimals = leading_digits(text);
        uint64_t fraction = 0;
        if (decimals > 6 || !read_digits(text.substr(0, decimals), fraction))
            return false;
        value.microseconds += static_cast<int64_t>(fraction * wide_powers_of_ten[6 - decimals]);
        value.decimals = static_cast<int>(decimals);
        text.remove_prefix(decimals);
    }
    return text.empty() || read_offset(text, value.utc_offset);
}

bool read_uuid(std::string_view text, unsigned char *bytes)
{
    static constexpr auto hex_values = [] {
        std::array<int16_t, 256> values{};
        for (size_t i = 0; i < values.size(); i++)
            values[i] = static_cast<int16_t>(ascii::hex_value(static_cast<char>(i)));
        return values;
    }();
    if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' ||
        text[23] != '-')
        return false;
    int all = 0;
#pragma GCC unroll 16
    for (const int at : {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}) {
        const int byte = hex_values[static_cast<unsigned char>(text[at])] * 16 |
                         hex_values[static_cast<unsigned char>(text[at + 1])];
        *bytes++ = static_cast<unsigned char>(byte);
        all |= byte;
    }
    return all >= 0;
}

bool has_ambiguous_date(std::string_view text)
{
    const auto names_month = [&](std::string_view month) {
        return ascii::same_word(text.substr(0, 3), month.substr(0, 3));
    };
    // Times aside, it has one if a value starts with two short numbers and names no month.
    size_t numbers = 0;
    size_t short_leaders = 0;
    bool has_month_name = false;
    while (!text.empty()) {
        size_t length = leading_digits(text);
        if (length == 0) {
            length = 1;
            has_month_name |= std::ranges::any_of(month_names, names_month);
        } else if (text.substr(length).starts_with(':')) {
            length = std::min(text.find_first_not_of("0123456789:."), text.size());
        } else if (numbers == 0 && length == 6 && !text.substr(length).starts_with('-')) {
            numbers = short_leaders = 3; // 010224
        } else if (numbers++ < 2 && length <= 2) {
            short_leaders++;
        }
        // The elements of an array or a range are judged one by one.
        const bool ends_value = text[0] == ',' && numbers >= (has_month_name ? 2U : 3U);
        if (ends_value && short_leaders >= 2 && !has_month_name)
            return true;
        if (ends_value) {
            numbers = short_leaders = 0;
            has_month_name = false;
        }
        text.remove_prefix(length);
    }
    return short_leaders >= 2 && !has_month_name;
}

const char *respell_number(char *text, char decimal_mark, char group_mark)
{
    char *out = text;
    const std::string_view number = ascii::trim(text);
    bool whole = true;
    size_t run = 0; // digits since the last mark
    bool grouped = false;
    for (const char *next = number.begin(); next != number.end(); next++) {
        if (*next == group_mark) {
            if (!whole || run == 0 || run > 3 || (!grouped && *(out - run) == '0') ||
                leading_digits(next + 1) != 3)
                return "its groups are not thousands";
            grouped = true;
            run = 0;
            continue;
        }
        if (*next == '.' && decimal_mark != '.')
            return "it has a point, which is neither decimal_mark nor group_mark";
        whole &= *next != decimal_mark && ascii::lower(*next) != 'e';
        run = ascii::is_digit(*next) ? run + 1 : 0;
        *out++ = *next == decimal_mark ? '.' : *next;
    }
    *out = '\0';
    return nullptr;
}

} // namespace restock::core
