// Brings views up to date: all the slow work first, then one swap, then the bookkeeping.
#pragma once

#include "mview/partials.h"
#include "mview/request.h"
#include "mview/states.h"
#include "storage/swap.h"

namespace restock {

struct Outcome {
    Oid mview;
    bool by_partition = false; // of the view, or of its fact
    int partitions = 0;
    uint64 rows = 0;
};

class RefreshBatch final : private SwapParticipant {
public:
    RefreshBatch(SwapPlan &plan, LockBudget &locks) : plan_(plan), locks_(locks) {}

    PendingChanges &pending() { return pending_; }

    // Views come after the views that they read, and see those as they will be.
    void prepare(const Mview &mview, const Request &request);
    // Changes nothing, and only finds out whether prepare() would.
    bool would_prepare(const Mview &mview, const Request &request);
    // The last step before the plan is applied, which attaches them.
    void plan_new_partitions();
    // After the plan is applied.
    Vector<Outcome> finish();

private:
    struct Work {
        Survey *survey;
        Request request;
        Vector<PartSurvey *> parts;
        Vector<PartRecord> records; // for each of the parts
        Vector<const Part *> to_attach;
        Vector<Oid> to_drop;
        Horizon horizon;
        Outcome outcome;
        bool has_new_triggers = false;
        const Partials *partials = nullptr; // if the rows came from those
    };

    Survey *survey_now(const Mview &mview, const Survey *earlier);
    Survey *look_ahead(const Mview &mview);
    bool lock_parts(Work &work, Vector<Oid> &locked);
    bool settle(Work &work, const Mview &mview);
    void forget_past(const Work &work);
    void prepare_partials(Work &work);
    void prepare_parts(Work &work);
    void drop_later(Work &work, const Part &part);
    void make_room(const Work &work);
    void show_to_readers(const Work &work);
    void attach_before_rows(Work &work);
    void attach(Work &work);
    void begin_swap() override;
    void record_part(const Survey &survey, PartSurvey &part, const Horizon &horizon,
                     const PartRecord &record) const;
    void forget_own_writes(const Work &work) const;
    void record(Work &work);

    SwapPlan &plan_;
    LockBudget &locks_;
    PendingChanges pending_;
    Vector<Work> work_;
};

// Keeps out refreshes and publishers of the view, but no reader. False if it was dropped meanwhile.
bool lock_whole_mview(const Mview &mview, LockBudget &locks);

// Prepares, swaps and finishes. The request is for `subject`, or for all if that is InvalidOid; the
// other views get their stale parts computed.
Vector<Outcome> run_refresh(std::span<const Mview> in_order, Oid subject, const Request &request);

} // namespace restock
