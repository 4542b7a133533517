// Keeps the caller's views fresh while the tables that they read gain and lose partitions.
#pragma once

#include "mview/refresh.h"

namespace restock {

class ViewsOfRoll {
public:
    ViewsOfRoll(SwapPlan &plan, LockBudget &locks) : batch_(plan, locks), plan_(plan), locks_(locks)
    {
    }

    // The slow work, which computes the views as they will be without those partitions. Every table
    // is declared before any is computed, because a view may read several.
    void declare(Oid table, std::span<const Oid> leaving, bool rows_move);
    void compute(Oid table);

    // Where rows move, tell this of it first.
    PendingChanges &pending() { return batch_.pending(); }

    // Just before the plan is applied, and once the table has gained its partitions but lost none.
    void plan_new_partitions() { batch_.plan_new_partitions(); }
    void finish() { batch_.finish(); }

    // Once the table has changed: gives its views their new partitions. The table is locked by now,
    // so what other transactions have made stale meanwhile stays so.
    void follow(Oid table);

private:
    void prepare_once(const Mview &mview);

    RefreshBatch batch_;
    SwapPlan &plan_;
    LockBudget &locks_;
    Vector<Oid> tables_;
    Vector<Oid> prepared_;
};

} // namespace restock
