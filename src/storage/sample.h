// A random sample of a heap's rows, for its statistics.
#pragma once

#include "storage/batch.h"

namespace restock {

struct Sample {
    Vector<TupleBatch::Tuple> rows; // copies, in physical order
    BlockNumber blocks = 0;
    // Of the whole heap: exact if it has no more pages than rows were wanted.
    double live_rows = 0;
    double dead_rows = 0;
};

Sample sample_rows(Relation heap, int wanted);

} // namespace restock
