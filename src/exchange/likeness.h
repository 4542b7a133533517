// How alike a partition and a stage are: their columns, partitioning and indexes.
#pragma once

#include "pg/memory.h"

namespace restock {

// Raises an error that names the first column on which they differ. Order is free, and a domain
// matches its base type.
void require_same_columns(Relation partition, Relation stage);

struct LeafPair {
    Oid partition;
    Oid stage;
};

// The leaves that correspond; raises 42P17 unless the two are partitioned alike. Both trees are
// locked.
Vector<LeafPair> pair_leaves(Oid partition, Oid stage);

// Whether each index's entries would serve the other. The tables have one layout.
bool same_index(Relation a, Relation b);

// The expression with base types for domains, so that a stage's and a partition's compare equal.
Node *without_domains(const void *expression);

} // namespace restock
