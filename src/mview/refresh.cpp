#include "mview/refresh.h"

#include "mview/part_verifier.h"
#include "mview/part_writer.h"
#include "mview/partitions.h"
#include "mview/used_keys.h"
#include "pg/catalog.h"
#include "pg/subtransaction.h"
#include "storage/heap_scan.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/partition.h"
}

namespace restock {
namespace {

// An opaque query must read the target itself, where the new rows are not yet.
bool can_follow_publish(const Survey &survey)
{
    return survey.unusable == nullptr && survey.definition.opaque == nullptr;
}

// No other publish can change the leaf before we end.
bool is_ours_alone(Oid leaf, const PendingChanges &pending)
{
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, leaf);
    return pending.replaces(leaf) ||
           (pending.changes(leaf) && LockHeldByMe(&tag, ShareRowExclusiveLock));
}

bool ensure_tracking(const Survey &survey, LockBudget &locks)
{
    const int32 id = survey.mview.id;
    // Of a partitioned table's many leaves, only those that lack a trigger need a look.
    const auto ensure = [&](const BaseTable &table, std::span<const Oid> leaves) {
        const bool is_tree = get_rel_relkind(table.relid) == RELKIND_PARTITIONED_TABLE;
        return ensure_tracking(id, table, is_tree ? std::span<const Oid>(survey.untracked) : leaves,
                               locks);
    };
    bool changed = ensure(survey.own_table(), {&survey.mview.table, 1});
    for (size_t i = 0; i < survey.definition.tables.size(); i++)
        changed |= ensure(survey.definition.tables[i], survey.leaves[i]);
    return changed;
}

} // namespace

bool lock_whole_mview(const Mview &mview, LockBudget &locks)
{
    locks.lock(mview.definition, ShareRowExclusiveLock);
    return relation_exists(mview.table) && find_mview(mview.table).has_value();
}

Survey *RefreshBatch::survey_now(const Mview &mview, const Survey *earlier)
{
    // The survey would wait for these without a limit.
    locks_.lock(mview.table, AccessShareLock);
    for (const Oid table : tables_named_by(mview))
        locks_.lock(table, AccessShareLock);
    return survey_mview(mview, pending_, InvalidSnapshot, earlier);
}

// Keeps no lock: whoever we are about to wait for will need its tables to itself.
Survey *RefreshBatch::look_ahead(const Mview &mview)
{
    Survey *survey = nullptr;
    run_and_roll_back([&] {
        survey = survey_now(mview, nullptr);
        UnregisterSnapshot(survey->snapshot);
        survey->snapshot = InvalidSnapshot;
    });
    return survey;
}

// Returns whether the survey still stands, because nothing had to be locked or tracked anew. Turns
// come before any lock on a source, which the publisher whose turn it is may be about to swap.
bool RefreshBatch::lock_parts(Work &work, Vector<Oid> &locked)
{
    const Mview &mview = work.survey->mview;
    bool stands = work.survey->snapshot != InvalidSnapshot;
    const auto note = [&](Oid relid) {
        if (!locked.contains(relid)) {
            locked.push_back(relid);
            stands = false;
        }
    };
    // Two publishers may need the same new partition, unless one has its only source to itself.
    for (const PartSurvey *part : work.parts) {
        const Vector<Oid> facts = part->leaves(Source::Role::fact);
        if (part->is_new && (facts.size() != 1 || !is_ours_alone(facts[0], pending_))) {
            locks_.take_turn(mview.definition);
            note(mview.definition);
        }
    }
    for (const PartSurvey *part : work.parts)
        if (!part->is_new)
            locks_.take_turn(part->part.relid);
    if (!work.parts.empty() && ensure_tracking(*work.survey, locks_)) {
        work.has_new_triggers = true;
        stands = false;
    }

    for (const PartSurvey *part : work.parts) {
        for (const Source &source : part->sources) {
            if (source.role == Source::Role::sibling)
                continue;
            if (source.role == Source::Role::own && relation_exists(source.leaf))
                relation_close(open_for_swap(source.leaf, ExclusiveLock, locks_), NoLock);
            else
                locks_.lock(source.leaf, AccessShareLock);
            note(source.leaf);
        }
    }
    return stands;
}

