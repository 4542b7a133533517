// The partitions that a publish needs.
//
// Attaching locks out the default partition's readers and the dimensions' writers. So the tables
// are built and filled apart, and attached last.
#pragma once

#include "pg/subtransaction.h"
#include "window/roll.h"

namespace restock {

class WindowExtension {
public:
    // nullptr unless the target has a window, the caller owns it, and the source's keys lack
    // partitions. With no source to look at, any partition of the window may be needed. Keeps no
    // lock: a roller that we are about to wait for needs the table to itself.
    static WindowExtension *if_needed(Oid target, const char *source, LockBudget &locks);

    // Builds the tables; false if that leaves nothing to do. The rows can reach them only if they
    // bypass the executor, and otherwise they are attached at once.
    bool begin(bool bypasses_executor, bool only_appends);

    Vector<Attachment> attachments() const { return roll_->attachments(); }
    SwapPlan &arrivals() { return roll_->arrivals(); }

    // Once the rows are written and indexed: moves the waiting ones, whose leaves join the changes.
    void prepare(Vector<LeafChange> &changes, SwapPlan &plan);

    // For work that adds to the plan and locks views. A publish that is in the way of the attaching
    // may be waiting for one of those: the work is then undone, and done again after it.
    template <typename Work>
    void run_giving_way(SwapPlan &plan, Work &&work)
    {
        const SwapPlan::Extent before = plan.extent();
        while (ErrorData *error = try_in_subtransaction([&] {
                   work();
                   roll_->wait_for_locks(*locks_);
               })) {
            if (error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
                ReThrowError(error);
            plan.shrink_to(before);
            roll_->wait_for_locks(*locks_);
        }
    }

    // After the plan is applied.
    void finish() { roll_->finish_additions(); }

private:
    bool plan(Roll::Turn turn);
    void look_ahead();
    void refuse_waiting_rows() const;
    void refuse_early_attaching() const;
    void attach_now();
    void claim_gaps();

    Oid target_;
    LockBudget *locks_;
    int64 first_period_;
    int64 last_period_;
    bool knows_keys_;
    Key first_needed_; // additions that end by then only fill a gap
    bool takes_rows_unattached_;
    bool has_catch_all_;
    Roll::Turn turn_;
    Vector<RangeVar *> names_;
    Roll *roll_;
};

} // namespace restock
