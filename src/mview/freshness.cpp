#include "mview/freshness.h"

#include "mview/history.h"
#include "mview/states.h"
#include "pg/catalog_cache.h"
#include "pg/subtransaction.h"

extern "C" {
#include "common/hashfn.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

// The half of a survey that comes from the catalogs. Its parts are judged anew for each snapshot.
struct Structure {
    const char *obstacle = nullptr;
    const Survey *survey = nullptr;
    Vector<bool> overlaps_history;
    Vector<size_t> pieces_without_part;
    Vector<const char *> key_names;
    Vector<Source> sources; // each once
    uint64 records = 0;     // for a calendar
    // Of the last snapshot that the fingerprints were read after.
    mutable uint64 checked_commits = 0;
};

CatalogCache<Structure> structures;

bool is_locked_against_readers(Oid table)
{
    if (!ConditionalLockRelationOid(table, AccessShareLock))
        return true;
    UnlockRelationOid(table, AccessShareLock);
    return false;
}

bool follows_calendar(const Survey &survey)
{
    return survey.layout.has_value() && survey.layout->mapping.kind == Mapping::Kind::calendar;
}

// Such a layout depends on the calendar's rows. A change to those shows in the log or, once a
// refresh has trimmed that, in the states.
uint64 hash_records(const Mview &mview, Snapshot snapshot)
{
    uint64 hash = 0;
    for (const Horizon &horizon : recorded_horizons(mview.id, snapshot))
        hash = hash_combine64(hash, horizon.hash());
    read_change_log(mview.id, snapshot, [&](std::span<LoggedChange> changes) {
        for (const LoggedChange &change : changes)
            if (change.tag != any_write)
                hash = hash_combine64(hash_combine64(hash, change.writer), change.command);
    });
    return hash;
}

// A refresh reads the latest rows, of which the transaction's own snapshot may see too few.
bool is_ahead_of_snapshot(const Mview &mview, Snapshot snapshot)
{
    const FullTransactionId own = GetTopFullTransactionIdIfAny();
    if (!IsolationUsesXactSnapshot() || !FullTransactionIdIsValid(own))
        return false;
    // Only a horizon of this transaction covers anything that it did.
    const LoggedChange start{InvalidOid, any_write, std::nullopt,
                             static_cast<int64>(U64FromFullTransactionId(own)), -1};
    const Vector<Horizon> horizons = recorded_horizons(mview.id, snapshot);
    return std::ranges::any_of(
        horizons, [&](const Horizon &horizon) { return horizon.covers(start, false); });
}

// The same for snapshots that see the same transactions as ended.
uint64 hash_commits(Snapshot snapshot)
{
    uint64 hash = hash_bytes_uint32_extended(snapshot->xmax, 1);
    for (const TransactionId running : std::span(snapshot->xip, snapshot->xcnt))
        hash += hash_bytes_uint32_extended(running, 0);
    for (const TransactionId running : std::span(snapshot->subxip, snapshot->subxcnt))
        hash += hash_bytes_uint32_extended(running, 0);
    return hash;
}

void list_sources(Structure &structure)
{
    Vector<Source> &sources = structure.sources;
    for (const PartSurvey &part : structure.survey->parts)
        for (const Source &source : part.sources)
            if (source.role != Source::Role::sibling)
                sources.push_back(source);
    std::sort(sources.begin(), sources.end(),
              [](const Source &a, const Source &b) { return a.identity() < b.identity(); });
    const auto same = [](const Source &a, const Source &b) { return a.identity() == b.identity(); };
    sources.resize(std::unique(sources.begin(), sources.end(), same) - sources.begin());
}

void survey_structure(Structure &structure, const Mview &mview, Snapshot snapshot)
{
    const Survey &survey = *(structure.survey = survey_mview(mview, {}, snapshot));
    structure.obstacle = survey.unusable;
    if (survey.unusable != nullptr)
        return;
    list_sources(structure);
    structure.checked_commits = hash_commits(snapshot);
    for (size_t table = 0; table < survey.definition.tables.size(); table++)
        structure.key_names.push_back(key_name(survey.definition, table));
    if (follows_calendar(survey))
        structure.records = hash_records(mview, snapshot);

    const History *history = mview.keep_history ? make<History>(survey) : nullptr;
    Vector<bool> feeds;
    feeds.resize(survey.layout.has_value() ? survey.layout->pieces.size() : 0);
    for (const PartSurvey &part : survey.parts) {
        structure.overlaps_history.push_back(history != nullptr && history->may_hold_some_of(part));
        for (const size_t piece : part.part.pieces)
            feeds[piece] = true;
    }
    for (size_t piece = 0; piece < feeds.size(); piece++)
        if (!feeds[piece])
            structure.pieces_without_part.push_back(piece);
}

bool still_stands(const Structure &structure, Snapshot snapshot, Scrutiny scrutiny)
{
    if (structure.obstacle != nullptr)
        return true;
    const Survey &survey = *structure.survey;
    if (follows_calendar(survey) && structure.records != hash_records(survey.mview, snapshot))
        return false;
    // A commit shows in snapshots before its invalidations arrive. Those of DISABLE TRIGGER would
    // be the only sign of the writes that followed it.
    const uint64 commits = hash_commits(snapshot);
    if (scrutiny == Scrutiny::for_planning || commits == structure.checked_commits)
        return true;
    for (const Source &source : structure.sources)
        if (fingerprint_leaf(source.leaf, source.triggers).fingerprint != source.print.fingerprint)
            return false;
    structure.checked_commits = commits;
    return true;
}

// nullptr if the survey would have to wait.
const Structure *structure_of(const Mview &mview, Snapshot snapshot, Scrutiny scrutiny)
{
    AcceptInvalidationMessages();
    const Structure *known = structures.find(mview.id);
    if (known != nullptr && still_stands(*known, snapshot, scrutiny))
        return known;
    if (is_definition_locked(mview))
        return nullptr;
    return &structures.add(mview.id, [&](Structure &structure) {
        // The survey keeps its argument, which must last as long.
        const std::optional<Mview> current = find_mview_by_id(mview.id);
        if (!current.has_value())
            structure.obstacle = "the view was dropped";
        else if (const char *error = inspect_mview(
                     *current, [&] { survey_structure(structure, *current, snapshot); }))
            structure.obstacle = error;
    });
}

bool has_locked_source(const Structure &structure)
{
    return std::ranges::any_of(structure.sources, [](const Source &source) {
        return is_locked_against_readers(source.leaf);
    });
}

void judge(Freshness &freshness, const Structure &structure, Snapshot snapshot)
{
    Survey &survey = freshness.survey = *structure.survey;
    survey.snapshot = snapshot;
    survey.parts = structure.survey->unjudged_parts();
    const PendingChanges none;
    judge_parts(survey, none);
    freshness.fact_leaves = std::ranges::count_if(
        structure.sources, [](const Source &source) { return source.role == Source::Role::fact; });

    // A new partition of the fact ends a period's retirement, but only a refresh removes its rows.
    for (size_t i = 0; i < survey.parts.size(); i++)
        freshness.may_hold_history.push_back(
            structure.overlaps_history[i] ||
            (survey.mview.keep_history && survey.parts[i].has_unrecorded_source));
    if (!survey.layout.has_value())
        return;
    for (const size_t piece : structure.pieces_without_part) {
        const Vector<Oid> &leaves = survey.layout->pieces[piece].leaves;
        if (std::ranges::any_of(leaves, [&](Oid leaf) { return none.has_rows(leaf, snapshot); }))
            freshness.stray_pieces.push_back(piece);
    }
}

// False if that would mean waiting. The query need not have locked all of the view's tables.
bool read_keys(Freshness &freshness, const Structure &structure, Snapshot snapshot)
{
    const Definition &definition = structure.survey->definition;
    size_t locked = 0;
    while (locked < definition.tables.size() &&
           ConditionalLockRelationOid(definition.tables[locked].relid, AccessShareLock))
        locked++;
    const bool has_all =
        locked == definition.tables.size() && relation_exists(structure.survey->mview.definition);
    if (has_all)
        freshness.joins = keyed_joins(definition, snapshot);
    while (locked > 0)
        UnlockRelationOid(definition.tables[--locked].relid, AccessShareLock);
    freshness.key_names = structure.key_names;
    return has_all;
}

uint64 digest_of(const Freshness &freshness)
{
    uint64 hash = freshness.survey.fingerprint;
    const auto add = [&](uint64 value) { hash = hash_combine64(hash, value); };
    add(freshness.joins.validated);
    add(freshness.joins.relied_on);
    for (size_t i = 0; i < freshness.survey.parts.size(); i++) {
        const PartSurvey &part = freshness.survey.parts[i];
        add(static_cast<uint64>(part.staleness));
        add(part.matched_joins);
        add(part.was_recorded);
        add(part.groupings.has_value());
        add(freshness.may_hold_history[i]);
        for (const Source &source : part.sources)
            add(source.leaf);
    }
    for (const size_t piece : freshness.stray_pieces)
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a layout has pieces
        for (const Oid leaf : freshness.survey.layout->pieces[piece].leaves)
            add(leaf);
    return hash;
}

} // namespace

