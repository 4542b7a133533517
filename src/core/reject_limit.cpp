#include "core/reject_limit.h"

#include "core/ascii.h"

#include <charconv>
#include <cmath>

namespace restock::core {
namespace {

constexpr uint64_t units_per_percent = 1000000;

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
    text = ascii::trim(text);
    RejectLimit limit;
    if (ascii::same_word(text, "unlimited"))
        return limit;
    if (!text.ends_with('%'))
        return read_number(text, limit.amount_) ? std::optional(limit) : std::nullopt;

    text.remove_suffix(1);
    double percent = 0;
    if (!read_number(ascii::trim(text), percent, std::chars_format::fixed) ||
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
