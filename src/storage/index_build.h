// Fills new indexes. B-trees on plain columns share one scan; the server builds the rest.
#pragma once

#include "pg/memory.h"

namespace restock {

struct IndexJob {
    Relation model; // whose constraint is enforced, and named in errors
    Relation index; // unbuilt
};

// In a settled heap, every snapshot sees the same rows, so an index needs no other versions.
enum class HeapState { settled, in_use };

// The caller's lock must stop the heap's writers.
void build_indexes(Relation heap, std::span<const IndexJob> jobs, HeapState state);

} // namespace restock
