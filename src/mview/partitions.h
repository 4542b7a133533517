// Creating and dropping the partitions of a view.
#pragma once

#include "mview/survey.h"

namespace restock {

// Creates an empty table for a new part, with the view's indexes, and makes it the part's leaf.
// It is attached later, since attaching makes other publishers of the view wait. Only a view
// that nobody else can see yet may get it at once, and this then returns true.
bool create_partition_table(const Survey &survey, PartSurvey &part);

// For a part that must be attached before it is computed: raises an error if the view has a default
// partition.
void refuse_locking_out_readers(const Survey &survey, const Part &part);

// The default partition loses the rows that the part has computed anew.
void take_from_default(const Survey &survey, const Part &part, LockBudget &locks);

// The caller has SHARE UPDATE EXCLUSIVE on the view, and its default tables to itself.
void attach_partition_table(const Survey &survey, const Part &part);

// A view's table has no key, and a publication for all tables would otherwise stop its refresh.
void give_replica_identity(Oid table);

} // namespace restock