// Surveys until everything that the chosen parts touch was locked before the snapshot was taken.
// Returns false if there is nothing to do.
bool RefreshBatch::settle(Work &work, const Mview &mview)
{
    const bool for_publish = work.request.is_for_publish();
    Vector<Oid> locked;
    for (work.survey = look_ahead(mview);; work.survey = survey_now(mview, work.survey)) {
        if (!for_publish)
            require_usable(*work.survey, work.request);
        if (!for_publish || can_follow_publish(*work.survey))
            work.parts = choose_parts(*work.survey, work.request);
        else
            work.parts.clear();
        const bool has_work = !work.parts.empty() || (!for_publish && work.survey->has_log_entries);
        if (has_work && lock_parts(work, locked))
            return true;
        UnregisterSnapshot(work.survey->snapshot);
        if (!has_work)
            return false;
    }
}

// A log entry can go once every part that it concerns has been computed with it in view.
void RefreshBatch::forget_past(const Work &work)
{
    const Survey &survey = *work.survey;
    const bool for_publish = work.request.is_for_publish();
    Vector<Oid> kept;
    bool leaves_some_behind = false;
    for (PartSurvey &part : survey.parts) {
        if (work.parts.contains(&part))
            continue;
        kept.push_back(part.part.relid);
        leaves_some_behind |= for_publish ? part.reads_pending : part.staleness == Staleness::stale;
    }
    Vector<Oid> renewed;
    Vector<Oid> settled_leaves;
    for (const PartSurvey *part : work.parts) {
        renewed.push_back(part->part.relid);
        for (const Source &source : part->sources)
            if (source.role == Source::Role::own ||
                (source.role != Source::Role::sibling && pending_.changes(source.leaf)))
                settled_leaves.push_back(source.leaf);
    }
    // Another publisher may be at work on a partition that we cannot see.
    forget_parts(survey.mview.id, [&](Oid part) {
        return for_publish && survey.layout.has_value() ? renewed.contains(part)
                                                        : !kept.contains(part);
    });
    if (leaves_some_behind)
        return;
    if (for_publish)
        trim_change_log(survey.mview.id, survey.snapshot, settled_leaves);
    else
        trim_change_log(survey.mview.id, survey.snapshot);
}

void RefreshBatch::drop_later(Work &work, const Part &part)
{
    const Oid view = work.survey->mview.table;
    work.to_drop.push_back(part.relid);
    pending_.add_drop(part.relid);
    plan_.lock_also(view);
    if (const Oid default_partition = get_default_partition_oid(view);
        OidIsValid(default_partition))
        plan_.lock_also(default_partition);
    for (const Oid member : self_and_descendants(part.relid))
        plan_.lock_also(member);
}

void RefreshBatch::prepare_partials(Work &work)
{
    if (work.parts.empty() && !work.survey->layout.has_value())
        return;
    const bool computes = work.request.action == Request::Action::compute;
    Partials *partials = Partials::open(*work.survey, pending_,
                                        computes && work.request.parts == Request::Parts::all);
    if (partials == nullptr || !computes || !partials->complete())
        return;
    work.partials = partials;
    work.outcome.by_partition = partials->reused_some();
}

