// restock.publish()
#include "check/rejects_table.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/progress.h"
#include "pg/query.h"
#include "pg/roles.h"
#include "pg/subtransaction.h"
#include "publish/destinations.h"
#include "window/for_publish.h"

namespace restock {
namespace {

struct Publish {
    Oid target;
    const char *source;
    const char *exceptions_into;
    const char *reject_limit;
    bool refresh;
    LockBudget locks;
    PublishOptions options;

    uint64 checked = 0;
    uint64 rejected = 0;
    uint64 skipped = 0;
    std::optional<int64> batch = {};
    Vector<Oid> partitions = {};
    Vector<Oid> refreshed = {};
};

const Vector<Oid> *partitions_arg(FunctionCallInfo fcinfo, int number, Oid target)
{
    if (PG_ARGISNULL(number))
        return nullptr;
    auto *partitions = make<Vector<Oid>>();
    ArrayIterator elements = array_create_iterator(PG_GETARG_ARRAYTYPE_P(number), 0, nullptr);
    Datum element = 0;
    bool is_null = false;
    while (array_iterate(elements, &element, &is_null)) {
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("only_partitions must not contain nulls"));
        if (!is_within(partitions->push_back(DatumGetObjectId(element)), target))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("%s in only_partitions is not a partition of \"%s\"",
                           DatumGetCString(DirectFunctionCall1(regclassout, element)),
                           get_rel_name(target)));
    }
    return partitions;
}

// The source as a rejects table to replay, or nullptr. It is locked so that no row is replayed
// twice.
TableSource *open_replay(const char *source, Relation target, LockBudget &locks)
{
    const Oid relid = source_relation(source);
    if (!OidIsValid(relid) || !has_privilege(relid, ACL_SELECT))
        return nullptr;
    Relation table = locks.open(relid, AccessShareLock);
    const bool replay = (table->rd_rel->relkind == RELKIND_RELATION || is_partitioned(table)) &&
                        is_rejects_table(RelationGetDescr(table)) &&
                        !is_rejects_table(RelationGetDescr(target));
    relation_close(table, NoLock);
    return replay ? open_stage(relid, true, locks) : nullptr;
}

// Rows that fail again stay, unless they have just been recorded anew in the same table.
void remove_replayed(const TableSource &replay, const RejectLog &log)
{
    IdSet &ids = replay.ids_read();
    if (!replay.heaps().contains(log.table()))
        for (auto id = log.ids().next(0); id; id = log.ids().next(*id + 1))
            ids.remove(*id);
    replay.remove(ids);
}

// Keeps no lock, and so is only a forecast.
bool may_bypass(Publish &call)
{
    Relation target = call.locks.open(call.target, AccessShareLock);
    const bool bypass = can_bypass_executor(target, call.options.mode);
    relation_close(target, AccessShareLock);
    return bypass;
}

void run(Publish &call)
{
    LockBudget &locks = call.locks;
    const bool dry_run = call.options.dry_run;
    require_privilege(call.target, ACL_INSERT);
    SwapPlan plan;
    Roll *roll =
        extend_window_for(call.target, call.source, may_bypass(call) ? &plan : nullptr, locks);
    const Vector<Attachment> attachments =
        roll != nullptr ? roll->attachments() : Vector<Attachment>();
    // Either lock holds off new constraints and triggers before we read them.
    locks.lock_ancestors(call.target);
    if (get_rel_relkind(call.target) == RELKIND_RELATION)
        lock_leaf(call.target, call.target, call.options.mode, locks);
    Relation target = locks.open(call.target, RowExclusiveLock);
    require_table(target);

    RejectLog log(target, call.exceptions_into, call.reject_limit);
    TableSource *replay = open_replay(call.source, target, locks);
    if (!dry_run)
        log.open(locks);
    if (replay != nullptr)
        replay->remember_ids();
    RowSource &source = replay != nullptr ? *replay : *open_source(call.source, locks);

    // Rows that bypass the executor bypass its row locks on the dimensions too. SHARE stands in for
    // those, until the commit shows the rows to whoever deletes a key.
    const bool bypass = can_bypass_executor(target, call.options.mode);
    if (roll != nullptr && !bypass)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("\"%s\" got a trigger or policy while rows were being published to it",
                       RelationGetRelationName(target)),
                errhint("Try again."));
    Checker checker(source, target,
                    {.duplicates = call.options.duplicates,
                     .dimension_lock = bypass ? ShareLock : AccessShareLock,
                     .attachments = attachments},
                    locks);
    Destinations destinations(target, call.options, checker, log, locks);
    call.checked = checker.run(destinations);
    source.close();
    log.enforce_limit(call.checked);

    progress::phase(progress::Phase::writing);
    call.skipped = destinations.insert();
    log.enforce_limit(call.checked);

    const Vector<LeafChange> changes =
        destinations.finish(plan, roll != nullptr ? roll->arrivals() : plan);
    table_close(target, NoLock);
    for (const LeafChange &change : changes)
        call.partitions.push_back(change.leaf);

    log.save(locks);
    if (replay != nullptr && !dry_run)
        remove_replayed(*replay, log);
    call.rejected = log.count();
    call.batch = log.batch();

    DependentRefresh *views =
        call.refresh
            ? prepare_dependent_refresh(call.target, changes, attachments, plan, locks, dry_run)
            : nullptr;
    if (!dry_run)
        plan.apply(locks);
    if (!dry_run && roll != nullptr)
        roll->finish_additions();
    if (call.refresh)
        call.refreshed = finish_dependent_refresh(views);
}

} // namespace

RESTOCK_FUNCTION(publish)
{
    const Oid target = relation_arg(fcinfo, 0);
    Publish call{
        .target = target,
        .source = text_arg(fcinfo, 1),
        .exceptions_into = optional_text_arg(fcinfo, 3),
        .reject_limit = text_arg(fcinfo, 4),
        .refresh = bool_arg(fcinfo, 6),
        .locks = LockBudget::from_interval(required_arg(fcinfo, 7)),
        .options = {static_cast<PublishMode>(choice_arg(fcinfo, 2, {"new", "append", "replace"})),
                    duplicates_arg(fcinfo, 5), bool_arg(fcinfo, 8),
                    partitions_arg(fcinfo, 9, target)},
    };
    require_writable("restock.publish()");
    progress::begin(progress::Call::publish, target);
    if (call.options.dry_run)
        run_and_roll_back([&] { run(call); });
    else
        run(call);
    progress::end();

    return_row(fcinfo, {call.checked, call.checked - call.rejected - call.skipped, call.rejected,
                        call.batch, regclass_array(call.partitions), regclass_array(call.refreshed),
                        call.skipped});
    return 0;
}

} // namespace restock
