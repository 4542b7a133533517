// The last step of every refresh: relations trade their files, all under one set of locks.
#pragma once

#include "pg/locks.h"

namespace restock {

// Whether two relations can trade files as they are. If not, each needs a copy made in its place.
bool can_trade_files(Relation a, Relation b);

class SwapPlan;

// Work that holds nobody up while it is slow, and so has a part to play when the locks are taken.
class SwapParticipant {
public:
    // Before the wait for the locks, and once more under them. It may add to the plan only in the
    // first call, and after can_finish() has said no.
    virtual void catch_up(SwapPlan & /*plan*/) {}

    // The prelude of each attempt; see LockBudget::lock_exclusively().
    virtual void before_exclusive_locks(LockBudget & /*locks*/) {}

    // Under the locks, in a subtransaction. False gives them back, for more slow work.
    virtual bool can_finish() { return true; }

    // The locks are here to stay.
    virtual void begin_swap() {}

protected:
    ~SwapParticipant() = default;
};

class SwapPlan {
public:
    // Heaps of one layout trade rows, with their TOAST tables. Their indexes must trade too.
    void trade_tables(Relation a, Relation b);

    // The heap takes the main file of a copy of itself, and keeps the rest.
    void adopt_copy(Relation table, Relation copy);

    void trade_indexes(Relation a, Relation b);

    // For two tables or two indexes. Layouts may differ.
    void trade_statistics(Relation a, Relation b);

    // Tells autovacuum that the table's content is new.
    void count_new_rows(Oid table, uint64 rows) { counts_.push_back({table, rows}); }

    void drop_afterwards(Relation transient) { drops_.push_back(RelationGetRelid(transient)); }

    // Adds a relation to the exclusive lock set.
    void lock_also(Oid relid);

    // Participants are called in the order of their joining.
    void join(SwapParticipant &participant) { participants_.push_back(&participant); }

    // For taking back what a subtransaction has added, when it is rolled back.
    using Extent = std::array<size_t, 5>;
    Extent extent() const;
    void shrink_to(const Extent &extent);

    // The table or index whose content this one will have, or InvalidOid.
    Oid partner_of(Oid relid) const;

    // Takes ACCESS EXCLUSIVE on everything, then swaps. No relation in the plan may be open.
    void apply(LockBudget &locks);

private:
    enum class Kind { tables, heap_files, indexes, statistics };
    struct Step {
        Kind kind;
        Oid a;
        Oid b;
    };
    struct Count {
        Oid table;
        uint64 rows;
    };

    void add(Kind kind, Relation a, Relation b);
    static void run(const Step &step);
    void trade_pending_statistics();
    bool try_locks(LockBudget &locks);

    Vector<Step> steps_;
    Vector<Count> counts_;
    Vector<Oid> drops_;
    Vector<Oid> locks_;
    Vector<SwapParticipant *> participants_;
};

// Opens a table under a lock that stops at least its writers, and evicts autovacuum from it and
// from its TOAST table.
Relation open_for_swap(Oid table, LOCKMODE mode, LockBudget &locks);

} // namespace restock
