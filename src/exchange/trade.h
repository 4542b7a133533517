// Prepares two leaves to trade rows. Each keeps its own definition and indexes.
#pragma once

#include "storage/swap.h"

namespace restock {

// Of the partition's indexes.
struct IndexCounts {
    int carried = 0;
    int built = 0;
};

// Both are locked against writers, and have the same columns.
void prepare_trade(Relation partition, Relation stage, SwapPlan &plan, IndexCounts &counts);

} // namespace restock
