#include "core/date_mask.h"

#include "core/ascii.h"

#include <chrono>
#include <span>

namespace restock::core {
namespace {

using namespace ascii;

constexpr std::array<std::string_view, 7> day_names{"SUNDAY",   "MONDAY", "TUESDAY", "WEDNESDAY",
                                                    "THURSDAY", "FRIDAY", "SATURDAY"};
// In pairs, of which the first is the default.
constexpr std::array<std::string_view, 4> meridian_names{"AM", "PM", "A.M.", "P.M."};
constexpr std::array<std::string_view, 4> era_names{"AD", "BC", "A.D.", "B.C."};

constexpr int epoch_days = 10957; // from 1970 to 2000
constexpr int epoch_julian_day = 2451545;
constexpr int last_julian_day = 5373484;

bool is_mark(char c)
{
    return !is_digit(c) && !is_letter(c);
}

DateFault out_of_range(const char *reason)
{
    return {reason, true};
}

int days_of(std::chrono::year_month_day date)
{
    return static_cast<int>(std::chrono::sys_days(date).time_since_epoch().count()) - epoch_days;
}

} // namespace

struct DateMask::Spelling {
    std::string_view name;
    Element element;
};

const DateMask::Spelling *DateMask::take_spelling(std::string_view &mask)
{
    // A name comes before those that it begins with.
    static constexpr Spelling spellings[] = {
        {"YYYY", {Form::digits, year, 4}},
        {"YYY", {Form::short_year, year, 3}},
        {"YY", {Form::short_year, year, 2}},
        {"Y", {Form::short_year, year, 1}},
        {"RRRR", {Form::round_year, year, 4}},
        {"RR", {Form::round_year, year, 2}},
        {"MONTH", {Form::name, month, 0}},
        {"MON", {Form::name, month, 3}},
        {"MM", {Form::digits, month, 2}},
        {"MI", {Form::digits, minute, 2}},
        {"DDD", {Form::digits, day_of_year, 3}},
        {"DD", {Form::digits, day, 2}},
        {"DAY", {Form::name, weekday, 0}},
        {"DY", {Form::name, weekday, 3}},
        {"J", {Form::digits, julian_day, 7}},
        {"HH24", {Form::digits, hour, 2}},
        {"HH12", {Form::digits, hour, 2}},
        {"HH", {Form::digits, hour, 2}},
        {"SSSSS", {Form::digits, second_of_day, 5}},
        {"SS", {Form::digits, second, 2}},
        {"FF", {Form::fraction, fraction, 9}},
        {"X", {Form::mark, part_count, 0, '.'}},
        {"AM", {Form::name, meridian, 0}},
        {"PM", {Form::name, meridian, 0}},
        {"A.M.", {Form::name, meridian, 0}},
        {"P.M.", {Form::name, meridian, 0}},
        {"AD", {Form::name, era, 0}},
        {"BC", {Form::name, era, 0}},
        {"A.D.", {Form::name, era, 0}},
        {"B.C.", {Form::name, era, 0}},
        {"TZH", {Form::zone, zone_hour, 2}},
        {"TZM", {Form::digits, zone_minute, 2}},
    };
    for (const Spelling &spelling : spellings)
        if (take_word(mask, spelling.name))
            return &spelling;
    return nullptr;
}

const char *DateMask::compile(std::string_view mask, int this_year, int this_month) noexcept
{
    *this = {};
    this_year_ = this_year;
    this_month_ = this_month;
    bool exact = false;
    bool fill = false;
    const char *problem = nullptr;
    while (!mask.empty() && problem == nullptr) {
        if (take_word(mask, "FX")) {
            exact = !exact;
        } else if (take_word(mask, "FM")) {
            fill = !fill;
        } else if (take(mask, '"')) {
            problem = add_quoted(mask, exact);
        } else if (is_mark(mask.front())) {
            problem = add({Form::mark, part_count, 0, mask.front(), exact});
            mask.remove_prefix(1);
        } else if (const Spelling *spelling = take_spelling(mask)) {
            Element element = spelling->element;
            element.exact = exact;
            element.padded = exact && !fill;
            if (element.part == fraction && !mask.empty() && mask[0] >= '1' && mask[0] <= '9') {
                element.width = mask[0] - '0';
                mask.remove_prefix(1);
            }
            twelve_hours_ |= element.part == hour && spelling->name != "HH24";
            problem = add(element);
        } else {
            problem = "it has an unknown element";
        }
    }
    return problem != nullptr ? problem : find_conflict();
}

const char *DateMask::add(Element element)
{
    if (size_ == static_cast<int>(elements_.size()))
        return "it is too long";
    if (element.part != part_count) {
        if (has(element.part))
            return "it has an element twice";
        parts_ |= 1U << element.part;
    }
    elements_[size_++] = element;
    return nullptr;
}

const char *DateMask::add_quoted(std::string_view &mask, bool exact)
{
    const size_t end = mask.find('"');
    if (end == std::string_view::npos)
        return "a quote is not closed";
    for (const char c : mask.substr(0, end))
        if (const char *problem =
                add({is_blank(c) ? Form::mark : Form::text, part_count, 0, c, exact}))
            return problem;
    mask.remove_prefix(end + 1);
    return nullptr;
}

const char *DateMask::find_conflict() const
{
    if (parts_ == 0)
        return "it has no date or time element";
    if (has(meridian) && has(hour) && !twelve_hours_)
        return "HH24 excludes AM and PM";
    if (has(julian_day) && (has(year) || has(month) || has(day) || has(day_of_year) || has(era)))
        return "J excludes the other date elements";
    if (has(day_of_year) && (has(month) || has(day)))
        return "DDD excludes the month and its day";
    if (has(second_of_day) && (has(hour) || has(minute) || has(second) || has(meridian)))
        return "SSSSS excludes the hour, minute and second";
    if (has(zone_minute) && !has(zone_hour))
        return "TZM needs TZH";
    return nullptr;
}

// One text's way through the mask.
class DateMask::Reader {
public:
    Reader(const DateMask &mask, std::string_view text) : mask_(mask), rest_(text)
    {
        values_[year] = mask.this_year_;
        values_[month] = mask.this_month_;
        values_[day] = 1;
        values_[hour] = mask.twelve_hours_ ? 12 : 0;
    }

