#include "types.h"

#include "support/text.h"

#include <algorithm>
#include <array>
#include <ctime>

namespace restock::test {
namespace {

using std::to_string;

// The first three values of each numeric type are negative, and the fourth is zero.
constexpr int zero = 3;
constexpr size_t fast_path_types = 7;

std::string padded(int n, size_t width)
{
    const std::string digits = to_string(n);
    return std::string(width - digits.size(), '0') + digits;
}

std::string integer(int n, bool respelled)
{
    return (respelled ? " " : "") + to_string(n - zero);
}

std::string sparse_integer(int n, bool /*respelled*/)
{
    return to_string((n - zero) * 1'000'000'007'003LL);
}

std::string halves(int n, bool respelled)
{
    const int size = std::abs(n - zero);
    const bool negative = n < zero || (n == zero && respelled);
    return (negative ? "-" : "") + to_string(size / 2) + (size % 2 == 1 ? ".5" : ".0") +
           (respelled ? "0" : "");
}

// Day 3 is 2000-01-01, which the server stores as zero.
std::string date(int n, bool respelled)
{
    const std::time_t time = 946'684'800 + (n - zero) * 86'400LL;
    std::tm parts{};
    std::array<char, 16> text{};
    std::strftime(text.data(), text.size(), respelled ? "%Y%m%d" : "%F", gmtime_r(&time, &parts));
    return text.data();
}

std::string instant(int n, bool respelled)
{
    return date(n, false) + (respelled ? " 14:00+02" : " 12:00+00");
}

std::string word(int n, bool /*respelled*/)
{
    return "k" + padded(n, 5);
}

// Values that differ only after a long common prefix, and are of many lengths.
std::string sentence(int n, bool /*respelled*/)
{
    return "a long common préfix " + padded(n, 5) + std::string(n % 7 == 0 ? n % 211 : 0, 'z');
}

std::string uuid(int n, bool respelled)
{
    return padded(n / 4, 8) + (respelled ? "ABCD40008000" : "-abcd-4000-8000-") + padded(n, 12);
}

std::vector<Type> built_in_types()
{
    const std::vector<std::string> times = {"infinity", "-infinity", "0001-01-01 BC"};
    const std::vector<std::string> floats = {"NaN", "Infinity", "-Infinity", "1e-30"};
    const std::vector<std::string> texts = {"", " ", "é", "K00001", std::string(3000, 'x')};
    // clang-format off
    return {
        {"int4", Family::integer, integer, {"2147483647", "-2147483648"},
         {"2147483648", "1.5", "", "12abc"}, {"int2", "int8", "numeric"}, "int8"},
        {"int8", Family::integer, integer, {"9223372036854775807", "-9223372036854775808",
         "4294967297"}, {"9223372036854775808", "x"}, {"int2", "int4", "numeric"}, "numeric"},
        {"int2", Family::integer, integer, {"32767", "-32768"}, {"65537", "-"}, {"int4", "int8"},
         "int4"},
        {"bigint", Family::integer, sparse_integer, {"-9223372036854775808"}, {"1e3"}},
        {"date", Family::date, date, times, {"2001-02-29", "soon"}, {"timestamp"}},
        {"numeric", Family::numeric, halves, {"NaN", "Infinity", "-Infinity", "1e30", "-1e30",
         "1e-25", "-1e-70", "0.99999999999999999999"}, {"1,5", "--1"}},
        {"numeric(10, 2)", Family::numeric, halves, {"NaN", "99999999.99", "0.499", "-0.001"},
         {"100000000", "Infinity"}, {"numeric"}, "numeric"},
        {"float8", Family::other, halves, floats, {"1e999", "one"}, {"float4"}},
        {"float4", Family::other, halves, floats, {"1e99"}, {"float8"}},
        {"timestamp", Family::date, date, times, {"2000-01-01 25:00"}, {"date"}},
        {"timestamptz", Family::date, instant, times, {"2000-13-13"}},
        {"text", Family::text, word, texts, {}, {"varchar(8)"}},
        {"varchar", Family::text, sentence, texts, {}, {"text"}},
        {"varchar(8)", Family::text, word, {"", "12345678", "éééééééé"}, {"123456789"}, {"text"},
         "varchar"},
        {"bpchar(8)", Family::text,
         [](int n, bool respelled) { return word(n, false) + (respelled ? " " : ""); },
         {"", "12345678  "}, {"123456789"}, {"bpchar(12)", "text"}},
        {"uuid", Family::other, uuid, {"ffffffff-ffff-ffff-ffff-ffffffffffff"}, {"abcd"}},
        {"interval", Family::other,
         [](int n, bool respelled) {
             return respelled ? to_string(n * 24) + " hours" : to_string(n) + " days";
         }, {"1 month", "-1 second"}, {"a while"}},
        {"bytea", Family::other, word, {""}},
        {"int4[]", Family::other, [](int n, bool) { return "{" + to_string(n) + ",1}"; },
         {"{}", "{NULL}"}, {"{1"}},
        {"int4range", Family::range,
         [](int n, bool respelled) {
             return "[" + to_string(n) + "," + to_string(respelled ? n + 1 : n + 2) +
                    (respelled ? "]" : ")");
         }, {"empty", "(,0)"}, {"[2,1)"}},
        {.sql = "bool", .family = Family::other,
         .value = [](int n, bool) { return n == 0 ? "f" : "t"; }, .malformed = {"perhaps"},
         .most_values = 2},
    };
    // clang-format on
}

} // namespace

std::vector<Type> set_up_types(Connection &db)
{
    std::vector<Type> types = built_in_types();
    if (db.number("SELECT count(*) FROM pg_collation WHERE collname = 'en-x-icu'") == 0)
        return types;

    db.exec(collations_sql);
    const auto either_case = [](int n, bool upper) { return (upper ? "K" : "k") + padded(n, 5); };
    const auto mixed_case = [=](int n, bool) { return either_case(n, n % 2 == 0); };
    types.push_back({.sql = "text",
                     .family = Family::text,
                     .value = mixed_case,
                     .extremes = {"é", "E", "f"},
                     .collation = "english"});
    types.push_back({.sql = "text",
                     .family = Family::text,
                     .value = either_case,
                     .extremes = {"é", "É", ""},
                     .collation = "any_case"});
    return types;
}

const Type &type_named(const std::vector<Type> &types, std::string_view sql)
{
    return *std::ranges::find_if(types, [&](const Type &type) { return type.sql == sql; });
}

const Type &pick_type(const std::vector<Type> &types, Random &random)
{
    return types[random.below(random.percent(30) ? fast_path_types : types.size())];
}

std::string BtreeShape::sql() const
{
    return "(" + order + ")" + options + (predicate == "true" ? "" : " WHERE " + predicate);
}

BtreeShape random_btree(const std::vector<std::string> &columns, Random &random)
{
    std::vector<std::string> keys = random.shuffled(columns);
    keys.resize(std::min<size_t>(keys.size(), random.pick<int>({1, 1, 1, 2, 2, 3})));
    for (std::string &key : keys)
        key += random.word({"", "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"});

    BtreeShape shape{join(keys), ""};
    if (random.percent(20))
        shape.options += " INCLUDE (" + random.pick(columns) + ")";
    if (random.percent(30))
        shape.options += random.word({" WITH (fillfactor = 10)", " WITH (fillfactor = 100)",
                                      " WITH (deduplicate_items = off)"});
    if (random.percent(10))
        shape.predicate = "id % 3 = 1";
    return shape;
}

} // namespace restock::test
