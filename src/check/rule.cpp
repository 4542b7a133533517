#include "check/rule.h"

#include "check/expression.h"
#include "check/quick_predicate.h"
#include "pg/names.h"

namespace restock {
namespace {

class NotNullRule final : public Rule {
public:
    NotNullRule(const TableConstraint &constraint, RowBatch &batch, const RowView &view)
        : constraint_(constraint), batch_(&batch), view_(&view)
    {
    }

    void check(Rows rows) override
    {
        if (view_->computed(constraint_.column) == nullptr && !batch_->tuples.may_have_nulls())
            return;
        const Column &column = view_->column(constraint_.column);
        if (!column.has_nulls)
            return;
        Selection scratch;
        for (const int row : batch_->known(*view_, rows, {&constraint_.column, 1}, scratch))
            if (column.nulls[row])
                batch_->reject(row, {Violation::Kind::not_null, ERRCODE_NOT_NULL_VIOLATION,
                                     constraint_.name,
                                     psprintf("Column \"%s\" is null.",
                                              column_name(view_->row_type(), constraint_.column))});
    }

    bool is_parallel_safe() const override { return true; }

private:
    TableConstraint constraint_;
    RowBatch *batch_;
    const RowView *view_;
};

class PredicateRule final : public Rule {
public:
    PredicateRule(const TableConstraint &constraint, RowBatch &batch, const RowView &view)
        : constraint_(constraint), table_name_(get_rel_name(constraint.table)), batch_(&batch),
          view_(&view), expression_(constraint.expression, view, constraint.table),
          quick_(QuickPredicate::compile(constraint.expression, view))
    {
    }

    void check(Rows rows) override
    {
        Selection scratch;
        rows = batch_->known(*view_, rows, expression_.columns(), scratch);
        const auto evaluate = [&](int row) {
            bool is_null = false;
            if (!DatumGetBool(expression_.evaluate(row, &is_null)) && !is_null)
                reject(row, ERRCODE_CHECK_VIOLATION, nullptr);
        };
        // The server has the last word on every row that is rejected.
        if (quick_ != nullptr) {
            Selection doubtful;
            quick_->find_doubtful(rows, doubtful);
            for (const int row : doubtful.rows())
                evaluate(row);
            return;
        }
        for_each_guarded(rows, evaluate, [&](int row, const ErrorData &error) {
            reject(row, error.sqlerrcode, error_text(error));
        });
    }

    bool is_parallel_safe() const override { return quick_ != nullptr; }

private:
    void reject(int row, int sqlstate, const char *error)
    {
        const char *values = view_->describe(row, expression_.columns());
        const bool is_bound = constraint_.kind == TableConstraint::Kind::bound;
        const char *reason = nullptr;
        if (error != nullptr)
            reason = psprintf("Checking \"%s\" on %s failed: %s", constraint_.name, values, error);
        else if (is_bound)
            reason = psprintf("Key %s is outside partition \"%s\".", values, table_name_);
        else
            reason = psprintf("Value %s fails check \"%s\".", values, constraint_.name);
        batch_->reject(row, {is_bound ? Violation::Kind::bound : Violation::Kind::check, sqlstate,
                             constraint_.name, reason});
    }

    TableConstraint constraint_;
    const char *table_name_;
    RowBatch *batch_;
    const RowView *view_;
    BatchExpression expression_;
    QuickPredicate *quick_;
};

} // namespace

Rule *make_not_null_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view)
{
    return make<NotNullRule>(constraint, batch, view);
}

Rule *make_predicate_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view)
{
    return make<PredicateRule>(constraint, batch, view);
}

} // namespace restock
