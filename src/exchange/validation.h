// An exchange must leave every constraint of both tables true.
#pragma once

#include "pg/locks.h"

namespace restock {

// Raises an error for the first row of the stage that the partition would refuse; returns the
// number of rows. Conflicts among them are left to the index builds. `leaves` are the partition's.
uint64 validate_incoming(Oid partition, Oid stage, std::span<const Oid> leaves, LockBudget &locks);

// The same for a leaf's old rows, under those of its stage's valid constraints that it does not
// share.
void validate_outgoing(Relation partition, Relation stage, LockBudget &locks);

} // namespace restock
