#include "mview/partial_query.h"

#include "mview/star_types.h"
#include "pg/catalog.h"
#include "pg/make_nodes.h"
#include "pg/types.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
}

namespace restock {
namespace {

// The function by which an aggregate such as max() or bool_or() folds its own results, if any.
Oid folding_function(Oid aggregate)
{
    const auto *form =
        form_of<Form_pg_aggregate>(copy_catalog_row(AGGFNOID, ObjectIdGetDatum(aggregate)));
    const bool folds = is_builtin(aggregate) && form->aggtransfn == form->aggcombinefn &&
                       !OidIsValid(form->aggfinalfn) && func_strict(form->aggtransfn);
    return folds ? form->aggtransfn : InvalidOid;
}

// A row type can change, or be known to one session only, while its values lie in store.
bool can_be_stored(Oid type)
{
    type = getBaseType(type);
    if (const Oid element = get_element_type(type); OidIsValid(element))
        return can_be_stored(element);
    const char kind = get_typtype(type);
    return kind == TYPTYPE_BASE || kind == TYPTYPE_ENUM ||
           (is_builtin(type) && (kind == TYPTYPE_RANGE || kind == TYPTYPE_MULTIRANGE));
}

// Another aggregate of the same rows and argument.
Aggref *with_function(const Aggref *call, Oid function)
{
    Aggref *other = compat::copy_node(call);
    other->aggfnoid = function;
    other->aggtype = get_func_rettype(function);
    return other;
}

// The same aggregate of a column of the partial rows, which FILTER has been applied to.
Node *with_argument(const Aggref *call, Node *argument)
{
    Aggref *other = compat::copy_node(call);
    linitial_node(TargetEntry, other->args)->expr = as_expr(argument);
    other->aggargtypes = list_make1_oid(exprType(argument));
    other->aggfilter = nullptr;
    return as_node(other);
}

// The sum() that an exact avg() divides by its count, or InvalidOid.
Oid sum_for_average(Oid average)
{
    switch (average) {
    case F_AVG_INT2:
        return F_SUM_INT2;
    case F_AVG_INT4:
        return F_SUM_INT4;
    case F_AVG_INT8:
        return F_SUM_INT8;
    case F_AVG_NUMERIC:
        return F_SUM_NUMERIC;
    case F_AVG_INTERVAL:
        return F_SUM_INTERVAL;
    default:
        return InvalidOid;
    }
}

// The function that makes one result of the aggregate from two, or InvalidOid.
Oid merge_function(Oid aggregate)
{
    switch (aggregate) {
    case F_COUNT_:
    case F_COUNT_ANY:
    case F_SUM_INT2:
    case F_SUM_INT4:
        return F_INT8PL;
    case F_SUM_INT8:
    case F_SUM_NUMERIC:
        return F_NUMERIC_ADD;
    case F_SUM_INTERVAL:
        return F_INTERVAL_PL;
    default:
        return folding_function(aggregate);
    }
}

const char *obstacle_in(const Aggref *call)
{
    const Oid function = call->aggfnoid;
    const char *name = get_func_name(function);
    if (function == F_SUM_FLOAT4 || function == F_SUM_FLOAT8 || function == F_AVG_FLOAT4 ||
        function == F_AVG_FLOAT8)
        return psprintf("%s() of floats depends on the order of the rows, unlike that of numeric",
                        name);
    if (call->aggorder != NIL ||
        (!OidIsValid(merge_function(function)) && !OidIsValid(sum_for_average(function))))
        return psprintf("%s() cannot be put together from partial results", name);
    return nullptr;
}

class Splitter {
public:
    explicit Splitter(Query *query) : query_(query), group_entry_(compat::group_entry(query))
    {
        // The first keeps the query's FROM and WHERE, and the second all the rest.
        Query *partial = split_.partial = make<Query>(*query);
        partial->targetList = partial->groupClause = partial->groupingSets = NIL;
        partial->windowClause = partial->distinctClause = partial->sortClause = NIL;
        partial->havingQual = partial->limitCount = partial->limitOffset = nullptr;
        partial->hasWindowFuncs = partial->hasDistinctOn = partial->groupDistinct = false;
        partial->limitOption = LIMIT_OPTION_COUNT;
        compat::remove_group_entry(partial);

        Query rest = *query;
        rest.hasSubLinks = rest.hasRecursive = false;
        rest.cteList = NIL;
        rest.rtable = list_make1(makeNode(RangeTblEntry)); // for the partial rows
        if (group_entry_ != 0)
            rest.rtable = lappend(rest.rtable, rt_fetch(group_entry_, query->rtable));
        rest.jointree = nullptr;
        split_.final = compat::copy_node(&rest);
    }

