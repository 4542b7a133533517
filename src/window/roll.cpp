#include "window/roll.h"

#include "pg/catalog.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "window/row_move.h"
#include "window/running_dumps.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
}

namespace restock {

Roll::Roll(Oid table, LockBudget &locks) : locks_(&locks)
{
    Relation parent = locks.open_with_ancestors(table, ShareUpdateExclusiveLock);
    schedule_ = make<Schedule>(window_of(table), parent, locks);
    const bool is_referenced = !referencing_triggers(parent).empty();
    table_close(parent, NoLock);
    if (is_referenced)
        referencing_ = tables_related_by_keys(table, false, true);
}

void Roll::find_waiting_rows(bool expect_rows, bool dry_run)
{
    const bool moves =
        schedule_->count_waiting_rows() || expect_rows || OidIsValid(schedule_->split);
    if (!moves || dry_run)
        return;
    if (!schedule_->donors.empty() || expect_rows)
        keep_clear_of_dumps(*locks_);
    // The parent first: a writer that held it and waited for a donor would keep us out for good.
    locks_->lock(schedule_->window.table, ShareRowExclusiveLock);
    for (const Oid table : schedule_->catch_alls())
        for (const Oid member : locks_->lock_tree(table, ExclusiveLock))
            if (table == schedule_->split && get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
                ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot split foreign table \"%s\"", get_rel_name(member)));
    schedule_->count_waiting_rows();
}

void Roll::check_retirees(bool force) const
{
    for (const Retiree &retiree : schedule_->retirees) {
        if (retiree.addition != nullptr)
            continue;
        if (schedule_->window.retire != Retirement::detach)
            require_owner(retiree.range.relid);
        if (force || !retiree.has_rows || !XLogLogicalInfoActive())
            continue;
        for_each_leaf(retiree.range.relid, *locks_, [&](Oid relid) {
            Relation leaf = table_open(relid, NoLock);
            if (is_logically_replicated(leaf))
                ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("partition \"%s\" is published to logical subscribers",
                               RelationGetRelationName(leaf)),
                        errdetail("They would keep its rows."),
                        errhint("Truncate it first, or roll with force => true."));
            table_close(leaf, NoLock);
        });
    }
}

void Roll::prepare_additions(SwapPlan &plan)
{
    const Oid parent = schedule_->window.table;
    const Oid model = schedule_->model();
    const Vector<Retiree> &retirees = schedule_->retirees;
    const bool in_place = !retirees.empty() && retirees.back().addition == nullptr &&
                          schedule_->donors.empty() && can_create_in_place(parent, model);
    if (!in_place)
        with_pinned_settings([&] {
            for (Addition &addition : schedule_->additions)
                addition.table = make<NewPartition>(parent, addition.name, model, *locks_);
        });
    if (!schedule_->donors.empty())
        moves_ = prepare_row_move(*schedule_, plan, arrivals_, *locks_);
    // A query that has listed the partitions, and waits for a donor, would miss the moved rows.
    if (!schedule_->donors.empty() || OidIsValid(schedule_->split))
        exclusive_.push_back(parent);
    for (const Oid table : schedule_->catch_alls())
        for (const Oid member : each_oid(find_all_inheritors(table, NoLock, nullptr)))
            exclusive_.push_back(member);
}

void Roll::prepare_retirees()
{
    const Window &window = schedule_->window;
    const bool drops = Departure::drops(window);
    for (const Retiree &retiree : schedule_->retirees) {
        const bool is_new = retiree.addition != nullptr;
        const Oid partition = is_new ? retiree.addition->table->id() : retiree.range.relid;
        for (const Oid table :
             tables_to_lock_for_removal(window.table, partition, referencing_, drops))
            exclusive_.push_back(table);
        departures_.push_back(is_new ? nullptr : make<Departure>(window, partition, *locks_));
    }
}

Vector<Attachment> Roll::attachments() const
{
    const Schedule &schedule = *schedule_;
    const Oid parent = schedule.window.table;
    Vector<Attachment> attachments;
    for (const Addition &addition : schedule.additions)
        attachments.push_back({parent, addition.table->id(), range_bound(parent, addition.range)});
    if (OidIsValid(schedule.split))
        attachments.push_back(
            {parent, schedule.split,
             with_lower_bound(parent, schedule.split, schedule.additions.back().range.upper)});
    return attachments;
}

void Roll::prepare_views(ViewsOfRoll &views) const
{
    Vector<Oid> leaving;
    for (const Retiree &retiree : schedule_->retirees)
        leaving.push_back(retiree.addition != nullptr ? retiree.addition->table->id()
                                                      : retiree.range.relid);
    if (!moves_.empty()) {
        for (const LeafChange &move : moves_)
            views.pending().add(move);
        for (const Attachment &attachment : attachments())
            views.pending().add_attachment(attachment);
    }
    views.prepare(schedule_->window.table, leaving, !moves_.empty());
}

void Roll::prepare(SwapPlan &plan, ViewsOfRoll *views)
{
    const Schedule &schedule = *schedule_;
    if (schedule.additions.empty() && schedule.retirees.empty())
        return;
    if (!schedule.additions.empty())
        prepare_additions(plan);
    if (views != nullptr)
        prepare_views(*views);
    if (!schedule.retirees.empty())
        prepare_retirees();
    for (const Oid table : exclusive_)
        plan.lock_also(table);

    // ATTACH and DETACH would queue for these without a limit.
    if (!schedule.additions.empty() || schedule.window.retire != Retirement::drop ||
        !referencing_.empty())
        for (const Oid table :
             tables_related_by_keys(schedule.window.table, true, !referencing_.empty()))
            locks_->lock(table, ShareRowExclusiveLock);
}

void Roll::finish_additions()
{
    const Schedule &schedule = *schedule_;
    if (schedule.additions.empty() && schedule.retirees.empty())
        return;
    for (const Retiree &retiree : schedule.retirees)
        if (!retiree.has_rows && retiree.addition == nullptr &&
            has_rows_under(retiree.range.relid, *locks_))
            ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("empty partition \"%s\" received rows while it was being retired",
                           retiree.name->relname),
                    errhint("Try again."));

    with_pinned_settings([&] {
        if (OidIsValid(schedule.split))
            raise_lower_bound(schedule.window.table, schedule.split,
                              schedule.additions.back().range.upper);
        // Before any retirement, which may take their model.
        for (const Addition &addition : schedule.additions) {
            if (addition.table != nullptr)
                addition.table->attach(addition.bound);
            else
                create_in_place(schedule.window.table, addition.name, addition.bound,
                                schedule.model());
        }
        // ATTACH has found these tables empty, and so has had no bound or key to check.
        arrivals_.apply(*locks_);
    });
}

void Roll::finish_retirements()
{
    const Schedule &schedule = *schedule_;
    if (departures_.empty())
        return;
    with_pinned_settings([&] {
        for (size_t i = 0; i < departures_.size(); i++) {
            if (const Addition *addition = schedule.retirees[i].addition)
                departures_[i] = make<Departure>(schedule.window, addition->table->id(), *locks_);
            departures_[i]->finish(!referencing_.empty());
        }
    });
}

} // namespace restock
