// Reads dates and times as Oracle's TO_DATE and TO_TIMESTAMP do, with English names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace restock::core {

inline constexpr std::array<std::string_view, 12> month_names{
    "JANUARY", "FEBRUARY", "MARCH",     "APRIL",   "MAY",      "JUNE",
    "JULY",    "AUGUST",   "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"};

struct DateTime {
    int32_t days = 0;                  // since 2000-01-01, like the server's date
    int64_t microseconds = 0;          // since midnight; rounding can make it a whole day
    std::optional<int32_t> utc_offset; // seconds east, if the text has one

    // Like the server's timestamp, ignoring the offset.
    int64_t timestamp() const { return days * int64_t{86400000000} + microseconds; }
};

struct DateFault {
    const char *reason = nullptr; // a phrase, such as "the month is not between 1 and 12"
    bool out_of_range = false;    // rather than badly spelled

    explicit operator bool() const { return reason != nullptr; }
};

// Owns no memory, and does not refer to the mask's text.
class DateMask {
public:
    // The present supplies the century of YY and RR, and a year or month that the mask lacks.
    // Returns why the mask is invalid, or nullptr.
    const char *compile(std::string_view mask, int this_year, int this_month) noexcept;

    DateFault parse(std::string_view text, DateTime &result) const noexcept;

private:
    // What an element supplies. The parts from `hour` on may be missing at the end of a text.
    enum Part : uint8_t {
        year,
        month,
        day,
        day_of_year,
        julian_day,
        weekday,
        era,
        hour,
        minute,
        second,
        second_of_day,
        fraction,
        meridian,
        zone_hour,
        zone_minute,
        part_count
    };
    enum class Form : uint8_t { digits, short_year, round_year, name, fraction, zone, mark, text };

    struct Element {
        Form form;
        Part part;     // part_count for a mark or a letter of quoted text
        uint8_t width; // the most digits; for a name, 3 if it is abbreviated
        char literal = 0;
        bool exact = false;  // FX
        bool padded = false; // FX without FM: leading zeros are required
    };
    struct Spelling;
    class Reader;

    static const Spelling *take_spelling(std::string_view &mask);
    const char *add(Element element);
    const char *add_quoted(std::string_view &mask, bool exact);
    const char *find_conflict() const;
    bool has(Part part) const { return (parts_ >> part & 1) != 0; }

    std::array<Element, 64> elements_{};
    int size_ = 0;
    uint32_t parts_ = 0;
    bool twelve_hours_ = false;
    int this_year_ = 0;
    int this_month_ = 0;
};

} // namespace restock::core
