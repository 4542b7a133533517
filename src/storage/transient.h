// Tables and indexes that exist only inside a call. Nobody else ever sees them in the catalogs.
#pragma once

#include "pg/memory.h"

namespace restock {

// An empty heap with the given columns, and the owner, options, tablespace and persistence of
// `place`. It has no constraints.
Relation create_transient_table(TupleDesc columns, Relation place, bool with_toast = true);

// An unlogged one for private use.
Relation create_scratch_table(TupleDesc columns, Relation place);

// An unbuilt index like the model, on a table with the layout of the model's own.
Relation create_transient_index(Relation table, Relation model);

// An empty, non-unique index that orders the table's first columns as the model orders its keys.
Relation create_scratch_index(Relation table, Relation model);

// The index's expressions and predicate as they read a table with the layout of its own.
IndexInfo *index_info_for(Relation table, Relation index);

// Rows that predate ADD COLUMN take that column from the catalog, so these values go with the file.
void trade_missing_values(Relation a, Relation b);
void copy_missing_values(Relation from, Relation to);

// The relation must be closed.
void drop_transient(Oid relid);

} // namespace restock
