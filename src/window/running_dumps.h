// Keeps a move of rows between partitions away from pg_dump.
//
// pg_dump lists the partitions under its snapshot, and locks them only later. If a move commits in
// between, it copies the donor without the moved rows and does not know of their new partition. No
// lock shows a dump at that stage, so we go by its application name.
#pragma once

#include "pg/locks.h"

namespace restock {

// Waits for the dumps of this database that are running, and makes this transaction fail at commit,
// with 40001, if another has begun by then.
void keep_clear_of_dumps(LockBudget &locks);

} // namespace restock
