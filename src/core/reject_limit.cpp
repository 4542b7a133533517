#include "core/reject_limit.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace restock::core {
namespace {

constexpr uint64_t units_per_percent = 1000000;

std::string_view trimmed(std::string_view text)
{
    while (text.starts_with(' '))
        text.remove_prefix(1);
    while (text.ends_with(' '))
        text.remove_suffix(1);
    return text;
}

template <typename Number, typename... Format>
bool read_number(std::string_view text, Number &number, Format... format)
{
    const char *end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number, format...);
    return result.ec == std::errc() && result.ptr == end;
}

} // namespace

std::optional<RejectLimit> RejectLimit::parse(std::string_view text)
{
    text = trimmed(text);
    RejectLimit limit;
    const std::string_view unlimited = "unlimited";
    if (std::equal(text.begin(), text.end(), unlimited.begin(), unlimited.end(),
                   [](char given, char lower) { return (given | 0x20) == lower; }))
        return limit;
    if (!text.ends_with('%'))
        return read_number(text, limit.amount_) ? std::optional(limit) : std::nullopt;

    text.remove_suffix(1);
    double percent = 0;
    if (!read_number(trimmed(text), percent, std::chars_format::fixed) ||
        !(percent >= 0 && percent <= 100))
        return std::nullopt;
    limit.amount_ = static_cast<uint64_t>(std::llround(percent * units_per_percent));
    limit.is_share_ = true;
    return limit;
}

bool RejectLimit::exceeded(uint64_t rejected, uint64_t checked) const
{
    if (!is_share_)
        return rejected > amount_;
    constexpr uint64_t whole = 100 * units_per_percent;
    return rejected > checked / whole * amount_ + checked % whole * amount_ / whole;
}

} // namespace restock::core
