// The custom scan that streams a partition join, where a function scan would spool it.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace restock::join {

// A plan's custom_exprs are the call's arguments. Its custom_private is the RangeTblFunction, and
// its custom_scan_tlist has the columns that the query uses.
extern const CustomScanMethods scan_methods;

// Raises 42804 unless the function returns a row.
void require_row_result(TypeFuncClass result);

} // namespace restock::join
