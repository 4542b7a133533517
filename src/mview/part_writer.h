// Replaces the rows of one part of a view.
#pragma once

#include "mview/history.h"
#include "mview/partials.h"
#include "storage/swap.h"

namespace restock {

// Whether the table's rows must be deleted and inserted, because its files cannot be swapped.
bool needs_row_changes(Oid table);

// A part of this refresh gets DELETE and INSERT if it and its fact's leaves have fewer bytes than
// this. Ask before any of them is created.
uint64 room_for_inserts(const Survey &survey, std::span<PartSurvey *const> parts,
                        const PendingChanges &pending);

// Prepares the part's new rows, adds their swaps to the plan and to `pending`, and returns their
// number. History, if any, is carried over. The rows come from the partial aggregates, if given.
// The caller has locked the part and its sources.
uint64 write_part(const Survey &survey, PartSurvey &part, const History *history,
                  const Partials *partials, PendingChanges &pending, uint64 room, SwapPlan &plan,
                  LockBudget &locks);

} // namespace restock
