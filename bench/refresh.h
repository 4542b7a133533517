// The refresh cycle's three comparisons, for any star.
#pragma once

#include "star.h"

namespace restock::bench {

Comparison capture_comparison(const Star &star, const std::string &goal);
Comparison exchange_comparison(const Star &star, const std::string &goal);
Comparison publish_comparison(const Star &star, const std::string &goal);

// Parts that several of them use.
extern const char *const call_capture_rejects;
std::string stock_capture(const Star &star);
std::string stock_swap();

inline const char *const never_slower = "1x";

} // namespace restock::bench
