// The state of one view under one snapshot: its parts, what each reads, and whether it is fresh.
#pragma once

#include "mview/change_log.h"
#include "mview/layout.h"
#include "mview/registry.h"
#include "mview/triggers.h"

namespace restock {

enum class Staleness { fresh, considered_fresh, stale, unusable };

// A table whose change would make a part stale.
struct Source {
    enum class Role { fact, other, own, sibling };

    Oid leaf;
    Role role;
    TriggerSet triggers;
    LeafPrint print;

    // One leaf may be a source in several ways.
    int64 identity() const
    {
        const int32 way = role == Role::own ? -1 : role == Role::sibling ? -2 : triggers.tag;
        return static_cast<int64>(static_cast<uint64>(way) << 32 | leaf);
    }
};

struct PartSurvey {
    Part part;
    Vector<Source> sources;
    Staleness staleness = Staleness::fresh;
    const char *reason = nullptr;
    std::optional<TimestampTz> refreshed_at;
    bool is_new = false; // the view had no such partition
    bool was_recorded = false;
    bool lost_a_source = false;
    bool has_unrecorded_source = false; // a leaf of the fact that its refresh did not know
    bool reads_pending = false; // one of its sources, then or now, is in the pending changes

    // What the refresh found out about the part's rows.
    JoinSet matched_joins = 0; // those at which it saw no unmatched row
    // Where each grouping set starts (grouping.h). Empty if that is unknown, or no longer true.
    std::optional<std::span<int64>> groupings;

    Vector<Oid> leaves(Source::Role role) const;
    // Why the log may miss a write to one of its sources, or nullptr.
    const char *why_untracked() const;
};

// The number under which a view's slices (partials.h) have their states and keys.
constexpr int32 slices_of(int32 mview_id)
{
    return -mview_id;
}

struct Survey {
    Mview mview;
    Definition definition;
    const char *unusable = nullptr; // if set, nothing below is
    Vector<AttrNumber> columns;     // of the table, for each column of the query
    uint64 fingerprint = 0;         // of the definition, as it applies to the table
    std::optional<Layout> layout;   // empty if the view is one part
    const char *why_no_layout = nullptr;
    Vector<Vector<Oid>> leaves; // of each of the definition's tables
    Vector<Oid> untracked;      // those leaves, and the view's, whose triggers are not all in order
    Vector<PartSurvey> parts;
    uint64 catalogs = 0; // their generation, before they were read
    Snapshot snapshot = InvalidSnapshot;
    bool has_log_entries = false;
    bool of_slices = false; // the parts are slices, and the query is the partial one

    int32 state_id() const { return of_slices ? slices_of(mview.id) : mview.id; }

    // Why the part cannot be called fresh even just after a refresh, or nullptr.
    const char *why_untracked(const PartSurvey &part) const;
    // Copies of the parts, as they were before they were judged.
    Vector<PartSurvey> unjudged_parts() const;
    // The view's own table, for tracking it like a fact table.
    BaseTable own_table() const;
};

// Call it as the view's owner. With no snapshot it takes the latest, which the caller unregisters.
// It locks the view and the tables that the query names, and none of their partitions.
// An earlier survey with the same pending changes may spare it the look at each partition.
Survey *survey_mview(const Mview &mview, const PendingChanges &pending, Snapshot snapshot,
                     const Survey *earlier = nullptr);

// The table's column for each of the query's, or else why they do not match.
const char *match_columns(const Query *query, Relation table, std::span<const int64> positions,
                          Vector<AttrNumber> &columns);

} // namespace restock
