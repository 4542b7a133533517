// The refresh cycle's comparisons, for any star.
#pragma once

#include "star.h"

namespace restock::bench {

Comparison capture_comparison(const Star &star);
Comparison exchange_comparison(const Star &star);
Comparison publish_comparison(const Star &star);

// Parts that several comparisons use.
std::string call_capture_rejects(const Star &star);
extern const char *const call_publish;
std::string stock_capture(const Star &star);
std::string stock_swap(const Star &star);

} // namespace restock::bench
