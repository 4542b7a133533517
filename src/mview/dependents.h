// Refreshing the views that read a table, as part of the same swap that changes the table.
#pragma once

#include "mview/leaves.h"

namespace restock {

class SwapPlan;
class DependentRefresh;

// Does all the slow work for the caller's views, and adds their swaps to the plan. With dry_run it
// only works out which views those are. Call it last before the plan is applied, with no relation
// of the target open, and with locks that stop writers on the leaves to be swapped.
DependentRefresh *prepare_dependent_refresh(Oid target, std::span<const LeafChange> changes,
                                            std::span<const Attachment> attachments, SwapPlan &plan,
                                            LockBudget &locks, bool dry_run);

// Call it after the plan is applied and the tables are attached, or after a dry run. Returns the
// views, bases first.
Vector<Oid> finish_dependent_refresh(DependentRefresh *refresh);

} // namespace restock
