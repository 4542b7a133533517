// Creates a partition in the image of an existing one.
#pragma once

#include "pg/locks.h"

namespace restock {

// The new partition gets the model's owner, grants, storage options, tablespace, replica identity
// and subpartitions; with no model, the parent's owner. It is built apart and then attached, so the
// parent's readers and writers carry on. Call it under pinned settings.
Oid create_partition(Oid parent, const RangeVar *name, const char *bound, Oid model,
                     LockBudget &locks);

// The tables at the other end of the table's foreign keys, in either direction.
Vector<Oid> tables_related_by_keys(Oid table, bool referenced, bool referencing);

} // namespace restock
