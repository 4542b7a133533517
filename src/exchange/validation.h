// An exchange must leave every constraint of both tables true.
#pragma once

#include "check/checker.h"
#include "exchange/key_guard.h"

namespace restock {

// Raises an error for the first row that the target would refuse. Closes the source, and returns
// the number of its rows.
uint64 validate(RowSource &source, Relation target, CheckOptions options, LockBudget &locks,
                const IdSet *only_rows = nullptr);

struct Validated {
    uint64 rows;
    TransactionId newest_writer;
};

// Raises an error for the first row of the stage that the partition would refuse. Conflicts among
// the rows are left to the index builds. `leaves` are those of both tables.
Validated validate_incoming(Oid partition, Oid stage, std::span<const Oid> leaves, KeyWatch &keys,
                            LockBudget &locks);

// The same for a leaf's old rows, under those of its stage's valid constraints that it does not
// share.
void validate_outgoing(Relation partition, Relation stage, KeyGuard &keys, LockBudget &locks);

} // namespace restock
