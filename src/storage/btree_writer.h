// Packs sorted entries into the pages of an empty B-tree.
#pragma once

#include "storage/btree_keys.h"
#include "storage/sorter.h"

namespace restock {

// Returns the number of entries. A duplicate in a unique index raises 23505, naming the model.
uint64 write_btree(Relation index, Relation model, const BtreeKeys &keys, Sorter &entries);

} // namespace restock
