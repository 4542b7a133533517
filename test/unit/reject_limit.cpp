#include "core/reject_limit.h"

#include <gtest/gtest.h>

namespace restock::core {
namespace {

bool exceeded(const char *limit, uint64_t rejected, uint64_t checked)
{
    return RejectLimit::parse(limit).value().exceeded(rejected, checked);
}

TEST(RejectLimit, IsReachedBeforeItIsExceeded)
{
    EXPECT_FALSE(exceeded("100", 100, 100));
    EXPECT_TRUE(exceeded("100", 101, 1000000));
    EXPECT_TRUE(exceeded("0", 1, 1000));
    EXPECT_FALSE(exceeded("0%", 0, 0));
    EXPECT_FALSE(exceeded("10%", 1, 10));
    EXPECT_TRUE(exceeded("10%", 1, 9));
    EXPECT_FALSE(exceeded(" 0.7 % ", 7, 1000));
    EXPECT_TRUE(exceeded("0.7%", 8, 1000));
    EXPECT_FALSE(exceeded("100%", UINT64_MAX, UINT64_MAX));
    EXPECT_FALSE(exceeded("Unlimited", UINT64_MAX, UINT64_MAX));
}

TEST(RejectLimit, OnlyACountIsFinalBeforeTheEnd)
{
    EXPECT_TRUE(RejectLimit::parse("5").value().exceeded_for_good(6));
    EXPECT_FALSE(RejectLimit::parse("5").value().exceeded_for_good(5));
    EXPECT_FALSE(RejectLimit::parse("0%").value().exceeded_for_good(1000));
}

TEST(RejectLimit, RefusesAnythingElse)
{
    for (const char *text : {"", "%", "-1", "1.5", "5%%", "101%", "-1%", "nan%", "1e1%", "12abc",
                             "none", "99999999999999999999"})
        EXPECT_FALSE(RejectLimit::parse(text).has_value()) << text;
}

} // namespace
} // namespace restock::core