    SplitQuery split()
    {
        for_each_node(as_node(split_.final), [&](Node *node) {
            if (IsA(node, SubLink))
                refuse("the query has a subquery outside FROM and WHERE");
            else if (IsA(node, Aggref))
                refuse(obstacle_in(castNode(Aggref, node)));
        });
        if (query_->hasTargetSRFs)
            refuse("the select list has a function that returns a set");
        if (split_.obstacle == nullptr)
            rewrite_final();
        if (split_.obstacle == nullptr)
            finish();
        return split_;
    }

private:
    Node *flat(void *expression) const
    {
        return flatten_join_alias_vars(query_, as_node(expression));
    }

    void refuse(const char *why)
    {
        if (split_.obstacle == nullptr)
            split_.obstacle = why;
    }

    // These return the final query's reference to the column.
    Node *add_column(Node *expression, Oid merge)
    {
        if (!can_be_stored(exprType(expression)))
            refuse(
                psprintf("values of type %s cannot be kept", format_type_be(exprType(expression))));
        List *&columns = split_.partial->targetList;
        const auto number = static_cast<AttrNumber>(list_length(columns) + 1);
        TargetEntry *column =
            makeTargetEntry(as_expr(expression), number, psprintf("column%d", number), false);
        columns = lappend(columns, column);
        split_.merge_functions.push_back(merge);
        return as_node(makeVarFromTargetEntry(1, column));
    }

    Node *add_key(Node *expression, const SortGroupClause *model)
    {
        Node *reference = add_column(expression, InvalidOid);
        TargetEntry *column = llast_node(TargetEntry, split_.partial->targetList);
        SortGroupClause *clause = compat::copy_node(model);
        clause->tleSortGroupRef = column->ressortgroupref = column->resno;
        split_.partial->groupClause = lappend(split_.partial->groupClause, clause);
        return reference;
    }

    Node *find_column(const Node *expression, int among_first) const
    {
        for (TargetEntry *column : each<TargetEntry>(split_.partial->targetList))
            if (column->resno <= among_first && equal(column->expr, expression))
                return as_node(makeVarFromTargetEntry(1, column));
        return nullptr;
    }

    Node *column_for(Node *expression, Oid merge)
    {
        Node *known = find_column(expression, INT_MAX);
        return known != nullptr ? known : add_column(expression, merge);
    }

    // The aggregate's result over all partial rows, but numeric where that was bigint.
    Node *total_of(Aggref *call)
    {
        const Oid merge = merge_function(call->aggfnoid);
        Node *column = column_for(as_node(call), merge);
        if (merge == F_INT8PL || merge == F_NUMERIC_ADD)
            return as_node(make_aggregate(merge == F_INT8PL ? F_SUM_INT8 : F_SUM_NUMERIC, column));
        return with_argument(call, column);
    }

