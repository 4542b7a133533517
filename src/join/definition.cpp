#include "join/definition.h"

#include "join/parse.h"
#include "pg/arrays.h"
#include "pg/names.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
}

namespace restock::join {
namespace {

constexpr size_t text_argument_count = 7;
constexpr int view_argument_count = 4;

Datum required(const NullableDatum &argument, const char *name)
{
    if (argument.isnull)
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("argument \"%s\" must not be null", name));
    return argument.value;
}

Vector<const char *> names_in(const NullableDatum &argument, const char *name)
{
    ArrayType *names = DatumGetArrayTypeP(required(argument, name));
    if (array_contains_nulls(names))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("argument \"%s\" must not contain nulls", name));
    return text_elements(PointerGetDatum(names));
}

int find_on_side(const JoinDefinition &definition, Side side, const char *name)
{
    TupleDesc columns = definition.columns[side];
    const int first = find_column(columns, name);
    for (int i = first + 1; i < columns->natts; i++)
        if (strcmp(column_name(columns, i), name) == 0)
            ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                    errmsg("column \"%s\" appears more than once on the %s side", name,
                           side == sparse_side ? "sparse" : "dense"));
    return first;
}

bool equates(Node *condition, std::array<int, 2> columns)
{
    if (is_andclause(condition)) {
        for (Node *part : each<Node>(castNode(BoolExpr, condition)->args))
            if (equates(part, columns))
                return true;
        return false;
    }
    if (is_notclause(condition) && IsA(get_notclausearg(condition), DistinctExpr))
        return equated_columns(as_node(get_notclausearg(condition))) == columns;
    return IsA(condition, OpExpr) && equated_columns(condition) == columns;
}

void check_query(Query *query)
{
    if (query->hasAggs || query->hasWindowFuncs || query->hasTargetSRFs)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("argument \"order_by\" cannot call an aggregate, window or set-returning "
                       "function"));
    for_each_node(as_node(query), [](Node *node) {
        if (IsA(node, Query) && castNode(Query, node)->rowMarks != NIL)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("the queries of a partition join cannot lock rows"));
    });
}

void add_key(JoinDefinition &definition, const char *name)
{
    const int key = find_on_side(definition, sparse_side, name);
    if (key < 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("partition column \"%s\" does not exist on the sparse side", name));
    const Oid type = definition.attribute({sparse_side, key}).atttypid;
    Oid equality = InvalidOid;
    get_sort_group_operators(type, false, false, false, nullptr, &equality, nullptr, nullptr);
    if (!OidIsValid(equality))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("partition column \"%s\" has type %s, which has no equality operator", name,
                       format_type_be(type)));
    if (!definition.keys.contains(key))
        definition.keys.push_back(key);
}

const JoinDefinition *define_from_query(Query *query, const NullableDatum &partition_by,
                                        const NullableDatum &carry_forward,
                                        const NullableDatum &bounded)
{
    check_query(query);
    auto *definition = make<JoinDefinition>();
    definition->query = query;
    definition->role = GetUserId();
    for (const Side side : {sparse_side, dense_side})
        definition->columns[side] =
            ExecCleanTypeFromTL(rt_fetch(varno_of(side), query->rtable)->subquery->targetList);
    for (const char *name : names_in(partition_by, "partition_by"))
        add_key(*definition, name);
    for (const char *name : names_in(carry_forward, "carry_forward"))
        definition->carried.push_back(definition->resolve(name));
    definition->bounded = DatumGetBool(required(bounded, "bounded"));
    return definition;
}

[[noreturn]] void refuse_direct_call()
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("partition_join_in_view cannot be called in this way"),
            errhint("Use partition_join or create_partition_join_view."));
}

// Whether a query, `depth` levels inside the one in question, refers to anything outside that one.
bool reaches_outside(Node *node, void *closure)
{
    auto &depth = *static_cast<Index *>(closure);
    if (node == nullptr)
        return false;
    if (IsA(node, Var))
        return castNode(Var, node)->varlevelsup >= depth;
    if (IsA(node, RangeTblEntry))
        return castNode(RangeTblEntry, node)->ctelevelsup >= depth ||
               castNode(RangeTblEntry, node)->rtekind == RTE_NAMEDTUPLESTORE;
    if ((IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup >= depth) ||
        (IsA(node, Param) && castNode(Param, node)->paramkind != PARAM_SUBLINK) ||
        IsA(node, PlaceHolderVar))
        return true;
    if (!IsA(node, Query))
        return expression_tree_walker(node, compat::tree_callback(reaches_outside), closure);
    Index inner = depth + 1;
    return query_tree_walker(castNode(Query, node), compat::tree_callback(reaches_outside), &inner,
                             QTW_EXAMINE_RTES_BEFORE);
}

bool has_view_shape(Query *query)
{
    if (list_length(query->rtable) != 2 || list_length(query->jointree->fromlist) != 2 ||
        query->jointree->quals == nullptr || query->cteList != NIL ||
        ExecCleanTargetListLength(query->targetList) != 0)
        return false;
    for (const auto *side : each<RangeTblEntry>(query->rtable))
        if (side->rtekind != RTE_SUBQUERY || side->lateral || OidIsValid(side->relid))
            return false;
    Index depth = 0;
    return !reaches_outside(as_node(query), &depth);
}

} // namespace

