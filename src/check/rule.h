// A constraint, compiled to judge the rows of a batch one by one.
#pragma once

#include "check/constraints.h"
#include "check/row_batch.h"

namespace restock {

class Rule {
public:
    // Rejects, in the batch, those of the rows that break the rule.
    virtual void check(Rows rows) = 0;

    // Whether check() runs no user's code and needs no subtransaction, which parallel mode forbids.
    virtual bool is_parallel_safe() const { return false; }

    virtual void close() {}

protected:
    ~Rule() = default;
};

Rule *make_not_null_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view);

// For a CHECK constraint of a table or domain, or a partition bound.
Rule *make_predicate_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view);

} // namespace restock
