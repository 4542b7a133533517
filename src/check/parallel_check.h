// Shares the check of a large stage with parallel workers.
#pragma once

#include "check/checker.h"
#include "check/table_source.h"

namespace restock {

// As Checker::run(), for a handler that takes only rejects, and those in any order. Each worker
// runs a Checker of its own over the pages that it claims, and sends its rejects back.
uint64 check_with_workers(TableSource &source, Relation target, const CheckOptions &options,
                          RowHandler &handler, LockBudget &locks);

} // namespace restock
