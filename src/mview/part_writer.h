// Replaces the rows of one part of a view.
#pragma once

#include "mview/history.h"
#include "mview/partials.h"
#include "mview/request.h"
#include "storage/swap.h"

namespace restock {

// Whether the table's rows must be deleted and inserted, because its files cannot be swapped.
bool needs_row_changes(Oid table);

// The ways in which a refresh may do without a swap.
struct Shortcuts {
    // The view's tables were made by this call, so nothing has recorded them as empty.
    bool fills_new_tables = false;
    // A part gets DELETE and INSERT if it and its fact's leaves have fewer bytes than this.
    uint64 insert_below = 0;

    // Ask before any of the parts is created.
    static Shortcuts of(const Survey &survey, const Request &request,
                        std::span<PartSurvey *const> parts, const PendingChanges &pending);
};

// Prepares the part's new rows, adds their swaps to the plan and to `pending`, and returns their
// number. History, if any, is carried over. The rows come from the partial aggregates, if given.
// The caller has locked the part and its sources.
uint64 write_part(const Survey &survey, PartSurvey &part, const History *history,
                  const Partials *partials, PendingChanges &pending, Shortcuts shortcuts,
                  SwapPlan &plan, LockBudget &locks);

} // namespace restock
