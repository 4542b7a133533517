// The triggers that feed the log, and the fingerprints that catch what triggers cannot.
#pragma once

#include "mview/definition.h"
#include "pg/locks.h"

namespace restock {

// A set of three triggers. All views share one set on a fact table or a view's own table. On any
// other table a view has its own, which knows the key and the columns that it reads.
struct TriggerSet {
    int32 mview_id = 0;
    int32 tag = 0;

    static TriggerSet of(int32 mview_id, const BaseTable &table)
    {
        return table.tag == 0 ? TriggerSet{} : TriggerSet{mview_id, table.tag};
    }
};

struct LeafPrint {
    // Changes when the leaf gets another file, or its triggers are touched in any way.
    uint64 fingerprint = 0;
    // Why the log may miss writes to the leaf, or nullptr.
    const char *untracked = nullptr;
};

// Takes no lock.
LeafPrint fingerprint_leaf(Oid leaf, TriggerSet set);

// For a leaf that trades files. Two exchanges bring its old file back, perhaps with other rows.
void renew_fingerprint(Oid leaf);

// Makes sure that writes to the table's leaves are logged for the view, where the current role may
// arrange that. Locks out the table's writers only if there is something to add or mend,
// and returns whether there was.
bool ensure_tracking(int32 mview_id, const BaseTable &table, std::span<const Oid> leaves,
                     LockBudget &locks);

// Why the current role cannot have the table tracked, or nullptr.
const char *why_untrackable(int32 mview_id, const BaseTable &table);

// Drops the triggers that were made for other columns than the query now reads.
void remove_outdated_triggers(int32 mview_id, const Definition &definition, LockBudget &locks);

// Drops the view's watches, and the triggers that no other view needs.
void remove_tracking(int32 mview_id, Oid mview_table, LockBudget &locks);

} // namespace restock
