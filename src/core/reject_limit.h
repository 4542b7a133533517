// How many rejected rows a call tolerates.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace restock::core {

class RejectLimit {
public:
    // "100", "2.5%" or "unlimited".
    static std::optional<RejectLimit> parse(std::string_view text);

    // Whether a call that has seen all its rows is past the limit.
    bool exceeded(uint64_t rejected, uint64_t checked) const;

    // Whether no further rows could bring a call back under it.
    bool exceeded_for_good(uint64_t rejected) const { return !is_share_ && rejected > amount_; }

private:
    uint64_t amount_ = UINT64_MAX; // rows, or millionths of a percent
    bool is_share_ = false;
};

} // namespace restock::core
