#include "window/roll.h"

#include "mview/change_log.h"
#include "pg/catalog.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "pg/subtransaction.h"
#include "window/range_bound.h"
#include "window/related_tables.h"
#include "window/rows.h"

extern "C" {
#include "access/xlog.h"
}

namespace restock {

// By the table's lock alone, a roll would keep out the publish whose new tables it is waiting for.
void Roll::take_turn(Oid table, Turn turn, LockBudget &locks)
{
    if (turn == Turn::alone)
        locks.take_turn(table);
    else
        locks.share_turn(table);
}

Roll::Roll(Oid table, Turn turn, LockBudget &locks) : locks_(&locks)
{
    take_turn(table, turn, locks);
    // Either mode holds off new indexes and constraints.
    Relation parent = locks.open_with_ancestors(
        table, turn == Turn::alone ? ShareUpdateExclusiveLock : RowExclusiveLock);
    schedule_ = make<Schedule>(window_of(table), parent, locks);
    const bool is_referenced = !referencing_triggers(parent).empty();
    table_close(parent, NoLock);
    if (is_referenced)
        referencing_ = tables_related_by_keys(table, false, true);
}

void Roll::find_waiting_rows()
{
    if (!schedule_->catch_alls().empty())
        move_ = make<RowMove>(*schedule_, arrivals_, *locks_);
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

bool Roll::can_add_in_place() const
{
    const Vector<Retiree> &retirees = schedule_->retirees;
    return !retirees.empty() && retirees.back().addition == nullptr &&
           can_create_in_place(schedule_->window.table, schedule_->model());
}

void Roll::build_additions(Key from)
{
    with_pinned_settings([&] {
        for (Addition &addition : schedule_->additions)
            if (addition.table == nullptr && addition.range.upper > from)
                addition.table = make<NewPartition>(schedule_->window.table, addition.name,
                                                    schedule_->model(), *locks_);
    });
}

Vector<LeafChange> Roll::move_rows(SwapPlan &plan)
{
    if (move_ == nullptr)
        return {};
    if (move_->has_new_donors()) {
        build_additions();
        // A query that has listed the partitions, and waits for a donor, would miss the moved rows.
        plan.lock_also(exclusive_.push_back(schedule_->window.table));
    }
    return move_->catch_up(plan);
}

void Roll::catch_up(SwapPlan &plan)
{
    for (const LeafChange &change : move_rows(plan))
        changed_late_.push_back(change.leaf);
}

bool Roll::can_finish()
{
    if (move_ != nullptr)
        move_->find_new_donors();
    return !has_rows_to_move();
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
        if (addition.table != nullptr)
            attachments.push_back(
                {parent, addition.table->id(), range_bound(parent, addition.range)});
    if (OidIsValid(schedule.split))
        attachments.push_back(
            {parent, schedule.split,
             with_lower_bound(parent, schedule.split, schedule.additions.back().range.upper)});
    return attachments;
}

void Roll::declare_to(ViewsOfRoll &views, std::span<const LeafChange> moves) const
{
    Vector<Oid> leaving;
    for (const Retiree &retiree : schedule_->retirees)
        leaving.push_back(retiree.addition != nullptr ? retiree.addition->table->id()
                                                      : retiree.range.relid);
    if (!moves.empty()) {
        for (const LeafChange &move : moves)
            views.pending().add(move);
        for (const Attachment &attachment : attachments())
            views.pending().add_attachment(attachment);
    }
    views.declare(schedule_->window.table, leaving, !moves.empty());
}

void Roll::lock_for_attaching(LockBudget &locks) const
{
    if (schedule_->additions.empty() && schedule_->retirees.empty())
        return;
    const Oid parent = schedule_->window.table;
    // ATTACH and DETACH would queue for these without a limit.
    locks.lock_together({&parent, 1}, ShareUpdateExclusiveLock);
    if (!schedule_->additions.empty() || schedule_->window.retire != Retirement::drop ||
        !referencing_.empty())
        locks.lock_together(tables_related_by_keys(parent, true, !referencing_.empty()),
                            ShareRowExclusiveLock);
}

void Roll::wait_for_locks(LockBudget &locks) const
{
    run_and_roll_back(
        [&] { locks.lock_exclusively(exclusive_locks(), [&] { lock_for_attaching(locks); }); });
}

Vector<Oid> Roll::exclusive_locks() const
{
    Vector<Oid> tables;
    for (const Oid table : exclusive_)
        tables.push_back(table);
    for (const Oid table : schedule_->catch_alls())
        for (const Oid member : self_and_descendants(table))
            tables.push_back(member);
    return tables;
}

void Roll::join(SwapPlan &plan)
{
    if (OidIsValid(schedule_->split)) {
        // No subpartition may escape the plan, and nobody may route a row by the old bound.
        locks_->lock_tree(schedule_->split, ShareUpdateExclusiveLock);
        exclusive_.push_back(schedule_->window.table);
    }
    for (const Oid table : exclusive_locks())
        plan.lock_also(table);
    plan.join(*this);
}

void Roll::prepare(SwapPlan &plan, ViewsOfRoll *views)
{
    if (schedule_->additions.empty() && schedule_->retirees.empty())
        return;
    if (!can_add_in_place())
        build_additions();
    const Vector<LeafChange> moves = move_rows(plan);
    if (views != nullptr)
        declare_to(*views, moves);
    if (!schedule_->retirees.empty())
        prepare_retirees();
    join(plan);
}

// The guards, and any view that keeps history, went by the rows that they had before.
void Roll::confirm_retirees() const
{
    for (const Retiree &retiree : schedule_->retirees) {
        const Addition *addition = retiree.addition;
        const bool changed = addition == nullptr
                                 ? !retiree.has_rows && has_rows_under(retiree.range.relid, *locks_)
                                 : (!retiree.has_rows && addition->rows > 0) ||
                                       std::ranges::any_of(changed_late_, [&](Oid leaf) {
                                           return is_within(leaf, addition->table->id());
                                       });
        if (changed)
            ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("partition \"%s\" received rows while it was being retired",
                           retiree.name->relname),
                    errhint("Try again."));
    }
}

void Roll::finish_additions()
{
    const Schedule &schedule = *schedule_;
    if (schedule.additions.empty())
        return;
    if (move_ != nullptr)
        move_->close();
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
    for (const Oid leaf : changed_late_)
        note_silent_write(leaf);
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
