// Gathers the statistics that ANALYZE would.
#pragma once

#include "pg/server.h"

namespace restock {

// Like ANALYZE, it skips a table that the caller may not analyze.
void analyze_table(Oid relid);

} // namespace restock
