#include "mview/states.h"

#include "mview/used_keys.h"
#include "pg/types.h"

namespace restock {
namespace {

// The columns of mview_states.
enum StateColumn {
    part_column = 1,
    considered_column,
    untracked_column,
    refreshed_at_column,
    definition_column,
    horizon_column,
    sources_column,
    matched_joins_column,
    groupings_column
};

struct Recorded {
    int64 identity;
    int64 fingerprint;

    Oid leaf() const { return static_cast<Oid>(identity); }
};

struct State {
    Oid part;
    PartRecord record;
    uint64 definition;
    Horizon horizon;
    std::span<Recorded> sources; // in order of identity
    JoinSet matched_joins;
    std::optional<std::span<int64>> groupings;

    const Recorded *find(const Source &source) const
    {
        const auto found =
            std::partition_point(sources.begin(), sources.end(),
                                 [&](const Recorded &r) { return r.identity < source.identity(); });
        return found != sources.end() && found->identity == source.identity() ? &*found : nullptr;
    }
};

Vector<State> read_states(int32 id, Snapshot snapshot)
{
    Vector<State> states;
    scan_own_rows("mview_states", Int32GetDatum(id), snapshot, [&](const OwnRow &row) {
        PartRecord record{DatumGetBool(row[considered_column]), nullptr, std::nullopt};
        if (const std::optional<Datum> untracked = row.optional(untracked_column))
            record.untracked = TextDatumGetCString(*untracked);
        if (const std::optional<Datum> time = row.optional(refreshed_at_column))
            record.refreshed_at = DatumGetTimestampTz(*time);
        const std::span<int64> pairs = copy_int8_array(row[sources_column]);
        states.push_back({DatumGetObjectId(row[part_column]),
                          record,
                          DatumGetUInt64(row[definition_column]),
                          Horizon::from_datum(row[horizon_column]),
                          {reinterpret_cast<Recorded *>(pairs.data()), pairs.size() / 2},
                          DatumGetUInt64(row[matched_joins_column]),
                          std::nullopt});
        if (const std::optional<Datum> groupings = row.optional(groupings_column))
            states.back().groupings = copy_int8_array(*groupings);
    });
    // An old snapshot may see two states of a part: its own transaction's is the later.
    std::sort(states.begin(), states.end(), [](const State &a, const State &b) {
        return a.part != b.part ? a.part < b.part : a.record.refreshed_at > b.record.refreshed_at;
    });
    return states;
}

const char *name_of(Oid leaf)
{
    const char *name = get_rel_name(leaf);
    return name != nullptr ? psprintf("\"%s\"", name) : "a table";
}

// One batch of the log, arranged for look-up.
class LogBatch {
public:
    explicit LogBatch(std::span<LoggedChange> changes)
    {
        const size_t without_key =
            std::partition(changes.begin(), changes.end(),
                           [](const LoggedChange &change) { return !change.key.has_value(); }) -
            changes.begin();
        unkeyed_ = changes.first(without_key);
        keyed = changes.subspan(without_key);
        std::sort(keyed.begin(), keyed.end(), [](const LoggedChange &a, const LoggedChange &b) {
            return std::pair(a.tag, a.key) < std::pair(b.tag, b.key);
        });
        std::sort(unkeyed_.begin(), unkeyed_.end(),
                  [](const LoggedChange &a, const LoggedChange &b) { return a.leaf < b.leaf; });
    }

    bool has_write_to(const Source &source, const Horizon &after) const
    {
        auto change =
            std::partition_point(unkeyed_.begin(), unkeyed_.end(),
                                 [&](const LoggedChange &c) { return c.leaf < source.leaf; });
        for (; change != unkeyed_.end() && change->leaf == source.leaf; change++)
            if (!after.covers(*change, source.role == Source::Role::own))
                return true;
        return false;
    }

    std::span<LoggedChange> keyed; // by tag and key

private:
    std::span<LoggedChange> unkeyed_;
};

class Judge {
public:
    Judge(const Survey &survey, const PendingChanges &pending)
        : survey_(survey), pending_(pending),
          states_(read_states(survey.state_id(), survey.snapshot)), used_keys_(survey)
    {
    }

