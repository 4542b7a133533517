// What each part of a view was computed from, and whether that still holds.
#pragma once

#include "mview/horizon.h"
#include "mview/survey.h"

namespace restock {

// Sets each part's staleness and reason. The staleness of underlying views is not considered.
void judge_parts(Survey &survey, const PendingChanges &pending);

struct PartRecord {
    bool considered;
    const char *untracked;
    std::optional<TimestampTz> refreshed_at;
};

void record_state(const Survey &survey, const PartSurvey &part, const Horizon &horizon,
                  const PartRecord &record);

// Each part's PartSurvey::groupings as the snapshot sees them, whether or not they still hold.
Vector<std::span<int64>> recorded_groupings(int32 mview_id, Snapshot snapshot);

// Of each state that the snapshot sees.
Vector<Horizon> recorded_horizons(int32 mview_id, Snapshot snapshot);

// Removes the states and keys of the parts for which the test holds.
template <typename Test>
void forget_parts(int32 mview_id, Test &&test)
{
    for (const char *table : {"mview_states", "mview_keys"})
        remove_own_rows(table, Int32GetDatum(mview_id), InvalidSnapshot,
                        [&](const OwnRow &row) { return test(DatumGetObjectId(row[1])); });
}

} // namespace restock
