// Creating and dropping the partitions of a view.
#pragma once

#include "mview/survey.h"

namespace restock {

// Creates an empty table for a new part, with the view's indexes, and makes it the part's leaf.
// It is attached later, since attaching makes other publishers of the view wait.
void create_partition_table(const Survey &survey, PartSurvey &part);

// With take_from_default, the default partition loses the rows that the part has computed anew.
void attach_partition_table(const Survey &survey, const Part &part, bool take_from_default,
                            LockBudget &locks);

// A view's table has no key, and a publication for all tables would otherwise stop its refresh.
void give_replica_identity(Oid table);

} // namespace restock
