#include "core/key_runs.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

namespace restock::core {
namespace {

std::vector<uint8_t> encode(const std::vector<int64_t> &keys)
{
    std::vector<uint8_t> runs(encode_key_runs(keys, nullptr));
    EXPECT_EQ(encode_key_runs(keys, runs.data()), runs.size());
    return runs;
}

// Keys that lie close together around one of the places where arithmetic could go wrong.
std::set<int64_t> clustered_keys()
{
    constexpr int64_t limit = std::numeric_limits<int64_t>::max();
    const auto start = rc::gen::element<int64_t>(-limit - 1, -20, 1 << 14, limit - 39);
    return *rc::gen::container<std::set<int64_t>>(
        *rc::gen::inRange<size_t>(0, 20),
        rc::gen::apply([](int64_t base, int offset) { return base + offset; }, start,
                       rc::gen::resize(100, rc::gen::inRange(0, 40))));
}

RC_GTEST_PROP(KeyRuns, IntersectAsSetsDo, ())
{
    const std::set<int64_t> stored = clustered_keys();
    const std::set<int64_t> probed = clustered_keys();
    const std::vector<uint8_t> runs = encode({stored.begin(), stored.end()});
    for (const int64_t key : probed)
        RC_ASSERT(key_runs_intersect(runs, {&key, 1}) == stored.contains(key));
    RC_ASSERT(key_runs_intersect(runs, std::vector<int64_t>(probed.begin(), probed.end())) ==
              std::ranges::any_of(probed, [&](int64_t key) { return stored.contains(key); }));
}

TEST(KeyRuns, DenseKeysTakeAFewBytes)
{
    std::vector<int64_t> keys(500000);
    std::iota(keys.begin(), keys.end(), 1);
    EXPECT_EQ(encode(keys).size(), 4U);
}

} // namespace
} // namespace restock::core
