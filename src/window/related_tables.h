// Whom a change of partitions concerns, besides the table itself.
#pragma once

#include "pg/memory.h"

namespace restock {

// The tables at the other end of the table's foreign keys, in either direction. only_own leaves out
// the keys that it has from its parent.
Vector<Oid> tables_related_by_keys(Oid table, bool referenced, bool referencing,
                                   bool only_own = false);

} // namespace restock