void RefreshBatch::prepare_parts(Work &work)
{
    const Survey &survey = *work.survey;
    const Request::Action action = work.request.action;
    History *history = survey.mview.keep_history ? make<History>(survey) : nullptr;
    const Shortcuts shortcuts = Shortcuts::of(survey, work.request, work.parts, pending_);
    bool gets_rows = false;
    for (PartSurvey *part : work.parts) {
        if (part->is_new && !create_partition_table(survey, *part)) {
            work.to_attach.push_back(&part->part);
            for (const Oid leaf : part->leaves(Source::Role::fact))
                gets_rows |= pending_.has_rows(leaf, survey.snapshot);
        }
    }
    // Only a partition is published with the view, and has its foreign keys.
    if (gets_rows && action == Request::Action::compute && needs_row_changes(survey.mview.table))
        attach_before_rows(work);

    for (PartSurvey *part : work.parts) {
        const char *untracked = survey.why_untracked(*part);
        work.records.push_back(
            {action == Request::Action::trust ||
                 (action == Request::Action::verify && untracked != nullptr),
             untracked,
             action == Request::Action::compute ? GetCurrentTimestamp() : part->refreshed_at});
        const bool is_all_history = history != nullptr && history->holds_all_of(*part);
        if (!is_all_history)
            work.outcome.partitions += static_cast<int>(part->part.leaves.size());
        if (action == Request::Action::compute && is_obsolete(survey, *part) &&
            !work.request.is_for_publish()) {
            drop_later(work, part->part);
            continue;
        }
        if (action == Request::Action::trust || is_all_history)
            part->matched_joins = record_used_keys(survey, *part, pending_);
        else if (action == Request::Action::verify)
            verify_part(survey, *part, history, pending_);
        else
            work.outcome.rows += write_part(survey, *part, history, work.partials, pending_,
                                            shortcuts, plan_, locks_);
        if (history != nullptr)
            history->remember(*part, pending_);
    }
}

void RefreshBatch::prepare(const Mview &mview, const Request &request)
{
    if (request.is_for_publish()) {
        locks_.lock(mview.definition, RowExclusiveLock);
        if (!find_mview(mview.table).has_value())
            return;
    } else if (!lock_whole_mview(mview, locks_)) {
        return;
    }
    for (Work &earlier : work_)
        if (!earlier.to_attach.empty() && reads_table(mview, earlier.outcome.mview))
            show_to_readers(earlier);

    Work &work = work_.push_back({nullptr, request, {}, {}, {}, {}, {}, {mview.table}});
    run_as_view_owner(mview, [&] {
        if (!settle(work, mview))
            return;
        work.outcome.by_partition = work.survey->layout.has_value();
        work.horizon = Horizon::of(work.survey->snapshot);
        forget_past(work);
        prepare_partials(work);
        prepare_parts(work);
        UnregisterSnapshot(work.survey->snapshot);
    });
}

bool RefreshBatch::would_prepare(const Mview &mview, const Request &request)
{
    Vector<PartSurvey *> parts;
    run_as_view_owner(mview, [&] {
        if (const Survey *survey = look_ahead(mview); can_follow_publish(*survey))
            for (PartSurvey *part : choose_parts(*survey, request))
                parts.push_back(part);
    });
    return !parts.empty();
}

// Takes the locks for attaching that readers do not mind.
void RefreshBatch::make_room(const Work &work)
{
    locks_.lock(work.survey->mview.table, ShareUpdateExclusiveLock);
    if (work.request.action == Request::Action::compute)
        run_as_view_owner(work.survey->mview, [&] {
            for (const Part *part : work.to_attach)
                take_from_default(*work.survey, *part, locks_);
        });
}

// For a view that reads this one.
void RefreshBatch::show_to_readers(const Work &work)
{
    const Oid view = work.survey->mview.table;
    const Vector<Oid> defaults = default_tables_of(view);
    if (std::ranges::any_of(
            defaults, [&](Oid table) { return pending_.has_rows(table, GetLatestSnapshot()); }))
        make_room(work);
    for (const Part *part : work.to_attach)
        if (!pending_.attaches(part->relid))
            pending_.add_attachment({view, part->relid, part->bound});
}

void RefreshBatch::attach_before_rows(Work &work)
{
    refuse_locking_out_readers(*work.survey, *work.to_attach[0]);
    make_room(work);
    attach(work);
}

void RefreshBatch::attach(Work &work)
{
    run_as_view_owner(work.survey->mview, [&] {
        for (const Part *part : work.to_attach)
            attach_partition_table(*work.survey, *part);
    });
    work.to_attach.clear();
}

