// The partitions that a publish needs.
#pragma once

#include "pg/locks.h"

namespace restock {

// Before a publish: creates the partitions that the source's rows lack, if the target has a window
// and is the caller's. The target must not be open.
void extend_window_for(Oid target, const char *source, LockBudget &locks);

} // namespace restock
