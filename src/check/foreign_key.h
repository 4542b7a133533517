// The referencing side of a foreign key.
#pragma once

#include "check/dimension.h"
#include "check/expression.h"
#include "check/rule.h"

namespace restock {

class Reference {
public:
    Reference(const TableConstraint &constraint, RowBatch &batch, const RowView &view);

    // The rows that need a referenced row, with their keys in key(). Rejects those that mix NULLs
    // with values under MATCH FULL, or whose key does not convert.
    Rows prepare(Rows rows);

    // In the types that the key's operators take.
    std::span<const Column *const> key() const { return key_; }
    std::span<const Oid> key_types() const { return types_; }

    const ForeignKey &foreign_key() const { return *constraint_.foreign_key; }

    // With built-in operators, and no cast.
    bool is_builtin_lookup() const;

    // `ending` completes "Key (a)=(1) is not present in table "t"".
    Violation violation(int row, const char *ending = ".") const;

private:
    struct Cast {
        BatchExpression *expression;
        Column *result;
    };

    Violation violation_with(int sqlstate, const char *reason) const;
    void reject_partly_null(Rows rows);

    TableConstraint constraint_;
    const char *referenced_name_;
    RowBatch *batch_;
    const RowView *view_;
    Vector<Cast> casts_;
    Vector<Oid> types_;
    Vector<const Column *> key_;
    Selection *selections_;
};

// For a key whose referenced rows are not among those being checked.
Rule *make_foreign_key_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view,
                            Dimensions &dimensions);

} // namespace restock