void RefreshBatch::plan_new_partitions()
{
    bool is_waiting = false;
    for (Work &work : work_) {
        if (work.to_attach.empty())
            continue;
        make_room(work);
        const Vector<Oid> defaults = default_tables_of(work.survey->mview.table);
        // With no default partition, attaching stops no reader.
        if (defaults.empty())
            attach(work);
        for (const Oid table : defaults)
            plan_.lock_also(table);
        is_waiting |= !defaults.empty();
    }
    if (is_waiting)
        plan_.join(*this);
}

// The tables are still empty or small, so ATTACH has little to check in them.
void RefreshBatch::begin_swap()
{
    for (Work &work : work_)
        if (!work.to_attach.empty())
            attach(work);
}

// Our own locks have kept the swapped leaves still, so their fingerprints can be taken late.
void RefreshBatch::record_part(const Survey &survey, PartSurvey &part, const Horizon &horizon,
                               const PartRecord &record) const
{
    Vector<Source> sources;
    for (Source source : part.sources) {
        if (source.role == Source::Role::sibling)
            continue;
        if (source.role == Source::Role::own || pending_.replaces(source.leaf) ||
            pending_.attaches(source.leaf))
            source.print = fingerprint_leaf(source.leaf, source.triggers);
        sources.push_back(source);
    }
    if (part.part.bound != nullptr && part.part.bound->is_default)
        for (const Oid sibling : pending_.children_of(survey.mview.table))
            sources.push_back({sibling, Source::Role::sibling, {}, {}});
    part.sources = sources;
    record_state(survey, part, horizon, record);
}

// Rows that we have inserted into the view are logged like anybody's.
void RefreshBatch::forget_own_writes(const Work &work) const
{
    Vector<Oid> written;
    for (const PartSurvey *part : work.parts)
        for (const Oid leaf : part->part.leaves)
            if (pending_.changes(leaf) && !pending_.replaces(leaf))
                written.push_back(leaf);
    if (written.empty())
        return;
    Snapshot latest = register_latest_snapshot();
    trim_change_log(work.survey->mview.id, latest, written);
    UnregisterSnapshot(latest);
}

void RefreshBatch::record(Work &work)
{
    work.horizon.end_own_writes();
    forget_own_writes(work);
    for (size_t i = 0; i < work.parts.size(); i++)
        if (!pending_.drops(work.parts[i]->part.relid))
            record_part(*work.survey, *work.parts[i], work.horizon, work.records[i]);
    if (work.partials != nullptr)
        for (PartSurvey *slice : work.partials->renewed())
            record_part(work.partials->survey(), *slice, work.horizon,
                        {false, slice->why_untracked(), work.records[0].refreshed_at});
}

Vector<Outcome> RefreshBatch::finish()
{
    Vector<Outcome> outcomes;
    for (Work &work : work_) {
        for (const Oid partition : work.to_drop) {
            const ObjectAddress address{RelationRelationId, partition, 0};
            performDeletion(&address, DROP_RESTRICT, 0);
        }
        if (!work.parts.empty())
            record(work);
        if (!work.parts.empty() && work.has_new_triggers && !work.request.is_for_publish())
            remove_outdated_triggers(work.survey->mview.id, work.survey->definition, locks_);
        outcomes.push_back(work.outcome);
    }
    CommandCounterIncrement();
    return outcomes;
}

Vector<Outcome> run_refresh(std::span<const Mview> in_order, Oid subject, const Request &request)
{
    SwapPlan plan;
    LockBudget locks = LockBudget::from_setting();
    RefreshBatch batch(plan, locks);
    for (const Mview &mview : in_order)
        batch.prepare(mview, !OidIsValid(subject) || mview.table == subject
                                 ? request
                                 : Request{Request::Parts::stale});
    batch.plan_new_partitions();
    plan.apply(locks);
    return batch.finish();
}

} // namespace restock
