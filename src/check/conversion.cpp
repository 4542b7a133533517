#include "check/conversion.h"

#include "check/constraints.h"
#include "check/rejects_table.h"
#include "check/replay.h"
#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/trees.h"
#include "pg/types.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
}

namespace restock {
namespace {

// The domain's constraints are checked later, by name.
Node *default_of(Relation table, int column)
{
    Node *expression = bare_default(table, column);
    const FormData_pg_attribute &attribute = *TupleDescAttr(RelationGetDescr(table), column);
    if (expression == nullptr) {
        // A partition does not know of its parent's identity column.
        const Oid sequence = identity_sequence(table, NameStr(attribute.attname));
        if (!OidIsValid(sequence))
            return nullptr;
        NextValueExpr *next = makeNode(NextValueExpr);
        next->seqid = sequence;
        next->typeId = attribute.atttypid;
        return as_node(next);
    }
    assign_expr_collations(nullptr, expression);
    return expression;
}

// DEFAULT current_user means the caller, though defaults run as the table's owner.
Node *resolve_current_user(Node *expression)
{
    return replace_nodes(expression, [](Node *node) -> Node * {
        if (!IsA(node, SQLValueFunction) || exprType(node) != NAMEOID)
            return nullptr;
        return as_node(evaluate_expr(as_expr(node), NAMEOID, -1, exprCollation(node)));
    });
}

} // namespace

const char *conversion_reason(const char *value, const char *column, Oid type, int32 typmod,
                              const char *why)
{
    return psprintf("Value \"%s\" in column \"%s\" does not convert to %s: %s", clipped(value),
                    column, format_type_with_typemod(type, typmod), clipped(why));
}

Conversion::Conversion(RowBatch &batch, Relation target, Generated generated)
    : batch_(&batch), is_replay_(is_replay(batch.source.row_type(), RelationGetDescr(target)))
{
    TupleDesc source = batch.source.row_type();
    TupleDesc columns = RelationGetDescr(target);
    match_columns(target);

    Vector<int> generated_columns;
    for (int i = 0; i < columns->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(columns, i);
        const int from = find_column(source, NameStr(column.attname));
        // Rules expand a virtual column themselves.
        if (column.attisdropped || compat::is_virtual(column) ||
            (generated == Generated::omit && (from < 0 || column.attgenerated != '\0')))
            batch.target.compute(i);
        else if (column.attgenerated != '\0' && generated == Generated::compute)
            generated_columns.push_back(i);
        else if (from < 0)
            plan_expression(target, i);
        else
            run_as(role_for_expressions(target), [&] { plan_column(target, i, from); });
    }
    for (const int column : generated_columns)
        plan_expression(target, column);
}

void Conversion::match_columns(Relation target) const
{
    TupleDesc source = batch_->source.row_type();
    for (int i = 0; i < source->natts; i++) {
        const char *name = column_name(source, i);
        if (TupleDescAttr(source, i)->attisdropped || (is_replay_ && is_reject_column(name)))
            continue;
        if (find_column(RelationGetDescr(target), name) < 0)
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("column \"%s\" of relation \"%s\" does not exist", name,
                           RelationGetRelationName(target)),
                    errhint("Columns are matched by name."));
        if (find_column(source, name) != i)
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("the source has column \"%s\" more than once", name));
    }
}

