#include "core/field_values.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <charconv>
#include <chrono>
#include <format>

namespace restock::core {
namespace {

// The readers look past the end, and must ignore what they find there.
class Padded {
public:
    explicit Padded(const std::string &text) : bytes_(text + "12345678") {}
    std::string_view text() const { return {bytes_.data(), bytes_.size() - 8}; }

private:
    std::string bytes_;
};

RC_GTEST_PROP(FieldValues, IntegersReadAsFromChars, ())
{
    const std::string text = *rc::gen::container<std::string>(
        *rc::gen::inRange<size_t>(0, 19),
        rc::gen::weightedOneOf<char>({{30, rc::gen::elementOf(std::string("0123456789"))},
                                      {1, rc::gen::element('-', '/', ':', ' ', '\xB5', '\0')}}));
    int64_t expected = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), expected);
    const bool valid = error == std::errc() && end == text.data() + text.size();
    int64_t found = 0;
    RC_ASSERT(read_integer(Padded(text).text(), found) == valid);
    RC_ASSERT(!valid || found == expected);
}

TEST(FieldValues, DatesReadAsTheCalendarHasThem)
{
    using namespace std::chrono;
    for (int y = 1; y <= 9999; y += y < 1890 || y > 2110 ? 97 : 1) {
        for (unsigned day_code = 0; day_code < 1400; day_code++) {
            const year_month_day date{year(y), month(day_code / 100), day(day_code % 100)};
            const std::string text =
                std::format("{:04}-{:02}-{:02}", y, day_code / 100, day_code % 100);
            int32_t found = 0;
            ASSERT_EQ(read_iso_date(text.data(), found), date.ok()) << text;
            ASSERT_TRUE(!date.ok() || found == (sys_days(date) - sys_days(2000y / 1 / 1)).count());
        }
    }
}

TEST(FieldValues, FindsDatesWhoseOrderIsAGuess)
{
    for (const char *text :
         {"01/02/2024", "13.02.2024", "1-2-24", "24-01-02", "1 2 2024", "Tue 01/02/2024",
          "10:30:00.5 01/02/2024", "{01/02/2024}", "[2024-01-01,01/02/2024)", "010224",
          "010224 10:30", "{2024-01-02,010224}"})
        EXPECT_TRUE(has_ambiguous_date(text)) << text;
    for (const char *text : {"2024-01-02", "2024/1/2 10:30+05:30", "20240102", "2 Jan 2024",
                             "January 2, 24", "15-JAN-24", "infinity", "10:30 2024-01-02",
                             "{2024-01-02,2024-03-04}", "20240102 103000", "294276-01-01"})
        EXPECT_FALSE(has_ambiguous_date(text)) << text;
}

std::string respelled(std::string text, char decimal_mark, char group_mark)
{
    return respell_number(text.data(), decimal_mark, group_mark) == nullptr ? text.c_str() : "?";
}

TEST(FieldValues, GroupsMustBeThousands)
{
    EXPECT_EQ(respelled("-1.234.567,89", ',', '.'), "-1234567.89");
    EXPECT_EQ(respelled("1234,5e3", ',', '\0'), "1234.5e3");
    EXPECT_EQ(respelled(" 1 234,5 ", ',', ' '), "1234.5");
    for (const char *text : {"1,23", "1,2345", "1234,567", ",123", "0,123", "1.234,567", "1,,234"})
        EXPECT_EQ(respelled(text, '.', ','), "?") << text;
    EXPECT_EQ(respelled("1.234", ',', '\0'), "?");
}

} // namespace
} // namespace restock::core
