// Gathers the statistics that ANALYZE would.
#pragma once

#include "pg/locks.h"

namespace restock {

// Like ANALYZE, it skips a table that the caller may not analyze.
void analyze_table(Oid relid);

// For a table that others can see, where the row of pg_class may have to wait for a GRANT.
void analyze_table(Oid relid, LockBudget &locks);

} // namespace restock
