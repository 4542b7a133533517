#include "check/expression.h"

#include "pg/make_nodes.h"
#include "pg/types.h"
#include "storage/router.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
}

namespace restock {

namespace {

// '5' is five days to an "interval day", and a cast from text would not tell the input function so.
Expr *read_interval(CaseTestExpr *input, int32 typmod)
{
    CoerceViaIO *string = makeNode(CoerceViaIO);
    string->arg = &input->xpr;
    string->resulttype = CSTRINGOID;
    Const *type = makeConst(OIDOID, -1, InvalidOid, sizeof(Oid), INTERVALOID, false, true);
    return as_expr(make_call(F_INTERVAL_IN, list_make3(string, type, make_int4(typmod))));
}

} // namespace

bool is_row_error(const ErrorData *error)
{
    switch (ERRCODE_TO_CATEGORY(error->sqlerrcode)) {
    case ERRCODE_CONNECTION_EXCEPTION:
    case ERRCODE_INVALID_TRANSACTION_STATE:
    case ERRCODE_INVALID_TRANSACTION_TERMINATION:
    case ERRCODE_TRANSACTION_ROLLBACK:
    case ERRCODE_INSUFFICIENT_RESOURCES:
    case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
    case ERRCODE_OPERATOR_INTERVENTION:
    case ERRCODE_SYSTEM_ERROR:
    case ERRCODE_SNAPSHOT_TOO_OLD:
    case ERRCODE_FDW_ERROR:
    case ERRCODE_INTERNAL_ERROR:
        return false;
    default:
        return error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE &&
               error->sqlerrcode != ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED &&
               error->sqlerrcode != ERRCODE_UNDEFINED_TABLE &&
               error->sqlerrcode != ERRCODE_UNDEFINED_COLUMN &&
               error->sqlerrcode != ERRCODE_UNDEFINED_FUNCTION;
    }
}

const char *error_text(const ErrorData &error)
{
    return error.detail != nullptr ? psprintf("%s. %s", error.message, error.detail)
                                   : psprintf("%s.", error.message);
}

BatchExpression::BatchExpression(Expr *expression, const RowView &view, Oid table)
    : view_(&view), columns_(members_of(columns_read(as_node(expression), view.row_type()))),
      table_(table)
{
    compile(expression);
}

void BatchExpression::compile(Expr *expression)
{
    get_typlenbyval(exprType(as_node(expression)), &length_, &by_value_);
    state_ = ExecInitExpr(expression_planner(expression), nullptr);
    context_ = CreateStandaloneExprContext();
}

BatchExpression *BatchExpression::conversion(Oid from, int32 from_typmod, Oid to, int32 to_typmod)
{
    CaseTestExpr *input = makeNode(CaseTestExpr);
    input->typeId = from;
    input->typeMod = from_typmod;
    input->collation = get_typcollation(from);
    if (to == INTERVALOID && TypeCategory(from) == TYPCATEGORY_STRING)
        return make<BatchExpression>(read_interval(input, to_typmod));
    Node *converted = coerce_to_target_type(nullptr, as_node(input), from, to, to_typmod,
                                            COERCION_PLPGSQL, COERCE_IMPLICIT_CAST, -1);
    if (converted == nullptr)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("cannot convert type %s to %s", format_type_be(from), format_type_be(to)));
    assign_expr_collations(nullptr, converted);

    Node *work = without_relabeling(as_node(expression_planner(as_expr(converted))));
    return IsA(work, CaseTestExpr) ? nullptr : make<BatchExpression>(as_expr(work));
}

Datum BatchExpression::evaluate(int row, bool *is_null)
{
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(context_);
    if (view_ != nullptr) {
        context_->ecxt_scantuple = view_->slot(row, columns_);
        context_->ecxt_scantuple->tts_tableOid = table_;
    } else {
        context_->caseValue_datum = input_->values[row];
        context_->caseValue_isNull = input_->nulls[row];
    }
    return ExecEvalExprSwitchContext(state_, context_, is_null);
}

void BatchExpression::store(int row, Column &result)
{
    bool is_null = false;
    const Datum value = evaluate(row, &is_null);
    if (is_null)
        result.values[row] = 0;
    else
        result.values[row] =
            by_value_ ? as_stored(value, length_) : datumCopy(value, false, length_);
    result.nulls[row] = is_null;
}

} // namespace restock
