// Hashes for in-memory tables. Never stored, and never taken as proof of equality.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace restock::core {

inline uint64_t mix_hash(uint64_t hash, uint64_t value)
{
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    hash = (hash ^ value) * odd;
    return (hash ^ (hash >> 32)) * odd;
}

inline uint32_t hash_bytes(std::string_view bytes)
{
    const auto load = [&]<typename T>(size_t offset, T value) {
        std::memcpy(&value, bytes.data() + offset, sizeof value);
        return uint64_t{value};
    };
    const size_t size = bytes.size();
    uint64_t hash = size << 56;
    if (size >= 8) {
        for (size_t offset = 0; offset + 8 < size; offset += 8)
            hash = mix_hash(hash, load(offset, uint64_t{}));
        hash = mix_hash(hash, load(size - 8, uint64_t{}));
    } else if (size >= 4) {
        hash = mix_hash(hash, load(0, uint32_t{}) << 32 | load(size - 4, uint32_t{}));
    } else if (size > 0) {
        hash = mix_hash(hash, load(0, uint8_t{}) << 16 | load(size / 2, uint8_t{}) << 8 |
                                  load(size - 1, uint8_t{}));
    }
    return static_cast<uint32_t>(hash >> 32);
}

} // namespace restock::core
