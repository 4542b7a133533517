// One window's roll, in the steps that let several share one wait for exclusive locks.
#pragma once

#include "mview/rolling.h"
#include "window/retirement.h"
#include "window/row_move.h"

namespace restock {

class Roll final : public SwapParticipant {
public:
    // Either way, readers and writers pass.
    enum class Turn {
        alone, // the bounds and the settings keep still
        shared // with other publishes, which add other partitions
    };

    Roll(Oid table, Turn turn, LockBudget &locks);

    // The constructor's first step, for a caller with more to wait for before it holds the table.
    static void take_turn(Oid table, Turn turn, LockBudget &locks);

    Schedule &schedule() { return *schedule_; }

    // Once the additions are known: counts the rows that wait for them.
    void find_waiting_rows();
    bool has_rows_to_move() const { return move_ != nullptr && move_->has_new_donors(); }

    // Raises an error if a retiree must not go.
    void check_retirees(bool force) const;

    // The slow work, but for the views' own. The plan gets every exclusive lock that finishing
    // needs.
    void prepare(SwapPlan &plan, ViewsOfRoll *views);

    // Its steps, for a caller that fills the additions. Building skips those that end by `from`.
    void build_additions(Key from = no_lower_limit);
    Vector<LeafChange> move_rows(SwapPlan &plan);
    void join(SwapPlan &plan);

    // What attaching and detaching lock besides, which readers do not mind. The plan does this.
    void lock_for_attaching(LockBudget &locks) const;

    // Waits until it could have all its locks, and keeps none.
    void wait_for_locks(LockBudget &locks) const;

    // The tables that are built apart, and the open-ended partition's new bound.
    Vector<Attachment> attachments() const;

    // Swaps that fill those tables. They wait until the tables are attached.
    SwapPlan &arrivals() { return arrivals_; }

    // After the plan is applied, in this order.
    void confirm_retirees() const;
    void finish_additions();
    void finish_retirements();

private:
    void catch_up(SwapPlan &plan) override;
    void before_exclusive_locks(LockBudget &locks) override { lock_for_attaching(locks); }
    bool can_finish() override;
    Vector<Oid> exclusive_locks() const;
    bool can_add_in_place() const;
    void declare_to(ViewsOfRoll &views, std::span<const LeafChange> moves) const;
    void prepare_retirees();

    LockBudget *locks_;
    Schedule *schedule_;
    Vector<Oid> referencing_;
    Vector<Oid> exclusive_;   // besides the catch-all partitions
    RowMove *move_ = nullptr; // if there are any
    SwapPlan arrivals_;
    Vector<Oid> changed_late_; // leaves, after views were computed from them
    Vector<Departure *> departures_;
};

} // namespace restock
