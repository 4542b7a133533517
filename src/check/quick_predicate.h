// Passes rows of the common CHECK constraints without the expression interpreter: conjunctions of
// IS NOT NULL, and of comparisons of a column with a constant or a list of them.
#pragma once

#include "check/row_batch.h"

namespace restock {

class QuickPredicate {
public:
    // nullptr for any other expression. One that compiles cannot raise an error.
    static QuickPredicate *compile(Expr *expression, const RowView &view);

    // Leaves out only rows for which the expression is true or NULL.
    void find_doubtful(Rows rows, Selection &doubtful) const;

private:
    struct Term {
        enum class Kind { not_null, integer_range, numeric, any_of };
        Kind kind;
        int column;
        int64 low;
        int64 high;
        // For numeric: which of less, equal and greater pass, as bits.
        int passing_orders;
        std::span<Datum> constants;
        FunctionCallInfo call;
    };

    bool add(Expr *conjunct);
    bool add_comparison(Oid operation, Oid collation, Expr *left, std::span<Datum> constants,
                        Oid constant_type);
    bool add_integer_range(int column, int strategy, int64 constant);
    void test(const Term &term, Rows rows, bool *doubtful) const;

    const RowView *view_ = nullptr;
    Vector<Term> terms_;
};

} // namespace restock
