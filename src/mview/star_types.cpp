#include "mview/star_types.h"

#include "mview/keys.h"
#include "pg/trees.h"
#include "pg/types.h"

namespace restock {

using Aggregate = StarQuery::Aggregate;

std::optional<Aggregate::Kind> kind_of(const Aggref *call)
{
    if (call->aggdistinct != NIL || call->aggorder != NIL || !is_builtin(call->aggfnoid))
        return std::nullopt;
    if (call->aggfnoid == F_COUNT_ && call->aggfilter == nullptr)
        return Aggregate::Kind::rows;
    if (call->aggfnoid == F_COUNT_ || call->aggfnoid == F_COUNT_ANY)
        return Aggregate::Kind::count;
    if (list_length(call->aggargtypes) != 1)
        return std::nullopt;
    const Oid type = linitial_oid(call->aggargtypes);
    const std::string_view name = get_func_name(call->aggfnoid);
    const bool is_number = type == NUMERICOID || integer_family(type) == IntegerFamily::number;
    if (is_number && (name == "sum" || name == "avg"))
        return name == "sum" ? Aggregate::Kind::sum : Aggregate::Kind::avg;
    if ((is_number || integer_family(type) != IntegerFamily::none) &&
        (name == "min" || name == "max"))
        return name == "min" ? Aggregate::Kind::min : Aggregate::Kind::max;
    return std::nullopt;
}

Node *argument_of(const Aggref *call)
{
    Node *argument = call->aggstar ? makeBoolConst(true, false)
                                   : as_node(linitial_node(TargetEntry, call->args)->expr);
    if (call->aggfilter == nullptr)
        return argument;
    CaseWhen *branch = makeNode(CaseWhen);
    branch->expr = call->aggfilter;
    branch->result = as_expr(argument);
    CaseExpr *choice = makeNode(CaseExpr);
    choice->casetype = exprType(argument);
    choice->casecollid = exprCollation(argument);
    choice->args = list_make1(branch);
    choice->defresult = as_expr(makeNullConst(choice->casetype, -1, choice->casecollid));
    return as_node(choice);
}

bool equates_by_image(Node *expression)
{
    int32 typmod = exprTypmod(expression);
    const Oid type = getBaseTypeAndTypmod(exprType(expression), &typmod);
    const Oid collation = exprCollation(expression);
    if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
        return false;
    if (type == NUMERICOID || type == BPCHAROID)
        return typmod >= 0 || (IsA(expression, FuncExpr) &&
                               castNode(FuncExpr, expression)->funcid == F_EXTRACT_TEXT_DATE);
    return integer_family(type) != IntegerFamily::none || type == TEXTOID || type == VARCHAROID ||
           type == UUIDOID || type == BOOLOID || type_is_enum(type);
}

bool joins_by_image(const OpExpr *comparison, Oid left, Oid right)
{
    const Oid function = get_opcode(comparison->opno);
    return is_builtin(comparison->opno) && KeyNumbering::respects(comparison, left, right) &&
           (same_integer_family(getBaseType(left), getBaseType(right)) || function == F_TEXTEQ ||
            function == F_UUID_EQ);
}

} // namespace restock
