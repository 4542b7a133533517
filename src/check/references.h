// Foreign keys that point at tables whose rows are about to be swapped out.
#pragma once

#include "storage/swap.h"

namespace restock {

// Raises 23503 if a row refers to a key that one of the tables has now and will not have once the
// plan is applied. Locks the referring tables against writers, so that this stays true.
void check_references(std::span<const Oid> tables, const SwapPlan &plan, LockBudget &locks);

} // namespace restock
