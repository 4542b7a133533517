// Updates rows of one leaf the ordinary, logged way, with constraints, index entries and AFTER ROW
// triggers. It knows nothing of rights, policies, other triggers or generated columns.
#pragma once

#include "storage/result_table.h"

namespace restock {

class LeafUpdater {
public:
    struct Assignment {
        int column;
        Datum value; // of the column's base type
        bool is_null;
    };

    // A B-tree can look for dead versions on a page before it splits it. Where most old versions
    // are the updater's own, and so not dead yet, that takes most of the time and frees little.
    enum class OldVersions { weeded, left_to_vacuum };

    // The caller holds ROW EXCLUSIVE or more. An appender that starts later finishes first.
    LeafUpdater(Relation leaf, OldVersions old_versions);

    // Calls of update() go in here.
    template <typename Body>
    void run(Body &&body) const
    {
        run_as(role_for_expressions(leaf_), body);
    }

    // False, with nothing changed, if this version of the row is not the latest, or if the row
    // would leave its partition. Waits for a writer that has the row.
    bool update(ItemPointerData tid, TransactionId inserter, std::span<const Assignment> changes);

    void finish();

private:
    struct Domain {
        Oid type;
        void *checks;
    };

    void assign(std::span<const Assignment> changes);
    bool write(ItemPointerData tid);

    Relation leaf_;
    bool weeds_;
    BlockNumber blocks_;
    Snapshot snapshot_; // before the indexes, whose functions may need one
    ResultTable result_;
    TupleTableSlot *old_row_;
    TupleTableSlot *new_row_;
    Vector<Domain> domains_; // for each column
    bool has_begun_ = false;
};

} // namespace restock
