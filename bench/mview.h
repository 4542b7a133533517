// Settings for the two sides of a comparison of views.
#pragma once

#include "comparison.h"

namespace restock::bench {

// The stock side gets as much memory as a refresh may use.
std::string with_our_memory(const std::string &sql);

// The last query's rows are kept in the table "answer", to compare the two sides.
Script with_rewrite(const std::string &setting, Script queries);

} // namespace restock::bench
