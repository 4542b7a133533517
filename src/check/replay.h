// A rejects table as a source: its corrected rows go in, and the others are rejected again.
#pragma once

#include "check/row_batch.h"

namespace restock {

bool is_replay(TupleDesc source, TupleDesc target);

// Rejects the rows that still have a NULL where a value could not be read.
void reject_uncorrected(RowBatch &batch);

} // namespace restock