void Conversion::plan_column(Relation target, int column, int source)
{
    const FormData_pg_attribute &from = *TupleDescAttr(batch_->tuples.row_type(), source);
    const FormData_pg_attribute &to = *TupleDescAttr(RelationGetDescr(target), column);
    if (compat::is_virtual(from))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("column \"%s\" is virtual in the stage, but not in \"%s\"",
                       NameStr(from.attname), RelationGetRelationName(target)),
                errhint("Make it a stored column, or publish the stage."));
    int32 from_typmod = from.atttypmod;
    int32 to_typmod = to.atttypmod;
    const Oid from_type = getBaseTypeAndTypmod(from.atttypid, &from_typmod);
    const Oid to_type = getBaseTypeAndTypmod(to.atttypid, &to_typmod);
    const Oid loose = loose_type(to_type);

    Step step{column, source, nullptr, nullptr, nullptr, nullptr};
    if (from_type != to_type || from_typmod != to_typmod) {
        step.to_loose = BatchExpression::conversion(from_type, from_typmod, loose,
                                                    loose == INTERVALOID ? to_typmod : -1);
        step.to_column = BatchExpression::conversion(loose, from_type == loose ? from_typmod : -1,
                                                     to_type, to_typmod);
    }
    if (step.to_loose == nullptr && step.to_column == nullptr) {
        batch_->target.take_from_source(column, source);
        return;
    }
    step.result = &batch_->target.compute(column);
    if (step.to_loose != nullptr)
        step.loose = step.to_column != nullptr ? make<Column>() : step.result;
    steps_.push_back(step);
}

void Conversion::plan_expression(Relation target, int column)
{
    Column &result = batch_->target.compute(column);
    Node *expression = resolve_current_user(default_of(target, column));
    if (expression == nullptr)
        return;
    // An identity column draws from its sequence with no check of rights.
    if (IsA(expression, NextValueExpr) && !may_insert(RelationGetRelid(target)))
        require_privilege(RelationGetRelid(target), ACL_INSERT);
    run_as(role_for_expressions(target), [&] {
        auto *value =
            make<BatchExpression>(as_expr(expression), batch_->target, RelationGetRelid(target));
        steps_.push_back({column, -1, nullptr, value, nullptr, &result});
    });
}

void Conversion::convert(const Step &step)
{
    const Column &given = batch_->source.column(step.source);
    const auto failed = [&](int row, const ErrorData &error) {
        const FormData_pg_attribute &to = *TupleDescAttr(batch_->target.row_type(), step.column);
        const char *value =
            given.nulls[row] ? "null" : batch_->source.value_text(step.source, given.values[row]);
        batch_->reject_value(row, step.column, error.sqlerrcode,
                             conversion_reason(value, NameStr(to.attname), to.atttypid,
                                               to.atttypmod, error_text(error)));
    };
    const Rows rows = all_rows(batch_->size());
    if (step.to_loose != nullptr)
        step.to_loose->fill(rows, &given, *step.loose, failed);
    if (step.to_column != nullptr)
        step.to_column->fill(rows, step.loose != nullptr ? step.loose : &given, *step.result,
                             failed);
}

void Conversion::evaluate(const Step &step)
{
    const std::span<const int> inputs = step.to_column->columns();
    Selection scratch;
    const Rows wanted = batch_->default_rows != nullptr ? batch_->default_rows[step.column]
                                                        : all_rows(batch_->size());
    const Rows rows = batch_->known(batch_->target, wanted, inputs, scratch);
    int next = 0;
    for (const int row : wanted) {
        if (next < std::ssize(rows) && rows[next] == row) {
            next++;
            continue;
        }
        step.result->values[row] = 0;
        step.result->nulls[row] = true;
        batch_->mark_unknown(row, step.column);
    }
    step.to_column->fill(rows, nullptr, *step.result, [&](int row, const ErrorData &error) {
        batch_->reject_value(row, step.column, error.sqlerrcode,
                             psprintf("Column \"%s\" could not be computed%s%s: %s",
                                      column_name(batch_->target.row_type(), step.column),
                                      inputs.empty() ? "" : " from ",
                                      inputs.empty() ? "" : batch_->target.describe(row, inputs),
                                      error_text(error)));
    });
}

void Conversion::run()
{
    if (is_replay_)
        reject_uncorrected(*batch_);
    for (const Step &step : steps_) {
        if (step.source >= 0)
            convert(step);
        else
            evaluate(step);
    }
}

void Conversion::loosen(int row, Datum *values, bool *nulls) const
{
    for (const Step &step : steps_) {
        if (step.source < 0 || step.to_column == nullptr || !nulls[step.column])
            continue;
        const Column &loose = step.loose ? *step.loose : batch_->source.column(step.source);
        values[step.column] = loose.values[row];
        nulls[step.column] = loose.nulls[row];
    }
}

} // namespace restock
