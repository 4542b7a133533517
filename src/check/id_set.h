// A set of nearly dense numbers, such as row ids.
#pragma once

#include "pg/memory.h"

namespace restock {

class IdSet {
public:
    void add(uint64 id)
    {
        if (id / 64 >= words_.size())
            words_.resize(id / 64 + 1);
        words_[id / 64] |= bit(id);
    }

    void remove(uint64 id)
    {
        if (contains(id))
            words_[id / 64] &= ~bit(id);
    }

    bool contains(uint64 id) const
    {
        return id / 64 < words_.size() && (words_[id / 64] & bit(id)) != 0;
    }

    // The first member that is not below id.
    std::optional<uint64> next(uint64 id) const
    {
        uint64 mask = ~(bit(id) - 1);
        for (size_t word = id / 64; word < words_.size(); word++, mask = UINT64_MAX)
            if ((words_[word] & mask) != 0)
                return word * 64 + std::countr_zero(words_[word] & mask);
        return std::nullopt;
    }

    bool empty() const { return !next(0); }

    void add_all(const IdSet &other)
    {
        words_.resize(std::max(words_.size(), other.words_.size()));
        for (size_t i = 0; i < other.words_.size(); i++)
            words_[i] |= other.words_[i];
    }

private:
    static uint64 bit(uint64 id) { return uint64{1} << (id % 64); }

    Vector<uint64> words_;
};

} // namespace restock
