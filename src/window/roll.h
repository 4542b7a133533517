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

    // The slow work. The plan gets every exclusive lock that finish() needs.
    void prepare(SwapPlan &plan, ViewsOfRoll *views);

    std::span<const Oid> exclusive_locks() const { return exclusive_; }

    // After the plan is applied.
    void finish();

private:
    void prepare_additions(SwapPlan &plan);
    void prepare_retirees();

    LockBudget *locks_;
    Schedule *schedule_;
    Vector<Oid> referencing_;
    Vector<Oid> exclusive_;
    SwapPlan arrivals_;
    Vector<Departure *> departures_;
};

} // namespace restock
