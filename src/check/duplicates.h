// Conflicts among the rows themselves, under unique and exclusion constraints.
//
// The first pass keeps only a hash of each unique key. Rows that share one are read again and
// compared by the index's own operators. Rows in true conflicts are then judged in order, across
// all the constraints at once, as INSERTs would judge them.
#pragma once

#include "check/id_set.h"
#include "check/index_key.h"
#include "check/key_table.h"
#include "storage/sorter.h"

namespace restock {

enum class DuplicateRule { reject_all, keep_first, keep_last };

DuplicateRule duplicates_arg(FunctionCallInfo fcinfo, int number);

class Duplicates {
public:
    Duplicates(DuplicateRule rule, RowBatch &batch);

    // Returns the constraint's number. Its operators run as the role.
    int add(IndexKey &key, Oid role);
    bool empty() const { return keys_.empty(); }

    // For rows that broke no other rule.
    void collect(int constraint, Rows rows);

    // Those of the accepted rows that need to be seen again, by compare().
    IdSet suspects(const IdSet &accepted);
    void compare(int constraint, Rows rows);

    // The rows that lose.
    IdSet judge();

    // Gives a loser its violations. Rows must come in order.
    void explain(int row);

    void close();

private:
    struct Key {
        IndexKey *key;
        Oid role;
        FmgrInfo *hashes;     // for each column; unset where it adds nothing to the hash
        bool *integers;       // for each column: the value is its own hash
        Tuplesortstate *sort; // of a unique key's suspects
        TupleTableSlot *slot;
        KeyTable *table; // of an exclusion constraint's rows
    };
    // A row's stake in a constraint: a group of equal keys, or a place in the key table.
    struct Claim {
        uint32 constraint;
        uint64 stake;
    };

    void begin_comparing(Key &key) const;
    void claim(uint64 id, Claim claim);
    void claim_groups(int constraint);
    bool is_contested(uint64 id, const Claim &claim);
    void grant(const Claim &claim);
    void judge_row(uint64 id, std::span<const Claim> claims, IdSet &losers);

    DuplicateRule rule_;
    RowBatch *batch_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<Key> keys_;
    bool has_exclusion_ = false;

    SortScratch scratch_;
    SortScratch verdict_scratch_;
    Sorter hashes_;
    Sorter claims_;
    Sorter verdicts_;
    std::span<const uint32> next_verdicts_;
    uint64 groups_ = 0;
    IdSet taken_groups_;
};

} // namespace restock
