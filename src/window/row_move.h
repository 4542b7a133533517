// Moves waiting rows into new partitions by replacing the files of both sides with frozen ones.
// So no trigger fires, and every snapshot finds each row once, where the new bounds say it is.
#pragma once

#include "mview/dependents.h"
#include "storage/swap.h"
#include "window/schedule.h"

namespace restock {

// The additions are built, and the donors' writers are stopped. Applying the plan takes the rows
// out, and applying `arrivals` puts them in.
Vector<LeafChange> prepare_row_move(const Schedule &schedule, SwapPlan &plan, SwapPlan &arrivals,
                                    LockBudget &locks);

PartitionBoundSpec *range_bound(Oid parent, const Range &range);

// The partition's bound, with another start.
PartitionBoundSpec *with_lower_bound(Oid parent, Oid partition, Key lower);

// Makes a partition start later. The caller has it and its parent to itself, and has taken out the
// rows below. Unlike DETACH and ATTACH, this scans nothing and leaves foreign keys in place.
void raise_lower_bound(Oid parent, Oid partition, Key lower);

} // namespace restock
