// A compact form for a sorted set of 64-bit keys: runs of consecutive keys, as variable-length
// pairs of (distance from the previous run, length - 1). Dense surrogate keys take a few bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace restock::core {

// Keys must ascend strictly. Returns the size of the encoding; out may be null, to measure it.
size_t encode_key_runs(std::span<const int64_t> keys, uint8_t *out) noexcept;

// Whether any of the keys, which ascend, is in the encoded set.
bool key_runs_intersect(std::span<const uint8_t> runs, std::span<const int64_t> keys) noexcept;

} // namespace restock::core
