// Reads PostgreSQL's stored numeric format, which pg_upgrade keeps the same in every version.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace restock::core {

inline constexpr std::array<unsigned, 5> powers_of_ten{1, 10, 100, 1000, 10000};

// A value is the sum of digit(i) * 10000^(weight - i). No leading or trailing digit is zero.
class NumericView {
public:
    static constexpr int max_scale = 32; // for to_scaled()

    // The bytes after the varlena header, at any alignment.
    explicit NumericView(std::string_view bytes)
    {
        const uint16_t header = word_at(bytes.data());
        const bool is_short = (header & 0x8000) != 0;
        finite_ = (header & 0xC000) != 0xC000;
        const size_t header_size = is_short ? 2 : 4;
        digits_ = bytes.data() + header_size;
        count_ = static_cast<int>((bytes.size() - header_size) / 2);
        const bool negative = (header & (is_short ? 0x2000 : 0x4000)) != 0;
        sign_ = count_ == 0 ? 0 : (negative ? -1 : 1);
        scale_ = is_short ? (header & 0x1F80) >> 7 : header & 0x3FFF;
        weight_ = is_short ? (header & 0x3F) - (header & 0x40)
                           : static_cast<int16_t>(word_at(bytes.data() + 2));
    }

    // False for NaN and the infinities, of which nothing else may be asked.
    bool finite() const { return finite_; }

    // The number of decimals displayed.
    int scale() const { return scale_; }

    // The value times 10^scale(). False if there is no such 64-bit integer, as for NaN.
    bool to_scaled(int64_t &result) const
    {
        const int last = weight_ + (scale_ + 3) / 4;
        if (!finite_ || scale_ > max_scale || (count_ > 0 && (last > 4 || last < count_ - 1)))
            return false;
        int64_t magnitude = 0;
        for (int i = 0; count_ > 0 && i < last; i++)
            magnitude = magnitude * 10000 + (i < count_ ? digit(i) : 0);
        const int padding = -scale_ & 3;
        const unsigned tail = count_ > 0 && last < count_ ? digit(last) : 0;
        if (__builtin_mul_overflow(magnitude, powers_of_ten[4 - padding], &magnitude) ||
            __builtin_add_overflow(magnitude, tail / powers_of_ten[padding], &magnitude))
            return false;
        result = sign_ * magnitude;
        return true;
    }

    // -1, 0 or 1.
    int compare(const NumericView &other) const
    {
        if (sign_ != other.sign_ || sign_ == 0)
            return order(sign_, other.sign_);
        if (weight_ != other.weight_)
            return sign_ * order(weight_, other.weight_);
        for (int i = 0; i < std::min(count_, other.count_); i++)
            if (digit(i) != other.digit(i))
                return sign_ * order(digit(i), other.digit(i));
        return sign_ * order(count_, other.count_);
    }

private:
    static uint16_t word_at(const char *bytes)
    {
        uint16_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }
    static int order(int a, int b) { return static_cast<int>(a > b) - static_cast<int>(a < b); }
    int digit(int i) const { return word_at(digits_ + 2 * static_cast<size_t>(i)); }

    const char *digits_;
    int count_;
    int weight_;
    int scale_;
    int sign_;
    bool finite_;
};

} // namespace restock::core
