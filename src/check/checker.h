// The checking stage of every call: convert, route, and judge each row of a source.
#pragma once

#include "check/reject_store.h"
#include "check/routing.h"
#include "check/row_spool.h"
#include "check/rule_set.h"
#include "check/source.h"

namespace restock {

// What a call does with its leaves and with the verdicts. Leaves go by their number in the router.
// These are called in short-lived memory contexts.
class RowHandler {
public:
    enum class Existing { stay, leave };

    // Locks a leaf that its first row has reached. Returns what happens to the rows that it has
    // now, or nothing to turn the new ones away.
    virtual std::optional<Existing> admit(int leaf, Oid relid) = 0;

    // Whether accept() is wanted.
    virtual bool takes_rows() const { return false; }

    // The verdict on these rows is final. Each leaf gets its rows in the source's order.
    virtual void accept(int /*leaf*/, RowBatch & /*batch*/, Rows /*rows*/) {}

    // The leaf is no_leaf if the row has none that admits it.
    virtual void reject(int leaf, const Reject &reject) = 0;

protected:
    ~RowHandler() = default;
};

struct CheckOptions {
    // Nothing: leave conflicts among the rows to the caller's index builds.
    std::optional<DuplicateRule> duplicates = std::nullopt;
    KeyKeeping keeping = {};
    size_t dimension_memory = maintenance_memory() / 2;
    Conversion::Generated generated = Conversion::Generated::compute;
    // In place of everything that the target and its leaves enforce.
    const Constraints *only = nullptr;
    // The source, when its own NOT VALID constraints count too.
    Relation stage = nullptr;
    // Leaves whose rows leave even if they get no new ones.
    std::span<const Oid> leaving = {};
    // Empty tables that have only the target's constraints.
    std::span<const Attachment> attachments = {};
    // Admit every leaf at the start, and not only those that rows reach.
    bool every_leaf = false;
};

class Checker {
public:
    // The target is locked.
    Checker(RowSource &source, Relation target, const CheckOptions &options, LockBudget &locks);

    std::span<const Router::Leaf> leaves() const { return router_->leaves(); }
    const RejectMaker &reject_maker() const { return *reject_maker_; }

    // Whether run() can share its source with workers. Opens every leaf, as parallel mode could
    // not.
    bool prepare_for_workers(RowHandler &handler);

    // Returns the number of rows, and closes and frees everything but the source.
    uint64 run(RowHandler &handler);

private:
    struct Leaf {
        bool seen;
        bool admitted;
        bool rows_leave; // cleared once the leaf is listed for the hierarchies
        RuleSet *rules;
    };

    void open_leaf(int number);
    void check_batch();
    void defer(Rows accepted);
    void deliver(Rows accepted);
    void hand_over_reject(int row);
    void each_key(void (Duplicates::*step)(int, Rows), Rows rows);
    template <typename Visit>
    void reread(const IdSet &ids, Visit &&visit);
    void withdraw(Vector<uint64> &lost);
    void add_parents(Rows rows, Vector<Oid> &leaving);
    void judge_deferred();
    void release_held();
    void deliver_deferred();
    void close();

    RowSource *source_;
    Relation target_;
    CheckOptions options_;
    RowHandler *handler_ = nullptr;
    MemoryContext memory_;
    RowBatch *batch_ = nullptr;
    Conversion *conversion_ = nullptr;
    RejectMaker *reject_maker_ = nullptr;
    BatchRouter *router_ = nullptr;
    RuleContext *context_ = nullptr;
    Constraints *constraints_ = nullptr;
    std::optional<int> constraint_count_;
    Vector<RuleSet *> common_rules_; // the target's, then the stage's
    Leaf *leaves_ = nullptr;
    uint64 checked_ = 0;
    uint64 rejected_ = 0;

    // From the first rule that needs to see all rows, no verdict of acceptance is final until the
    // end.
    bool deferring_ = false;
    RowSpool *spool_ = nullptr;
    IdSet accepted_;
    IdSet withdrawn_;
    RejectStore *held_ = nullptr; // rejects that a hierarchy may have another reason for
};

} // namespace restock