    DateFault read_all()
    {
        const Element *end = mask_.elements_.data() + mask_.size_;
        for (const Element *element = mask_.elements_.data(); element != end; element++) {
            if (take_plain(*element))
                continue;
            if (!element->exact && trim_left(rest_).empty())
                return check_omitted({element, end});
            if (const char *reason = read(*element, element + 1 != end ? element + 1 : nullptr))
                return {reason};
        }
        if (!(end[-1].exact ? rest_ : trim_left(rest_)).empty())
            return {"the text goes on after the mask has ended"};
        return {};
    }

    DateFault make_date(int32_t &days) const
    {
        if (mask_.has(julian_day)) {
            if (values_[julian_day] < 1 || values_[julian_day] > last_julian_day)
                return out_of_range("the Julian day is not between 1 and 5373484");
            days = values_[julian_day] - epoch_julian_day;
        } else if (const DateFault fault = make_calendar_date(days)) {
            return fault;
        }
        // 2000-01-01 was a Saturday.
        if (mask_.has(weekday) && (days % 7 + 13) % 7 + 1 != values_[weekday])
            return out_of_range("the day of the week is not that of the date");
        return {};
    }

    DateFault make_time(DateTime &result) const
    {
        int hours = values_[hour];
        if (mask_.twelve_hours_) {
            if (hours < 1 || hours > 12)
                return out_of_range("the hour is not between 1 and 12");
            // Without AM or PM, 12 is noon.
            if (values_[meridian] != 0 || !hour_read_)
                hours = hours % 12 + (is_second_name(meridian) ? 12 : 0);
        }
        if (hours > 23)
            return out_of_range("the hour is not between 0 and 23");
        if (values_[minute] > 59)
            return out_of_range("the minute is not between 0 and 59");
        if (values_[second] > 59)
            return out_of_range("the second is not between 0 and 59");
        if (values_[second_of_day] > 86399)
            return out_of_range("the second of the day is not between 0 and 86399");
        if (values_[zone_hour] > 15 || values_[zone_minute] > 59)
            return out_of_range("the time zone's offset is too large");
        const int seconds =
            hours * 3600 + values_[minute] * 60 + values_[second] + values_[second_of_day];
        result.microseconds = seconds * int64_t{1000000} + (values_[fraction] + 500) / 1000;
        result.utc_offset.reset();
        if (zone_sign_ != 0)
            result.utc_offset =
                zone_sign_ * (values_[zone_hour] * 3600 + values_[zone_minute] * 60);
        return {};
    }

private:
    bool is_second_name(Part part) const { return values_[part] != 0 && values_[part] % 2 == 0; }

