// Sorts one column of a sample as integers, without a call of its type's comparison for each pair.
#pragma once

#include "storage/batch.h"

namespace restock {

// The numbers of the column's values that are not NULL, counted from 0 through the batches, in the
// order of the operator. Equal values keep their order. Empty if they are beyond this.
Vector<uint32> order_of_values(const FormData_pg_attribute &column, Oid less_than,
                               std::span<TupleBatch *const> batches);

} // namespace restock
