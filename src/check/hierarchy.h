// A foreign key whose parents may be among the rows being checked.
#pragma once

#include "check/foreign_key.h"
#include "check/id_set.h"
#include "check/key_table.h"

namespace restock {

class Hierarchy final : public Rule {
public:
    Hierarchy(const TableConstraint &constraint, RowBatch &batch, const RowView &view, Oid role,
              Dimensions &dimensions);

    Oid referenced() const { return reference_.foreign_key().referenced; }

    // Notes the rows' references; the verdict comes with resolve().
    void check(Rows rows) override;

    // Once all rules have run: gives each rejected row a violation that stands if is_orphan().
    void note_rejected();

    // For accepted rows that will be in the referenced table.
    void add_parents(Rows rows);

    // Links children to parents. The rows that the `leaving` tables have now do not count.
    // Adds the rows with no parent to lost.
    void resolve(std::span<const Oid> leaving, Vector<uint64> &lost);

    // Adds the children of a row that turned out rejected, unless a duplicate of it remains.
    void withdraw(uint64 id, Vector<uint64> &lost);

    bool is_orphan(uint64 id) const { return orphans_.contains(id); }

    // Gives the row its violation if it is an orphan.
    void explain(int row);

    void close() override;

private:
    static constexpr uint64 none = UINT64_MAX;

    // The rows with one key.
    struct Family {
        uint64 parents;
        uint64 first_child;
    };
    struct Parent {
        uint64 id;
        uint64 family;
    };
    struct Child {
        uint64 id;
        uint64 next;
    };

    Rows link(std::span<const Column *const> key, int count, const uint64 *ids,
              Selection &unlinked);

    Reference reference_;
    RowBatch *batch_;
    const RowView *view_;
    Oid role_;
    Dimensions *dimensions_;
    Vector<int> parent_columns_;
    KeyTable *parent_keys_ = nullptr;
    IndexProbe *child_probe_ = nullptr;
    Tuplestorestate *references_;
    TupleTableSlot *slot_;
    Selection referring_; // of the current batch

    Vector<Family> families_;
    Vector<Parent> parents_; // ascending
    Vector<Child> children_;
    IdSet orphans_;
    IdSet bereaved_; // orphans whose parent was in the source
};

} // namespace restock
