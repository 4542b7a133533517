#include "publish/publication.h"

#include "pg/catalog.h"
#include "pg/progress.h"
#include "pg/roles.h"
#include "publish/destinations.h"
#include "window/for_publish.h"

namespace restock {
namespace {

// The partitions that this publish is to fill and attach, if any.
WindowExtension *extend_window(Oid target_id, const Feed &feed, PublishMode mode, LockBudget &locks)
{
    WindowExtension *window = WindowExtension::if_needed(target_id, feed.preview(), locks);
    if (window == nullptr)
        return nullptr;
    // Keeps no lock, and so is only a forecast.
    Relation target = locks.open(target_id, AccessShareLock);
    const bool bypass = can_bypass_executor(target, mode);
    relation_close(target, AccessShareLock);
    return window->begin(bypass, mode == PublishMode::append) ? window : nullptr;
}

// Either lock holds off new constraints and triggers before we read them.
Relation open_target(Oid target_id, PublishMode mode, LockBudget &locks)
{
    locks.lock_ancestors(target_id);
    if (get_rel_relkind(target_id) == RELKIND_RELATION)
        lock_leaf(target_id, target_id, mode, locks);
    Relation target = locks.open(target_id, RowExclusiveLock);
    require_table(target);
    return target;
}

} // namespace

Published publish_rows(Oid target_id, Feed &feed, const PublishOptions &options, LockBudget &locks)
{
    const bool dry_run = options.dry_run;
    require_privilege(target_id, ACL_INSERT);
    SwapPlan plan;
    WindowExtension *window = extend_window(target_id, feed, options.mode, locks);
    const auto attachments = [&] {
        return window != nullptr ? window->attachments() : Vector<Attachment>();
    };
    Relation target = open_target(target_id, options.mode, locks);

    RejectLog log(target, feed.rejects.table, feed.rejects.limit, feed.rejects.listener);
    feed.lock(target, locks);
    if (!dry_run)
        log.open(locks);
    RowSource &source = feed.open(target, locks);

    const bool bypass = can_bypass_executor(target, options.mode);
    if (window != nullptr && !bypass)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("\"%s\" got a trigger or policy while rows were being published to it",
                       RelationGetRelationName(target)),
                errhint("Try again."));
    // An INSERT locks the keys that it needs itself.
    KeyGuard keys;
    Checker checker(source, target,
                    {.duplicates = options.duplicates,
                     .keeping = {bypass && !dry_run ? &keys.watch() : nullptr},
                     .attachments = attachments(),
                     .every_leaf = options.whole_table},
                    locks);
    Destinations destinations(target, options, checker, log, locks);
    Published result;
    result.checked = checker.run(destinations);
    source.close();
    log.enforce_limit(result.checked);

    progress::phase(progress::Phase::writing);
    result.skipped = destinations.insert();
    log.enforce_limit(result.checked);

    Vector<LeafChange> changes =
        destinations.finish(plan, window != nullptr ? window->arrivals() : plan, keys);
    table_close(target, NoLock);
    for (const LeafChange &change : changes)
        result.partitions.push_back(change.leaf);

    log.save(locks);
    if (!dry_run)
        feed.consumed(log);
    result.rejected = log.count();
    result.batch = log.batch();

    DependentRefresh *views = nullptr;
    const auto prepare_views = [&] {
        if (options.refresh)
            views =
                prepare_dependent_refresh(target_id, changes, attachments(), plan, locks, dry_run);
    };
    if (window != nullptr && !dry_run) {
        window->prepare(changes, plan);
        window->run_giving_way(plan, prepare_views);
    } else {
        prepare_views();
    }
    plan.join(keys);
    if (!dry_run)
        plan.apply(locks);
    if (!dry_run && window != nullptr)
        window->finish();
    if (options.refresh)
        result.refreshed = finish_dependent_refresh(views);
    return result;
}

} // namespace restock
