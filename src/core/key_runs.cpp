#include "core/key_runs.h"

namespace restock::core {
namespace {

constexpr uint8_t more_follows = 0x80;

size_t put(uint64_t value, uint8_t *out, size_t position)
{
    for (;; value >>= 7) {
        const bool last = value < more_follows;
        if (out != nullptr)
            out[position] = static_cast<uint8_t>(last ? value : value | more_follows);
        position++;
        if (last)
            return position;
    }
}

uint64_t get(std::span<const uint8_t> bytes, size_t &position)
{
    uint64_t value = 0;
    for (int shift = 0; position < bytes.size() && shift < 64; shift += 7) {
        const uint8_t byte = bytes[position++];
        value |= static_cast<uint64_t>(byte & ~more_follows) << shift;
        if (byte < more_follows)
            break;
    }
    return value;
}

} // namespace

// Distances are taken modulo 2^64, so the first run may lie below zero.
size_t encode_key_runs(std::span<const int64_t> keys, uint8_t *out) noexcept
{
    size_t size = 0;
    uint64_t previous = 0;
    for (size_t first = 0, last = 0; first < keys.size(); first = ++last) {
        while (last + 1 < keys.size() && keys[last] + 1 == keys[last + 1])
            last++;
        size = put(static_cast<uint64_t>(keys[first]) - previous, out, size);
        size = put(last - first, out, size);
        previous = static_cast<uint64_t>(keys[last]);
    }
    return size;
}

bool key_runs_intersect(std::span<const uint8_t> runs, std::span<const int64_t> keys) noexcept
{
    uint64_t last = 0;
    size_t next_key = 0;
    for (size_t position = 0; position < runs.size() && next_key < keys.size();) {
        const uint64_t first = last + get(runs, position);
        last = first + get(runs, position);
        while (next_key < keys.size() && keys[next_key] < static_cast<int64_t>(first))
            next_key++;
        if (next_key < keys.size() && keys[next_key] <= static_cast<int64_t>(last))
            return true;
    }
    return false;
}

} // namespace restock::core
