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
    Vector<Mview> owned;
    for (const Mview &mview : all_mviews())
        if (!changes.empty() && OidIsValid(owner_of(mview.table)) && is_owner(mview.table))
            owned.push_back(mview);

    const Request request{Request::Parts::affected};
    Vector<Oid> changed;
    changed.push_back(target);
    for (const Mview &mview : in_dependency_order(owned, owned)) {
        const auto is_read = [&](Oid table) { return reads_table(mview, table); };
        if (std::none_of(changed.begin(), changed.end(), is_read))
            continue;
        changed.push_back(mview.table);
        if (!dry_run)
            refresh->batch.prepare(mview, request);
        else if (std::any_of(refresh->predicted.begin(), refresh->predicted.end(), is_read) ||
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
