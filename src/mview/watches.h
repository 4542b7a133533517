// A watch has the changes to a table and its partitions logged for one view. The shared triggers
// serve the watches with every_write.
#pragma once

#include "mview/own_table.h"
#include "mview/registry.h"

namespace restock {

bool is_watched(Oid base, int32 mview_id, bool every_write);
bool needs_shared_triggers(Oid base);
// The views that are told of changes to the table, which the caller has locked.
Vector<int32> views_watching(Oid table);

// Calls visit(mview_id, every_write) for the watches on the leaf and on its ancestors.
// Reads the latest watches: whoever adds one waits for the table's writers first.
template <typename Visit>
void for_each_watch(Oid leaf, Visit &&visit)
{
    for (const Oid base : with_ancestors(leaf))
        scan_own_rows(
            "mview_watches", ObjectIdGetDatum(base), InvalidSnapshot,
            [&](const OwnRow &row) { visit(DatumGetInt32(row[1]), DatumGetBool(row[2])); });
}

// Needs a lock that stops the table's writers.
void add_watch(Oid base, int32 mview_id, bool every_write);
// Returns the tables that were watched.
Vector<Oid> remove_watches(int32 mview_id);

} // namespace restock