    // Most texts spell an element just as the mask does.
    bool take_plain(const Element &element)
    {
        if (element.form == Form::mark)
            return take(rest_, element.literal);
        if (element.form != Form::digits || rest_.size() < element.width)
            return false;
        int value = 0;
        for (int i = 0; i < element.width; i++) {
            if (!is_digit(rest_[i]))
                return false;
            value = value * 10 + (rest_[i] - '0');
        }
        rest_.remove_prefix(element.width);
        store(element.part, value);
        return true;
    }

    void store(Part part, int value)
    {
        values_[part] = value;
        hour_read_ |= part == hour;
    }

    static DateFault check_omitted(std::span<const Element> elements)
    {
        for (const Element &element : elements)
            if (element.part < hour || element.exact)
                return {"the text ends before the mask does"};
        return {};
    }

    const char *read(const Element &element, const Element *next)
    {
        if (element.form == Form::mark)
            return read_mark(element, next);
        if (!element.exact)
            rest_ = trim_left(rest_);
        switch (element.form) {
        case Form::text:
            return take_word(rest_, {&element.literal, 1}) ? nullptr
                                                           : "the mask's quoted text is missing";
        case Form::name:
            return read_name(element);
        case Form::short_year:
        case Form::round_year:
            return read_year(element, next);
        case Form::fraction:
            return read_fraction(element);
        case Form::zone:
            zone_sign_ = take(rest_, '-') ? -1 : 1;
            if (zone_sign_ > 0)
                take(rest_, '+');
            return read_number(element, element.width);
        default:
            if (element.part == month && !element.exact && is_letter(rest_.front()))
                return read_name(element);
            return read_number(element, element.width);
        }
    }

    // Any mark stands for any other, or for none.
    const char *read_mark(const Element &element, const Element *next)
    {
        if (element.exact)
            return "the punctuation is not that of the mask";
        rest_ = trim_left(rest_);
        const bool is_sign = (rest_.front() == '-' || rest_.front() == '+') &&
                             (zone_sign_ == 0 && mask_.has(zone_hour)) && next != nullptr &&
                             (next->part == zone_hour || next->part == fraction);
        if (is_mark(rest_.front()) && !is_sign)
            rest_.remove_prefix(1);
        return nullptr;
    }

    int digits_ahead(int most) const
    {
        int count = 0;
        while (count < most && count < static_cast<int>(rest_.size()) && is_digit(rest_[count]))
            count++;
        return count;
    }

    int take_digits(int count)
    {
        int value = 0;
        for (const char c : rest_.substr(0, count))
            value = value * 10 + (c - '0');
        rest_.remove_prefix(count);
        return value;
    }

