#include "mview/dependents.h"

#include "mview/refresh.h"

namespace restock {

class DependentRefresh {
public:
    DependentRefresh(SwapPlan &plan, LockBudget &locks) : batch(plan, locks) {}

    RefreshBatch batch;
    Vector<Oid> predicted; // by a dry run
};

DependentRefresh *prepare_dependent_refresh(Oid target, std::span<const LeafChange> changes,
                                            std::span<const Attachment> attachments, SwapPlan &plan,
                                            LockBudget &locks, bool dry_run)
{
    auto *refresh = make<DependentRefresh>(plan, locks);
    for (const LeafChange &change : changes)
        refresh->batch.pending().add(change);
    for (const Attachment &attachment : attachments)
        refresh->batch.pending().add_attachment(attachment);

    const Request request{Request::Parts::affected};
    for (const Mview &mview : changes.empty() ? Vector<Mview>() : callers_readers_of(target)) {
        const auto is_read = [&](Oid table) { return reads_table(mview, table); };
        if (!dry_run)
            refresh->batch.prepare(mview, request);
        else if (std::ranges::any_of(refresh->predicted, is_read) ||
                 refresh->batch.would_prepare(mview, request))
            refresh->predicted.push_back(mview.table);
    }
    refresh->batch.plan_new_partitions();
    return refresh;
}

Vector<Oid> finish_dependent_refresh(DependentRefresh *refresh)
{
    Vector<Oid> views = refresh->predicted;
    for (const Outcome &outcome : refresh->batch.finish())
        if (outcome.partitions > 0)
            views.push_back(outcome.mview);
    return views;
}

} // namespace restock
