// Chooses how each leaf gets its rows, and hands them on.
#pragma once

#include "check/checker.h"
#include "exchange/key_guard.h"
#include "mview/dependents.h"
#include "publish/direct_leaf.h"
#include "publish/insert_path.h"
#include "publish/leaf_route.h"
#include "publish/publication.h"

namespace restock {

class Destinations final : public RowHandler {
public:
    Destinations(Relation target, const PublishOptions &options, const Checker &checker,
                 RejectLog &log, LockBudget &locks);

    std::optional<Existing> admit(int leaf, Oid relid) override;
    bool takes_rows() const override { return !log_->past_limit(); }
    void accept(int leaf, RowBatch &batch, Rows rows) override;
    void reject(int leaf, const Reject &reject) override;

    // Runs the INSERT statements, which may reject more rows. Returns the number skipped.
    uint64 insert();

    // Writes the other leaves' rows, and closes everything. Returns the leaves that change.
    Vector<LeafChange> finish(SwapPlan &plan, SwapPlan &once_attached, KeyGuard &keys);

private:
    struct Leaf {
        Oid relid;
        bool is_attached;
        LeafRoute route;
        DirectLeaf *direct;
        bool writes;  // false in a dry run, unless the written rows are needed for a check
        bool changes; // it has got rows, or is to be emptied
        int insert_leaf;
    };

    bool is_wanted(Oid relid) const;
    void open(Leaf &leaf);

    Relation target_;
    PublishOptions options_;
    const RejectMaker *reject_maker_;
    RejectLog *log_;
    LockBudget *locks_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<Leaf> leaves_;
    InsertPath *inserts_ = nullptr;
};

} // namespace restock
