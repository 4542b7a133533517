// Seeded choices for generated tests.
#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace restock::test {

// The standard distributions differ between libraries; the engine does not.
class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    int below(size_t limit) { return static_cast<int>(engine_() % limit); }
    int between(int least, int most) { return least + below(most - least + 1); }
    bool percent(int chance) { return below(100) < chance; }

    template <typename T>
    T pick(const std::vector<T> &choices)
    {
        return choices[below(choices.size())];
    }

    const char *word(const std::vector<const char *> &choices) { return pick(choices); }

    template <typename T>
    std::vector<T> shuffled(std::vector<T> items)
    {
        for (size_t left = items.size(); left > 1; left--)
            std::swap(items[left - 1], items[below(left)]);
        return items;
    }

private:
    std::mt19937_64 engine_;
};

// Tests swap even the fewest rows. With every other seed, they insert them as users' calls do.
inline const char *choose_swap_size(uint64_t seed)
{
    return seed % 2 == 0 ? "SET restock.min_swap_size = 0" : "SET restock.min_swap_size = '128kB'";
}

} // namespace restock::test