    const char *read_number(const Element &element, int most)
    {
        const int count = digits_ahead(most);
        if (count == 0)
            return "a digit is missing";
        if (element.padded && count < element.width)
            return "a number has fewer digits than the mask";
        store(element.part, take_digits(count));
        return nullptr;
    }

    const char *read_year(const Element &element, const Element *next)
    {
        // YY and RR take a full year too, where its end is plain to see.
        const bool stands_alone = next == nullptr || next->form != Form::digits;
        const bool is_full = element.width == 2 && stands_alone && digits_ahead(5) == 4 &&
                             (!element.exact || element.form == Form::round_year);
        const int count = is_full ? 4 : digits_ahead(element.width);
        if (const char *reason = read_number(element, count))
            return reason;
        const int now = mask_.this_year_;
        int &value = values_[year];
        if (element.form == Form::short_year && !is_full)
            value += now - now % std::array{1, 10, 100, 1000}[element.width];
        else if (element.form == Form::round_year && count <= 2)
            value += (now + 50) / 100 * 100 - (value < 50 ? 0 : 100);
        return nullptr;
    }

    const char *read_fraction(const Element &element)
    {
        const int count = digits_ahead(element.width);
        values_[fraction] = take_digits(count);
        for (int i = count; i < 9; i++)
            values_[fraction] *= 10;
        return count == 0 && element.exact ? "a digit is missing" : nullptr;
    }

    bool take_name(Part part, std::span<const std::string_view> names, size_t length)
    {
        for (size_t i = 0; i < names.size(); i++) {
            if (take_word(rest_, names[i].substr(0, length))) {
                values_[part] = static_cast<int>(i) + 1;
                return true;
            }
        }
        return false;
    }

    const char *read_name(const Element &element)
    {
        constexpr size_t whole = std::string_view::npos;
        if (element.part == meridian)
            return take_name(meridian, meridian_names, whole) ? nullptr : "AM or PM is missing";
        if (element.part == era)
            return take_name(era, era_names, whole) ? nullptr : "AD or BC is missing";
        const bool is_month = element.part == month;
        const auto names = is_month ? std::span<const std::string_view>(month_names) : day_names;
        const bool is_short = element.width == 3;
        if (((!element.exact || !is_short) && take_name(element.part, names, whole)) ||
            ((!element.exact || is_short) && take_name(element.part, names, 3)))
            return nullptr;
        return is_month ? "the month's name is not valid" : "the day's name is not valid";
    }

    DateFault make_calendar_date(int32_t &days) const
    {
        if (values_[year] == 0)
            return out_of_range("there is no year 0");
        const std::chrono::year number(is_second_name(era) ? 1 - values_[year] : values_[year]);
        if (number < std::chrono::year(-4711))
            return out_of_range("the year is before 4712 BC");
        if (mask_.has(day_of_year)) {
            if (values_[day_of_year] < 1 || values_[day_of_year] > (number.is_leap() ? 366 : 365))
                return out_of_range("the year has no such day");
            days = days_of(number / 1 / 1) + values_[day_of_year] - 1;
            return {};
        }
        if (values_[month] < 1 || values_[month] > 12)
            return out_of_range("the month is not between 1 and 12");
        const std::chrono::year_month_day date = number / values_[month] / values_[day];
        if (!date.ok())
            return out_of_range("the month has no such day");
        days = days_of(date);
        return {};
    }

    const DateMask &mask_;
    std::string_view rest_;
    std::array<int, part_count> values_{}; // a name is its position, from 1
    int zone_sign_ = 0;
    bool hour_read_ = false;
};

DateFault DateMask::parse(std::string_view text, DateTime &result) const noexcept
{
    if (size_ == 0 || trim_left(text).empty())
        return {"the text is blank"};
    Reader reader(*this, text);
    if (const DateFault fault = reader.read_all())
        return fault;
    if (const DateFault fault = reader.make_date(result.days))
        return fault;
    return reader.make_time(result);
}

} // namespace restock::core