    // Returns whether the log has entries.
    bool judge(std::span<PartSurvey> parts)
    {
        for (PartSurvey &part : parts)
            compare_sources(part);
        bool has_entries = false;
        read_change_log(survey_.mview.id, survey_.snapshot, [&](std::span<LoggedChange> changes) {
            has_entries = true;
            const LogBatch batch(changes);
            for (PartSurvey &part : parts)
                if (const State *state = state_of(part))
                    consult_log(part, *state, batch);
        });
        for (PartSurvey &part : parts)
            conclude(part);
        return has_entries;
    }

private:
    const State *state_of(const PartSurvey &part) const
    {
        const State *state =
            std::partition_point(states_.begin(), states_.end(),
                                 [&](const State &s) { return s.part < part.part.relid; });
        return state != states_.end() && state->part == part.part.relid ? state : nullptr;
    }

    void compare_sources(PartSurvey &part) const
    {
        for (const Source &source : part.sources)
            part.reads_pending |= pending_.changes(source.leaf);
        const State *state = state_of(part);
        part.was_recorded = state != nullptr;
        part.has_unrecorded_source = false;
        part.matched_joins = 0;
        part.groupings.reset();
        if (state == nullptr) {
            part.reason = why_not_empty(part);
            part.matched_joins = part.reason == nullptr ? all_joins : 0;
            return;
        }
        for (const Source &source : part.sources)
            part.has_unrecorded_source |=
                source.role == Source::Role::fact && state->find(source) == nullptr;
        part.refreshed_at = state->record.refreshed_at;
        part.reason = what_changed(part, *state);
        if (state->definition != survey_.fingerprint)
            return;
        part.matched_joins = state->matched_joins;
        part.groupings = state->groupings;
        for (const Source &source : part.sources)
            if (source.role == Source::Role::own && what_changed_in(source, *state) != nullptr)
                part.groupings.reset();
    }

    void consult_log(PartSurvey &part, const State &state, const LogBatch &batch)
    {
        for (const Source &source : part.sources) {
            const bool own = source.role == Source::Role::own;
            // A source that is not recorded matters only while it has rows.
            if (source.role == Source::Role::sibling || (part.reason != nullptr && !own) ||
                state.find(source) == nullptr || !batch.has_write_to(source, state.horizon))
                continue;
            if (own)
                part.groupings.reset();
            if (part.reason == nullptr)
                part.reason = psprintf(own ? "%s was written to directly" : "rows of %s changed",
                                       name_of(source.leaf));
        }
        if (part.reason == nullptr)
            part.reason = find_changed_key(part, state, batch.keyed);
    }

    void conclude(PartSurvey &part) const
    {
        if (part.reason != nullptr) {
            part.staleness = Staleness::stale;
        } else if (const State *state = state_of(part)) {
            part.reason = state->record.untracked;
            part.staleness = state->record.considered ? Staleness::considered_fresh
                             : part.reason != nullptr ? Staleness::stale
                                                      : Staleness::fresh;
        }
    }

    // A partition that was never computed is still right if it and all that feeds it are empty.
    const char *why_not_empty(const PartSurvey &part) const
    {
        if (part.part.bound == nullptr || survey_.definition.determinism.untracked != nullptr)
            return "not refreshed yet";
        for (const Source &source : part.sources) {
            if ((source.role != Source::Role::fact && source.role != Source::Role::own) ||
                !pending_.has_rows(source.leaf, survey_.snapshot))
                continue;
            return OidIsValid(part.part.relid)
                       ? "not refreshed yet"
                       : psprintf("the view has no partition for %s yet", name_of(source.leaf));
        }
        return nullptr;
    }

    const char *what_changed(PartSurvey &part, const State &state) const
    {
        const char *lost = find_lost_source(part, state);
        if (state.definition != survey_.fingerprint)
            return "a function, view or column that the query uses has changed";
        if (lost != nullptr)
            return lost;
        for (const Source &source : part.sources)
            if (const char *reason = what_changed_in(source, state))
                return reason;
        return nullptr;
    }

