// Whether row changes can bypass the planner and the executor.
#pragma once

#include "dimension/target.h"

namespace restock::dimension {

// If so, an updater or appender on the leaf does all that a statement on the target would. Both
// are locked. The columns, by the target's numbers, are those that updates assign.
bool can_write_directly(const Target &target, const Leaf &leaf, std::span<const int> assigned);

} // namespace restock::dimension
