#include "load/oracle_values.h"

#include "load/field_reader.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
}

namespace restock::oracle {
namespace {

List *qualified(const char *schema, const char *name)
{
    return list_make2(makeString(pstrdup(schema)), makeString(pstrdup(name)));
}

} // namespace

Nodes nodes(std::initializer_list<Node *> items)
{
    Nodes result;
    for (Node *item : items)
        result.push_back(item);
    return result;
}

Kind kind_of(Oid type)
{
    if (is_number_type(getBaseType(type)))
        return Kind::number;
    if (is_date_type(getBaseType(type)))
        return Kind::date;
    return type == UNKNOWNOID || TypeCategory(type) == TYPCATEGORY_STRING ? Kind::text
                                                                          : Kind::other;
}

Kind kind_of(Node *value)
{
    const Oid type = exprType(value);
    return type == UNKNOWNOID && literal_text(value) == nullptr ? Kind::null : kind_of(type);
}

const char *literal_text(Node *value)
{
    if (!IsA(value, Const) || exprType(value) != UNKNOWNOID || castNode(Const, value)->constisnull)
        return nullptr;
    return DatumGetCString(castNode(Const, value)->constvalue);
}

Builder::Builder(int parameter_count) : state_(make_parsestate(nullptr))
{
    state_->p_paramref_hook = resolve;
    state_->p_ref_hook_state = this;
    for (int number = 1; number <= parameter_count; number++) {
        Param *parameter = makeNode(Param);
        parameter->paramkind = PARAM_EXTERN;
        parameter->paramid = number;
        parameter->paramtype = TEXTOID;
        parameter->paramtypmod = -1;
        parameter->paramcollid = DEFAULT_COLLATION_OID;
        parameter->location = -1;
        held_.push_back(as_node(parameter));
    }
}

Node *Builder::resolve(ParseState *state, ParamRef *reference)
{
    const Nodes &held = static_cast<Builder *>(state->p_ref_hook_state)->held_;
    const size_t position = reference->number - 1;
    return position < held.size() ? held[position] : nullptr;
}

Node *Builder::analyze(Node *raw)
{
    return transformExpr(state_, raw, EXPR_KIND_EXECUTE_PARAMETER);
}

Node *Builder::hold(Node *value)
{
    held_.push_back(value);
    ParamRef *reference = makeNode(ParamRef);
    reference->number = static_cast<int>(held_.size());
    reference->location = -1;
    return as_node(reference);
}

List *Builder::hold(const Nodes &values)
{
    List *references = NIL;
    for (Node *value : values)
        references = lappend(references, hold(value));
    return references;
}

Node *Builder::text(const char *string)
{
    return as_node(makeConst(UNKNOWNOID, -1, InvalidOid, -2,
                             CStringGetDatum(string != nullptr ? pstrdup(string) : nullptr),
                             string == nullptr, false));
}

Node *Builder::call(List *name, const Nodes &arguments)
{
    return analyze(as_node(makeFuncCall(name, hold(arguments), COERCE_EXPLICIT_CALL, -1)));
}

Node *Builder::builtin(const char *name, const Nodes &arguments)
{
    return call(qualified("pg_catalog", name), arguments);
}

Node *Builder::own(const char *name, const Nodes &arguments)
{
    return call(qualified("restock", name), arguments);
}

Node *Builder::apply(const char *symbol, Node *left, Node *right, A_Expr_Kind kind)
{
    return analyze(as_node(makeA_Expr(kind, qualified("pg_catalog", symbol),
                                      left != nullptr ? hold(left) : nullptr, hold(right), -1)));
}

Node *Builder::coalesce(const Nodes &values)
{
    CoalesceExpr *raw = makeNode(CoalesceExpr);
    raw->args = hold(values);
    return analyze(as_node(raw));
}

Node *Builder::choose(Node *subject, std::span<Node *const> tests, const Nodes &results)
{
    const auto held = [&](Node *value) { return as_expr(hold(value)); };
    CaseExpr *raw = makeNode(CaseExpr);
    raw->arg = subject != nullptr ? held(subject) : nullptr;
    for (size_t i = 0; i < tests.size(); i++) {
        CaseWhen *when = makeNode(CaseWhen);
        when->expr = held(tests[i]);
        when->result = held(results[i]);
        raw->args = lappend(raw->args, when);
    }
    raw->defresult = results.size() > tests.size() ? held(results.back()) : nullptr;
    return analyze(as_node(raw));
}

Node *Builder::cast(Node *value, Oid type, int32 typmod)
{
    return coerce_to_target_type(state_, value, exprType(value), type, typmod, COERCION_PLPGSQL,
                                 COERCE_IMPLICIT_CAST, -1);
}

Node *Builder::as_text(Node *value)
{
    if (exprType(value) == NUMERICOID)
        return cast(builtin("trim_scale", {value}), TEXTOID);
    if (kind_of(value) != Kind::date)
        return cast(value, TEXTOID);
    // JSON spells a date in ISO 8601, whatever the DateStyle.
    return builtin("translate",
                   {cast(builtin("to_json", {value}), TEXTOID), text("T\""), text(" ")});
}

Node *Builder::as(Kind kind, Node *value)
{
    const Kind given = kind_of(value);
    if (kind == Kind::text)
        return as_text(value);
    if ((given != Kind::text && given != Kind::null) ||
        (kind != Kind::number && kind != Kind::date))
        return value;
    return own(kind == Kind::number ? "oracle_to_number" : "oracle_to_date",
               nodes({as_text(value)}));
}

Node *Builder::as_integer(Node *value)
{
    return exprType(value) == INT4OID ? value
                                      : cast(builtin("trunc", {as_numeric(value)}), INT4OID);
}

// Oracle spells bytes in hexadecimal. The server's own prefix for that does no harm.
Node *Builder::as_raw(Node *value)
{
    return builtin("decode", {builtin("ltrim", {as_text(value), text("\\x")}), text("hex")});
}

Node *Builder::or_empty(Node *value)
{
    return coalesce(nodes({as_text(value), text("")}));
}

Node *Builder::empty_as_null(Node *value)
{
    return exprType(value) == TEXTOID ? apply("=", value, text(""), AEXPR_NULLIF) : value;
}

void Builder::unify(const Nodes &values)
{
    Node *const *lead =
        std::ranges::find_if(values, [](Node *value) { return kind_of(value) != Kind::null; });
    const Kind kind = lead != values.end() ? kind_of(*lead) : Kind::text;
    for (Node *&value : values)
        value = as(kind, value);
}

Expr *Builder::finish(Node *value, Oid type, int32 typmod)
{
    if (type == TIMESTAMPTZOID && kind_of(value) == Kind::text)
        value = own("oracle_to_timestamp_tz", nodes({as_text(value)}));
    if (type == BYTEAOID && kind_of(value) == Kind::text)
        value = as_raw(value);
    Node *result = cast(as(kind_of(type), value), type, typmod);
    assign_expr_collations(state_, result);
    return as_expr(result);
}

} // namespace restock::oracle
