// Prepares two leaves to trade rows. Each keeps its own definition and indexes.
#pragma once

#include "storage/swap.h"

namespace restock {

// Of the partition's indexes.
struct IndexCounts {
    int carried = 0;
    int built = 0;
};

// Both are locked against writers, and have the same columns. stage_writer is the newest.
void prepare_trade(Relation partition, Relation stage, TransactionId stage_writer, SwapPlan &plan,
                   IndexCounts &counts);

} // namespace restock
