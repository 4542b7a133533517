#include "window/row_move.h"

#include "pg/catalog.h"
#include "pg/error_context.h"
#include "pg/roles.h"
#include "storage/heap_changes.h"
#include "window/rows.h"
#include "window/running_dumps.h"

namespace restock {
namespace {

Oid file_of(Oid leaf)
{
    return compat::file_number(form_of<Form_pg_class>(copy_catalog_row(RELOID, leaf)));
}

} // namespace

class RowMove::Round {
public:
    Round(const RowMove &move, SwapPlan &plan) : move_(&move), plan_(&plan)
    {
        recipients_.resize(move.schedule_->additions.size());
    }

    void remove_copies(Forwarding &copies, std::span<const uint64> gone)
    {
        Vector<RowCopy> found;
        for (const uint64 place : gone) {
            CHECK_FOR_INTERRUPTS();
            if (const int number = found.push_back(copies.find(place)).addition; number >= 0)
                move_->schedule_->additions[number].rows--;
        }
        std::sort(found.begin(), found.end(),
                  [](const RowCopy &a, const RowCopy &b) { return a.table < b.table; });
        Vector<ItemPointerData> rows;
        for (const RowCopy &copy : found) {
            rows.push_back(copy.tid);
            if (&copy != &found.back() && (&copy + 1)->table == copy.table)
                continue;
            Amendment table(copy.table);
            table.remove(rows);
            table.close();
            changes_.push_back({copy.leaf, copy.table != copy.leaf ? copy.table : InvalidOid});
            rows.clear();
        }
    }

    // Copies the rows that read(visit) gives, each to where it belongs.
    template <typename Read>
    void add_copies(const Donor &donor, bool afresh, Read &&read)
    {
        const Schedule &schedule = *move_->schedule_;
        FutureLeaf rest(donor.leaf, *plan_, afresh);
        const AttrNumber key = get_attnum(donor.leaf, schedule.bounds.column);
        read([&](TupleTableSlot *row) {
            slot_getallattrs(row);
            Addition *addition = schedule.addition_for(row, key);
            donor.copies->add(place_at(row->tts_tid),
                              addition != nullptr ? move_to(*addition, row) : rest.add(row));
        });
        changes_.push_back(rest.finish());
    }

    Vector<LeafChange> finish()
    {
        for (Recipient *recipient : recipients_)
            if (recipient != nullptr)
                recipient->finish(changes_);
        CommandCounterIncrement();
        return changes_;
    }

private:
    RowCopy move_to(Addition &addition, TupleTableSlot *row)
    {
        const Schedule &schedule = *move_->schedule_;
        const auto number = static_cast<int>(&addition - schedule.additions.begin());
        if (recipients_[number] == nullptr)
            in_context(context_, [&] {
                const Oid model =
                    OidIsValid(schedule.model()) ? schedule.model() : schedule.window.table;
                recipients_[number] =
                    make<Recipient>(addition.table->id(), schedule.window.table, owner_of(model),
                                    *move_->arrivals_, *move_->locks_);
            });
        addition.rows++;
        RowCopy copy = recipients_[number]->add(row);
        copy.addition = number;
        return copy;
    }

    MemoryContext context_ = CurrentMemoryContext;
    const RowMove *move_;
    SwapPlan *plan_;
    Vector<Recipient *> recipients_;
    Vector<LeafChange> changes_;
};

template <typename Visit>
void RowMove::for_each_catch_all_leaf(Visit &&visit) const
{
    for (const Oid table : schedule_->catch_alls())
        for_each_leaf(table, *locks_, [&](Oid leaf) {
            if (get_rel_relkind(leaf) != RELKIND_FOREIGN_TABLE)
                visit(leaf);
            else if (table == schedule_->split)
                ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("cannot split foreign table \"%s\"", get_rel_name(leaf)));
        });
}

