// One window's roll, in the steps that let several share one wait for exclusive locks.
#pragma once

#include "mview/rolling.h"
#include "window/retirement.h"
#include "window/schedule.h"

namespace restock {

class Roll {
public:
    // Takes the lock that keeps the bounds and the settings still, and lets readers and writers by.
    Roll(Oid table, LockBudget &locks);

    Schedule &schedule() { return *schedule_; }

    // Counts the rows that wait for the additions. If some do, or `expect_rows`, the table's
    // writers are stopped, unless this is a dry run.
    void find_waiting_rows(bool expect_rows, bool dry_run);

    // Raises an error if a retiree must not go.
    void check_retirees(bool force) const;

    // The slow work. The plan gets every exclusive lock that finishing needs.
    void prepare(SwapPlan &plan, ViewsOfRoll *views);

    std::span<const Oid> exclusive_locks() const { return exclusive_; }

    // Once prepared: the tables that are built apart, and the open-ended partition's new bound.
    Vector<Attachment> attachments() const;

    // Swaps that fill those tables. They wait until the tables are attached.
    SwapPlan &arrivals() { return arrivals_; }

    // After the plan is applied, in this order.
    void finish_additions();
    void finish_retirements();

private:
    void prepare_additions(SwapPlan &plan);
    void prepare_views(ViewsOfRoll &views) const;
    void prepare_retirees();

    LockBudget *locks_;
    Schedule *schedule_;
    Vector<Oid> referencing_;
    Vector<Oid> exclusive_;
    SwapPlan arrivals_;
    Vector<LeafChange> moves_;
    Vector<Departure *> departures_;
};

} // namespace restock
