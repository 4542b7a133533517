#include "mview/rolling.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/partition.h"
}

namespace restock {
namespace {

// An unusable view stays as it is, and does not stop the roll.
void refresh_if_possible(RefreshBatch &batch, const Mview &mview, Request::Parts parts)
{
    const Request request{parts};
    if (batch.would_prepare(mview, request))
        batch.prepare(mview, request);
}

} // namespace

void ViewsOfRoll::prepare_once(const Mview &mview)
{
    if (prepared_.contains(mview.table))
        return;
    prepared_.push_back(mview.table);
    // follow() must not have to wait for a refresh while the table is locked.
    if (lock_whole_mview(mview, locks_))
        refresh_if_possible(batch_, mview, Request::Parts::stale);
}

void ViewsOfRoll::declare(Oid table, std::span<const Oid> leaving, bool rows_move)
{
    const Vector<Mview> readers = callers_readers_of(table);
    if (readers.empty())
        return;
    tables_.push_back(table);
    // History is the last word on the partitions that leave, so it must see all of their rows.
    for (const Mview &mview : readers) {
        if (!mview.keep_history)
            continue;
        for (const Oid partition : leaving)
            locks_.lock_tree(partition, ShareLock);
        prepare_once(mview);
    }
    for (const Oid partition : leaving)
        batch_.pending().add_drop(partition);
    for (const Mview &mview : readers) {
        // What follow() may swap, so that it waits for no reader.
        const Oid swapped = rows_move ? mview.table : get_default_partition_oid(mview.table);
        if (OidIsValid(swapped))
            for (const Oid member : self_and_descendants(swapped))
                plan_.lock_also(member);
    }
}

void ViewsOfRoll::compute(Oid table)
{
    if (tables_.contains(table))
        for (const Mview &mview : callers_readers_of(table))
            prepare_once(mview);
}

void ViewsOfRoll::follow(Oid table)
{
    if (!tables_.contains(table))
        return;
    SwapPlan plan;
    RefreshBatch batch(plan, locks_);
    for (const Mview &mview : callers_readers_of(table))
        refresh_if_possible(batch, mview, Request::Parts::reshaped);
    batch.plan_new_partitions();
    plan.apply(locks_);
    batch.finish();
}

} // namespace restock
