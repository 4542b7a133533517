// How alike a partition and a stage are: their columns, partitioning and indexes.
#pragma once

#include "pg/memory.h"

namespace restock {

struct LeafPair {
    Oid partition;
    Oid stage;
};

// The leaves that correspond. Raises an error unless the two have the same columns and are
// partitioned alike. Both trees are locked.
Vector<LeafPair> pair_leaves(Oid partition, Oid stage);

// Whether each index's entries would serve the other. The tables have one layout.
bool same_index(Relation a, Relation b);

// The expression with base types for domains, so that a stage's and a partition's compare equal.
Node *without_domains(const void *expression);

} // namespace restock