RowMove::RowMove(Schedule &schedule, SwapPlan &arrivals, LockBudget &locks)
    : schedule_(&schedule), arrivals_(&arrivals), locks_(&locks), first_(register_latest_snapshot())
{
    for_each_catch_all_leaf([&](Oid leaf) {
        first_files_.push_back({leaf, file_of(leaf)});
        if (schedule.count_waiting_rows(leaf, first_))
            new_donors_.push_back(leaf);
    });
}

bool RowMove::has_received_waiting_rows(Oid leaf, Snapshot now) const
{
    const AttrNumber key = get_attnum(leaf, schedule_->bounds.column);
    bool found = false;
    const auto look = [&](TupleTableSlot *row) {
        found |= schedule_->addition_for(row, key) != nullptr;
    };
    Relation table = table_open(leaf, NoLock);
    // The rows of a file that was swapped in look as if they had always been there.
    if (first_files_.contains({leaf, file_of(leaf)}) && is_heap(table))
        fetch_rows(table, changes_between(table, first_, now).arrived, look);
    else
        scan_rows(leaf, now, look);
    table_close(table, NoLock);
    return found;
}

void RowMove::find_new_donors()
{
    Snapshot now = register_latest_snapshot();
    for_each_catch_all_leaf([&](Oid leaf) {
        if (std::ranges::none_of(donors_, [&](const Donor &donor) { return donor.leaf == leaf; }) &&
            has_received_waiting_rows(leaf, now))
            new_donors_.push_back(leaf);
    });
    UnregisterSnapshot(now);
}

// Old versions go first, because their keys may have come back.
void RowMove::follow_donors(Round &round, Snapshot now) const
{
    Vector<HeapChanges> changes;
    for (const Donor &donor : donors_) {
        Relation table = table_open(donor.leaf, NoLock);
        round.remove_copies(*donor.copies,
                            changes.push_back(changes_between(table, copied_, now)).gone);
        table_close(table, NoLock);
    }
    for (size_t i = 0; i < donors_.size(); i++) {
        if (changes[i].arrived.empty())
            continue;
        Relation table = table_open(donors_[i].leaf, NoLock);
        round.add_copies(donors_[i], false,
                         [&](auto visit) { fetch_rows(table, changes[i].arrived, visit); });
        table_close(table, NoLock);
    }
}

Vector<LeafChange> RowMove::catch_up(SwapPlan &plan)
{
    if (donors_.empty()) {
        if (new_donors_.empty())
            return {};
        keep_clear_of_dumps(*locks_);
        for (Addition &addition : schedule_->additions)
            addition.rows = 0;
    }
    // This keeps a donor's file, indexes and the places of its rows, and lets its writers by.
    for (const Oid leaf : new_donors_) {
        table_close(open_for_swap(leaf, ShareUpdateExclusiveLock, *locks_), NoLock);
        if (!is_within(leaf, schedule_->window.table))
            ereport(
                ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("\"%s\" was detached while its rows were being counted", get_rel_name(leaf)),
                errhint("Try again."));
    }
    Snapshot now = register_latest_snapshot();
    Relation parent = table_open(schedule_->window.table, NoLock);
    const Oid role = role_for_expressions(parent);
    table_close(parent, NoLock);

    const char *name = get_rel_name(schedule_->window.table);
    const auto explain = [&] {
        errcontext("moving waiting rows into the new partitions of \"%s\"", name);
    };
    Round round(*this, plan);
    Vector<LeafChange> changed;
    const auto move = [&] {
        follow_donors(round, now);
        for (const Oid leaf : new_donors_)
            round.add_copies(donors_.push_back({leaf, make<Forwarding>()}), true,
                             [&](auto visit) { scan_rows(leaf, now, visit); });
        changed = round.finish();
    };
    with_error_context(explain, [&] { run_as(role, move); });
    new_donors_.clear();
    UnregisterSnapshot(std::exchange(copied_, now));
    return changed;
}

void RowMove::close()
{
    for (const Donor &donor : donors_)
        donor.copies->close();
    UnregisterSnapshot(copied_);
    UnregisterSnapshot(first_);
}

} // namespace restock
