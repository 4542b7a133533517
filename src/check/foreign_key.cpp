#include "check/foreign_key.h"

#include "pg/types.h"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace restock {
namespace {

class ForeignKeyRule final : public Rule {
public:
    ForeignKeyRule(const TableConstraint &constraint, RowBatch &batch, const RowView &view,
                   Dimension &dimension)
        : reference_(constraint, batch, view), batch_(&batch), dimension_(&dimension)
    {
    }

    void check(Rows rows) override
    {
        rows = reference_.prepare(rows);
        Selection missing;
        dimension_->find_missing(reference_.key(), rows, missing);
        for (const int row : missing.rows())
            batch_->reject(row, reference_.violation(row));
    }

    bool is_parallel_safe() const override { return reference_.is_builtin_lookup(); }

private:
    Reference reference_;
    RowBatch *batch_;
    Dimension *dimension_;
};

} // namespace

Reference::Reference(const TableConstraint &constraint, RowBatch &batch, const RowView &view)
    : constraint_(constraint), referenced_name_(get_rel_name(foreign_key().referenced)),
      batch_(&batch), view_(&view), selections_(allocate<Selection>(3))
{
    const ForeignKey &key = foreign_key();
    for (size_t i = 0; i < key.columns.size(); i++) {
        const Oid type = TupleDescAttr(view.row_type(), key.columns[i])->atttypid;
        Oid left = InvalidOid;
        Oid right = InvalidOid;
        op_input_types(key.operators[i], &left, &right);
        BatchExpression *cast = IsBinaryCoercible(type, right)
                                    ? nullptr
                                    : BatchExpression::conversion(type, -1, right, -1);
        casts_.push_back({cast, cast != nullptr ? make<Column>() : nullptr});
        types_.push_back(cast != nullptr ? right : type);
    }
    key_.resize(key.columns.size());
}

bool Reference::is_builtin_lookup() const
{
    const Vector<Oid> &operators = foreign_key().operators;
    return std::ranges::all_of(operators, is_builtin) &&
           std::ranges::none_of(casts_, [](const Cast &cast) { return cast.expression; });
}

Violation Reference::violation_with(int sqlstate, const char *reason) const
{
    return {Violation::Kind::foreign_key, sqlstate, constraint_.name, reason,
            foreign_key().deferrable};
}

Violation Reference::violation(int row, const char *ending) const
{
    return violation_with(ERRCODE_FOREIGN_KEY_VIOLATION,
                          psprintf("Key %s is not present in table \"%s\"%s",
                                   view_->describe(row, foreign_key().declared_columns),
                                   referenced_name_, ending));
}

void Reference::reject_partly_null(Rows rows)
{
    for (const int row : rows) {
        const auto nulls =
            std::ranges::count_if(key_, [&](const Column *column) { return column->nulls[row]; });
        if (nulls > 0 && nulls < std::ssize(key_))
            batch_->reject(
                row,
                violation_with(ERRCODE_FOREIGN_KEY_VIOLATION,
                               psprintf("Key %s mixes null and other values under MATCH FULL.",
                                        view_->describe(row, foreign_key().declared_columns))));
    }
}

Rows Reference::prepare(Rows rows)
{
    const ForeignKey &key = foreign_key();
    rows = batch_->known(*view_, rows, key.columns, selections_[0]);
    for (size_t i = 0; i < key_.size(); i++)
        key_[i] = &view_->column(key.columns[i]);
    if (key.match_full)
        reject_partly_null(rows);
    rows = without_nulls(key_, rows, selections_[1]);

    bool cast = false;
    for (size_t i = 0; i < key_.size(); i++) {
        if (casts_[i].expression == nullptr)
            continue;
        casts_[i].expression->fill(
            rows, key_[i], *casts_[i].result, [&](int row, const ErrorData &error) {
                batch_->reject(row,
                               violation_with(error.sqlerrcode,
                                              psprintf("Key %s cannot be looked up: %s",
                                                       view_->describe(row, key.declared_columns),
                                                       error_text(error))));
            });
        key_[i] = casts_[i].result;
        cast = true;
    }
    return cast ? without_nulls(key_, rows, selections_[2]) : rows;
}

Rule *make_foreign_key_rule(const TableConstraint &constraint, RowBatch &batch, const RowView &view,
                            Dimensions &dimensions)
{
    return make<ForeignKeyRule>(constraint, batch, view, dimensions.get(*constraint.foreign_key));
}

} // namespace restock
