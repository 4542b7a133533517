#include "publish/destinations.h"

#include "check/references.h"
#include "pg/catalog.h"

namespace restock {

Destinations::Destinations(Relation target, const PublishOptions &options, const Checker &checker,
                           RejectLog &log, LockBudget &locks)
    : target_(target), options_(options), reject_maker_(&checker.reject_maker()), log_(&log),
      locks_(&locks)
{
    leaves_.resize(checker.leaves().size());
    for (size_t i = 0; i < leaves_.size(); i++)
        leaves_[i].is_attached = checker.leaves()[i].is_attached;
}

bool Destinations::is_wanted(Oid relid) const
{
    const Vector<Oid> *only = options_.only_partitions;
    return only == nullptr || std::any_of(only->begin(), only->end(), [&](Oid partition) {
               return is_within(relid, partition);
           });
}

void Destinations::open(Leaf &leaf)
{
    const PublishMode mode = options_.mode;
    leaf.route = lock_leaf(leaf.relid, RelationGetRelid(target_), mode, *locks_);
    if (leaf.route == LeafRoute::direct) {
        leaf.direct = make<DirectLeaf>(table_open(leaf.relid, NoLock), mode, target_);
        leaf.writes =
            !options_.dry_run || (mode == PublishMode::replace && leaf.direct->is_referenced());
        if (options_.whole_table) {
            leaf.direct->expect_rows();
            leaf.changes = mode == PublishMode::replace && leaf.direct->has_pages();
        }
        return;
    }
    if (!leaf.is_attached)
        elog(ERROR, "cannot insert into \"%s\" before it is attached", get_rel_name(leaf.relid));
    if (inserts_ == nullptr)
        inserts_ = make<InsertPath>(target_, mode, options_.duplicates, *log_);
    leaf.insert_leaf = inserts_->add_leaf(leaf.relid);
}

std::optional<RowHandler::Existing> Destinations::admit(int leaf, Oid relid)
{
    if (!is_wanted(relid))
        return std::nullopt;
    leaves_[leaf].relid = relid;
    in_context(context_, [&] { open(leaves_[leaf]); });
    // In the default mode, rows that are there already stop the call; they do not make rejects.
    return options_.mode == PublishMode::append ? Existing::stay : Existing::leave;
}

void Destinations::accept(int leaf, RowBatch &batch, Rows rows)
{
    Leaf &destination = leaves_[leaf];
    if (destination.direct == nullptr) {
        for (const int row : rows)
            inserts_->add(destination.insert_leaf, reject_maker_->make_for(row));
        return;
    }
    destination.direct->expect_rows();
    destination.changes = true;
    if (destination.writes)
        destination.direct->add(batch, rows);
}

void Destinations::reject(int leaf, const Reject &reject)
{
    if (leaf != Router::no_leaf && leaves_[leaf].route == LeafRoute::insert_with_last_word &&
        InsertPath::is_worth_trying(reject))
        inserts_->add(leaves_[leaf].insert_leaf, reject);
    else
        log_->add(reject);
}

uint64 Destinations::insert()
{
    if (inserts_ == nullptr)
        return 0;
    if (options_.whole_table)
        inserts_->make_room_in_all();
    inserts_->run();
    return inserts_->skipped();
}

Vector<LeafChange> Destinations::finish(SwapPlan &plan, SwapPlan &once_attached, KeyGuard &keys)
{
    const auto changing = std::ranges::count_if(leaves_, &Leaf::changes);
    const bool all_frozen = options_.mode == PublishMode::new_only &&
                            std::ranges::any_of(leaves_, [](const Leaf &leaf) {
                                return leaf.changes && leaf.direct->needs_frozen_rows();
                            });
    // ATTACH would check the rows that it finds, under its locks.
    const auto swaps_even_few = [&](const Leaf &leaf) {
        return static_cast<size_t>(changing) <= Replacement::many &&
               (all_frozen || !leaf.is_attached);
    };
    Vector<LeafChange> changes;
    Vector<Oid> emptied;
    for (const Leaf &leaf : leaves_) {
        if (leaf.direct == nullptr) {
            if (OidIsValid(leaf.relid) && inserts_->got_rows(leaf.insert_leaf))
                changes.push_back({leaf.relid, InvalidOid});
            continue;
        }
        const Replacement *replacement =
            leaf.changes && leaf.writes
                ? leaf.direct->finish(swaps_even_few(leaf), leaf.is_attached ? plan : once_attached,
                                      *locks_)
                : nullptr;
        if (leaf.changes)
            changes.push_back(
                {leaf.relid, replacement != nullptr ? replacement->table() : InvalidOid});
        if (replacement != nullptr || !leaf.direct->new_places().empty())
            keys.add({.table = replacement != nullptr ? replacement->table() : leaf.relid,
                      .leaf = leaf.relid,
                      .target = RelationGetRelid(target_),
                      .places = leaf.direct->new_places()});
        if (replacement != nullptr && options_.mode == PublishMode::replace)
            emptied.push_back(leaf.relid);
        leaf.direct->close();
    }
    check_references(emptied, plan, *locks_);
    return changes;
}

} // namespace restock
