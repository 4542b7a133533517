#include "pg/make_nodes.h"

extern "C" {
#include "catalog/pg_aggregate.h"
}

namespace restock {

Node *make_int4(int32 value)
{
    return as_node(
        makeConst(INT4OID, -1, InvalidOid, sizeof value, Int32GetDatum(value), false, true));
}

Node *make_int8(int64 value)
{
    return as_node(
        makeConst(INT8OID, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, true));
}

Node *make_call(Oid function, List *arguments)
{
    return as_node(makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid,
                                InvalidOid, COERCE_EXPLICIT_CALL));
}

Aggref *make_aggregate(Oid function, Node *argument, Node *filter)
{
    Aggref *call = makeNode(Aggref);
    call->aggfnoid = function;
    call->aggtype = get_func_rettype(function);
    call->aggstar = argument == nullptr;
    if (argument != nullptr) {
        call->aggargtypes = list_make1_oid(exprType(argument));
        call->args = list_make1(makeTargetEntry(as_expr(argument), 1, nullptr, false));
    }
    call->aggfilter = as_expr(filter);
    call->aggkind = AGGKIND_NORMAL;
    call->aggno = call->aggtransno = call->location = -1;
    return call;
}

Query *make_select()
{
    Query *query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    return query;
}

RangeTblEntry *make_entry(RTEKind kind, const char *name)
{
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = kind;
    entry->eref = makeAlias(name, NIL);
    return entry;
}

Node *make_reference(int position)
{
    RangeTblRef *reference = makeNode(RangeTblRef);
    reference->rtindex = position;
    return as_node(reference);
}

} // namespace restock
