// Compares the rows of one part of a view with its query's.
#pragma once

#include "mview/history.h"

namespace restock {

// Raises 23000 unless the part, less its history, holds the rows that the query gives.
void verify_part(const Survey &survey, PartSurvey &part, const History *history,
                 const PendingChanges &pending);

} // namespace restock
