// Row changes that bypass the planner and the executor.
#pragma once

#include "dimension/change_shape.h"

namespace restock::dimension {

// Whether an updater or appender on the leaf does all that a statement on the target would. Both
// are locked. The columns, by the target's numbers, are those that updates assign.
bool can_write_directly(const Target &target, const Leaf &leaf, std::span<const int> assigned);

// For a merge, whose new rows must have passed the checks.
bool can_write_directly(const ChangeShape &shape);
Tally write_directly(const ChangeShape &shape, RejectStore &rows);

} // namespace restock::dimension