bool is_definition_locked(const Mview &mview)
{
    Vector<Oid> tables = tables_named_by(mview);
    tables.push_back(mview.definition);
    tables.push_back(mview.table);
    return std::ranges::any_of(tables, is_locked_against_readers);
}

const char *inspect_mview(const Mview &mview, void (*body)(void *), void *argument)
{
    const ErrorData *error = try_in_subtransaction(
        [&] { run_and_roll_back([&] { run_as_view_owner(mview, [&] { body(argument); }); }); });
    return error != nullptr ? psprintf("the view cannot be examined: %s", error->message) : nullptr;
}

const Freshness &freshness_of(const Mview &mview, Snapshot snapshot, Scrutiny scrutiny)
{
    Freshness &freshness = *make<Freshness>();
    const Structure *structure = structure_of(mview, snapshot, scrutiny);
    freshness.obstacle = structure != nullptr ? structure->obstacle : locked_out;
    if (structure == nullptr || freshness.obstacle != nullptr)
        return freshness;
    if (is_ahead_of_snapshot(mview, snapshot))
        freshness.obstacle = "this transaction has refreshed the view, perhaps with rows that its "
                             "snapshot does not see: commit, or use READ COMMITTED";
    else if ((scrutiny == Scrutiny::for_planning && has_locked_source(*structure)) ||
             !read_keys(freshness, *structure, snapshot))
        freshness.obstacle = locked_out;
    if (freshness.obstacle != nullptr)
        return freshness;
    judge(freshness, *structure, snapshot);
    freshness.digest = digest_of(freshness);
    return freshness;
}

} // namespace restock
