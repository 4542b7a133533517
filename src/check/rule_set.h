// The rules of one table, which run as one role.
#pragma once

#include "check/duplicates.h"
#include "check/hierarchy.h"

namespace restock {

// What the rule sets of one check share.
struct RuleContext {
    RowBatch &batch;
    Relation target;
    Dimensions &dimensions;
    Duplicates *duplicates; // nullptr if the caller's index builds will find them
    Vector<Hierarchy *> hierarchies;
};

class RuleSet {
public:
    // The constraints are the table's, written for the view.
    RuleSet(Relation table, const Constraints &constraints, const RowView &view,
            RuleContext &context);

    // Makes rows also conflict with those that the leaf has now. Its constraints are written for
    // the target; each index among them is this set's own or a child of one of the parent's.
    void add_existing_rows(const Constraints &leaf, const RuleSet &parent, RuleContext &context);

    void check(Rows rows) const;
    bool has_keys() const { return !keys_.empty(); }
    bool is_parallel_safe() const;

    // Calls step(constraint number, rows) for each constraint that Duplicates judges.
    void each_key(Duplicates &duplicates, void (Duplicates::*step)(int, Rows), Rows rows) const;

    void close() const;

private:
    struct Key {
        TableConstraint constraint;
        IndexKey *key;
        int number;
    };

    Rule *compile(Relation table, const TableConstraint &constraint, const RowView &view,
                  RuleContext &context);

    Oid role_;
    Vector<Rule *> rules_;
    Vector<Key> keys_;
};

} // namespace restock
