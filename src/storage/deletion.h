// Deletes rows by their place, with all that a DELETE would fire.
#pragma once

#include "pg/memory.h"

namespace restock {

// The caller has checked its rights, and has kept writers out since it read the rows.
void delete_rows(Oid relid, std::span<ItemPointerData> tids);

} // namespace restock