    Node *combined(Aggref *call)
    {
        // The distinct values themselves have to be kept.
        if (call->aggdistinct != NIL) {
            Node *values = argument_of(call);
            Node *key = find_column(values, list_length(query_->groupClause));
            return with_argument(
                call, key != nullptr
                          ? key
                          : add_key(values, linitial_node(SortGroupClause, call->aggdistinct)));
        }
        // As avg() itself does it, so the scale is the same. With no rows, the sum is NULL.
        if (const Oid sum = sum_for_average(call->aggfnoid); OidIsValid(sum)) {
            Node *total = total_of(with_function(call, sum));
            Node *count = total_of(with_function(call, F_COUNT_ANY));
            return sum == F_SUM_INTERVAL
                       ? make_call(F_INTERVAL_DIV, list_make2(total, make_call(F_FLOAT8_NUMERIC,
                                                                               list_make1(count))))
                       : make_call(F_NUMERIC_DIV, list_make2(total, count));
        }
        Node *total = total_of(call);
        if (exprType(total) == call->aggtype)
            return total;
        total = make_call(F_INT8_NUMERIC, list_make1(total));
        if (call->aggfnoid != F_COUNT_ && call->aggfnoid != F_COUNT_ANY)
            return total;
        CoalesceExpr *count = makeNode(CoalesceExpr);
        count->coalescetype = INT8OID;
        count->args = list_make2(total, make_int8(0));
        return as_node(count);
    }

    Node *on_partial_rows(Node *expression)
    {
        return replace_nodes(flat(expression), [&](Node *node) -> Node * {
            if (IsA(node, Aggref))
                return combined(castNode(Aggref, node));
            if (IsA(node, Var) && castNode(Var, node)->varno == group_entry_) {
                Node *moved = compat::copy_node(node);
                ChangeVarNodes(moved, group_entry_, list_length(split_.final->rtable), 0);
                return moved;
            }
            if (Node *key = find_column(node, list_length(query_->groupClause)))
                return key;
            // A column outside GROUP BY follows from a primary key inside it.
            return IsA(node, Var) ? column_for(node, InvalidOid) : nullptr;
        });
    }

    void rewrite_final()
    {
        Query *final = split_.final;
        Vector<Node *> keys;
        for (const SortGroupClause *clause : each<SortGroupClause>(final->groupClause)) {
            Node *&key = compat::grouping_expression(final, static_cast<int>(keys.size()));
            // Whether that is NULL in a subtotal's expressions depends on the plan.
            if (final->groupingSets != NIL && !contain_var_clause(key))
                refuse("a grouping set has a constant");
            key = keys.push_back(add_key(flat(key), clause));
        }
        for (TargetEntry *entry : each<TargetEntry>(final->targetList))
            if (!keys.contains(as_node(entry->expr)))
                entry->expr = as_expr(on_partial_rows(as_node(entry->expr)));
        final->havingQual = on_partial_rows(final->havingQual);
    }

    void finish()
    {
        Query *partial = split_.partial;
        if (partial->targetList == NIL)
            total_of(make_aggregate(F_COUNT_, nullptr));
        partial->hasAggs = std::ranges::any_of(split_.merge_functions,
                                               [](Oid function) { return OidIsValid(function); });
        if (!grouping_is_sortable(partial->groupClause) &&
            !grouping_is_hashable(partial->groupClause))
            refuse("its grouping expressions can be neither all sorted nor all hashed");
        split_.columns = ExecTypeFromTL(partial->targetList);

        RangeTblEntry *rows = linitial_node(RangeTblEntry, split_.final->rtable);
        rows->rtekind = RTE_NAMEDTUPLESTORE;
        rows->enrname = pstrdup(partial_rows_name);
        rows->eref = makeAlias(partial_rows_name, NIL);
        for (const TargetEntry *column : each<TargetEntry>(partial->targetList)) {
            const Node *value = as_node(column->expr);
            rows->eref->colnames = lappend(rows->eref->colnames, makeString(column->resname));
            rows->coltypes = lappend_oid(rows->coltypes, exprType(value));
            rows->coltypmods = lappend_int(rows->coltypmods, exprTypmod(value));
            rows->colcollations = lappend_oid(rows->colcollations, exprCollation(value));
        }
        split_.final->jointree = makeFromExpr(list_make1(make_reference(1)), nullptr);
    }

    Query *query_;
    int group_entry_;
    SplitQuery split_;
};

} // namespace

bool sums_up_partitions(const Definition &definition)
{
    const Query *query = definition.query;
    return (query->hasAggs || query->groupClause != NIL) && definition.has_partitioned_fact();
}

SplitQuery split_query(const Definition &definition)
{
    return Splitter(definition.query).split();
}

} // namespace restock