    const char *find_lost_source(PartSurvey &part, const State &state) const
    {
        Vector<int64> present;
        for (const Source &source : part.sources)
            present.push_back(source.identity());
        std::sort(present.begin(), present.end());
        const char *reason = nullptr;
        for (const Recorded &source : state.sources) {
            if (std::binary_search(present.begin(), present.end(), source.identity))
                continue;
            part.lost_a_source = true;
            part.reads_pending |= pending_.changes(source.leaf());
            reason =
                get_rel_name(source.leaf()) == nullptr || pending_.drops(source.leaf())
                    ? "a partition was dropped"
                    : psprintf("%s was detached, or no longer feeds it", name_of(source.leaf()));
        }
        return reason;
    }

    const char *what_changed_in(const Source &source, const State &state) const
    {
        if (source.role == Source::Role::sibling)
            return nullptr;
        const Recorded *recorded = state.find(source);
        if (recorded == nullptr)
            return pending_.has_rows(source.leaf, survey_.snapshot)
                       ? psprintf("%s is new", name_of(source.leaf))
                       : nullptr;
        if (pending_.replaces(source.leaf) ||
            static_cast<uint64>(recorded->fingerprint) != source.print.fingerprint)
            return psprintf(
                "%s was exchanged, truncated or rewritten, or its triggers were changed",
                name_of(source.leaf));
        return nullptr;
    }

    const char *find_changed_key(const PartSurvey &part, const State &state,
                                 std::span<const LoggedChange> keyed)
    {
        for (const BaseTable &table : survey_.definition.tables) {
            keys_.clear();
            for (const LoggedChange &change : keyed)
                if (change.tag == table.tag && !state.horizon.covers(change, false))
                    keys_.push_back(change.key.value_or(0));
            if (!keys_.empty() && used_keys_.includes_any(part.part.relid, table.tag, keys_))
                return psprintf("rows of %s that it uses changed", name_of(table.relid));
        }
        return nullptr;
    }

    const Survey &survey_;
    const PendingChanges &pending_;
    Vector<State> states_;
    UsedKeys used_keys_;
    Vector<int64> keys_;
};

} // namespace

void judge_parts(Survey &survey, const PendingChanges &pending)
{
    survey.has_log_entries = Judge(survey, pending).judge(survey.parts);
}

Vector<std::span<int64>> recorded_groupings(int32 mview_id, Snapshot snapshot)
{
    Vector<std::span<int64>> groupings;
    Oid previous = InvalidOid;
    for (const State &state : read_states(mview_id, snapshot))
        if (std::exchange(previous, state.part) != state.part && state.groupings.has_value())
            groupings.push_back(*state.groupings);
    return groupings;
}

Vector<Horizon> recorded_horizons(int32 mview_id, Snapshot snapshot)
{
    Vector<Horizon> horizons;
    scan_own_rows("mview_states", Int32GetDatum(mview_id), snapshot, [&](const OwnRow &row) {
        horizons.push_back(Horizon::from_datum(row[horizon_column]));
    });
    return horizons;
}

void record_state(const Survey &survey, const PartSurvey &part, const Horizon &horizon,
                  const PartRecord &record)
{
    Vector<Recorded> sources;
    for (const Source &source : part.sources)
        sources.push_back({source.identity(), static_cast<int64>(source.print.fingerprint)});
    std::sort(sources.begin(), sources.end(),
              [](const Recorded &a, const Recorded &b) { return a.identity < b.identity; });
    std::optional<Datum> time;
    if (record.refreshed_at.has_value())
        time = TimestampTzGetDatum(*record.refreshed_at);
    std::optional<Datum> groupings;
    if (part.groupings.has_value())
        groupings = int8_array(*part.groupings);
    insert_own_row("mview_states",
                   {Int32GetDatum(survey.state_id()), ObjectIdGetDatum(part.part.relid),
                    BoolGetDatum(record.considered), optional_text(record.untracked), time,
                    UInt64GetDatum(survey.fingerprint), horizon.to_datum(),
                    int8_array({reinterpret_cast<int64 *>(sources.data()), 2 * sources.size()}),
                    UInt64GetDatum(part.matched_joins), groupings});
}

} // namespace restock