ColumnRef JoinDefinition::resolve(const char *name) const
{
    const int sparse = find_on_side(*this, sparse_side, name);
    if (keys.contains(sparse))
        return {sparse_side, sparse};
    const int dense = find_on_side(*this, dense_side, name);
    if (sparse < 0 && dense < 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" does not exist on either side of the join", name));
    if (sparse >= 0 && dense >= 0 && !equates(condition(), {sparse, dense}))
        ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
                errmsg("column \"%s\" is on both sides of the join", name),
                errdetail("It is not a partition column, and join_on does not equate the two."),
                errhint("Rename one of them in a query."));
    return dense >= 0 ? ColumnRef{dense_side, dense} : ColumnRef{sparse_side, sparse};
}

Vector<ColumnRef> JoinDefinition::resolve(TupleDesc result) const
{
    Vector<ColumnRef> found;
    for (int i = 0; i < result->natts; i++) {
        const FormData_pg_attribute &wanted = *TupleDescAttr(result, i);
        if (wanted.attisdropped) {
            found.push_back(always_null);
            continue;
        }
        const FormData_pg_attribute &actual =
            attribute(found.push_back(resolve(column_name(result, i))));
        if (!IsBinaryCoercible(actual.atttypid, wanted.atttypid) ||
            (wanted.atttypmod >= 0 &&
             (wanted.atttypmod != actual.atttypmod || wanted.atttypid != actual.atttypid)))
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column \"%s\" has type %s, but the result declares it as %s",
                           column_name(result, i),
                           format_type_with_typemod(actual.atttypid, actual.atttypmod),
                           format_type_with_typemod(wanted.atttypid, wanted.atttypmod)));
    }
    return found;
}

SelectStmt *parse_arguments(std::span<const NullableDatum> arguments)
{
    arguments = arguments.last(text_argument_count);
    const char *sparse = TextDatumGetCString(required(arguments[0], "sparse"));
    const char *dense = TextDatumGetCString(required(arguments[2], "dense"));
    const char *join_on = TextDatumGetCString(required(arguments[3], "join_on"));
    return parse_join(sparse, dense, join_on,
                      arguments[6].isnull ? nullptr : TextDatumGetCString(arguments[6].value));
}

const JoinDefinition *define_from_text(std::span<const NullableDatum> arguments)
{
    arguments = arguments.last(text_argument_count);
    return define_from_query(analyze_join(parse_arguments(arguments)), arguments[1], arguments[4],
                             arguments[5]);
}

const JoinDefinition *define(const FuncExpr *call, std::span<const NullableDatum> arguments)
{
    // A text can name a view that makes the same call.
    check_stack_depth();
    if (arguments.size() != view_argument_count)
        return define_from_text(arguments);
    if (call == nullptr || exprType(static_cast<Node *>(linitial(call->args))) != PG_NODE_TREEOID)
        refuse_direct_call();
    auto *query = static_cast<Query *>(stringToNode(TextDatumGetCString(arguments[0].value)));
    AcquireRewriteLocks(query, true, false);
    return define_from_query(query, arguments[1], arguments[2], arguments[3]);
}

FuncExpr *capture_view_query(const FuncExpr *call)
{
    if (list_length(call->args) != view_argument_count || !IsA(linitial(call->args), SubLink))
        return nullptr;
    Node *query = linitial_node(SubLink, call->args)->subselect;
    if (!has_view_shape(castNode(Query, query)))
        refuse_direct_call();
    FuncExpr *captured = compat::copy_node(call);
    linitial(captured->args) = makeConst(PG_NODE_TREEOID, -1, DEFAULT_COLLATION_OID, -1,
                                         CStringGetTextDatum(nodeToString(query)), false, false);
    return captured;
}

Vector<int> columns_in(Node *expression, const JoinDefinition &definition, Side side)
{
    Vector<int> found;
    for (const Var *var : each<Var>(pull_vars_of_level(expression, 0)))
        for (int i = 0; i < definition.columns[side]->natts; i++)
            if (var->varno == varno_of(side) && (var->varattno == 0 || var->varattno == i + 1) &&
                !found.contains(i))
                found.push_back(i);
    return found;
}

std::optional<std::array<int, 2>> equated_columns(Node *expression)
{
    const auto *comparison = reinterpret_cast<const OpExpr *>(expression);
    if ((!IsA(expression, OpExpr) && !IsA(expression, DistinctExpr)) ||
        strcmp(get_opname(comparison->opno), "=") != 0)
        return std::nullopt;
    std::array<int, 2> columns{-1, -1};
    for (Node *argument : each<Node>(comparison->args)) {
        argument = strip_implicit_coercions(argument);
        if (IsA(argument, Var))
            columns[castNode(Var, argument)->varno - 1] = castNode(Var, argument)->varattno - 1;
    }
    return columns[0] >= 0 && columns[1] >= 0 ? std::optional(columns) : std::nullopt;
}

} // namespace restock::join
