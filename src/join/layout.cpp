#include "join/layout.h"

#include "pg/make_nodes.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace restock::join {
namespace {

std::optional<int> find_lookup_column(const JoinDefinition &definition)
{
    Node *condition = definition.condition();
    const auto columns = equated_columns(condition);
    if (!columns || !IsA(condition, OpExpr) || !is_builtin(castNode(OpExpr, condition)->opno))
        return std::nullopt;
    for (Node *argument : each<Node>(castNode(OpExpr, condition)->args))
        if (!IsA(without_relabeling(argument), Var) ||
            getBaseType(exprType(without_relabeling(argument))) != exprType(argument))
            return std::nullopt;
    const auto type_of = [&](Side side) {
        return getBaseType(definition.attribute({side, (*columns)[side]}).atttypid);
    };
    if (!same_integer_family(type_of(sparse_side), type_of(dense_side)))
        return std::nullopt;
    return (*columns)[sparse_side];
}

Query *select_from(const JoinDefinition &definition, Side side)
{
    Query *query = make_select();
    query->hasSubLinks = definition.query->hasSubLinks;
    query->rtable =
        lappend(NIL, compat::copy_node(rt_fetch(varno_of(side), definition.query->rtable)));
    query->jointree = makeFromExpr(lappend(NIL, make_reference(1)), nullptr);
    return query;
}

Var *make_var(int varno, int index, const FormData_pg_attribute &column)
{
    return makeVar(varno, static_cast<AttrNumber>(index + 1), column.atttypid, column.atttypmod,
                   column.attcollation, 0);
}

TargetEntry *add_target(Query *query, Var *var)
{
    TargetEntry *target = makeTargetEntry(
        &var->xpr, static_cast<AttrNumber>(list_length(query->targetList) + 1), nullptr, false);
    query->targetList = lappend(query->targetList, target);
    return target;
}

TargetEntry *add_column(Query *query, const JoinDefinition &definition, ColumnRef column)
{
    return add_target(query, make_var(1, column.index, definition.attribute(column)));
}

SortGroupClause *sort_clause(TargetEntry *target)
{
    SortGroupClause *clause = makeNode(SortGroupClause);
    clause->tleSortGroupRef = target->ressortgroupref = target->resno;
    get_sort_group_operators(exprType(as_node(target->expr)), false, false, false, &clause->sortop,
                             &clause->eqop, nullptr, &clause->hashable);
    return clause;
}

void add_given_order(Query *query, const JoinDefinition &definition)
{
    List *targets = compat::copy_node(definition.query->targetList);
    ChangeVarNodes(as_node(targets), varno_of(dense_side), 1, 0);
    for (auto *target : each<TargetEntry>(targets)) {
        target->resno = static_cast<AttrNumber>(list_length(query->targetList) + 1);
        query->targetList = lappend(query->targetList, target);
    }
    query->sortClause = compat::copy_node(definition.query->sortClause);
}

void add_default_order(Query *query, const JoinLayout &layout)
{
    if (layout.matched.empty())
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("argument \"order_by\" is needed when join_on has no dense column"));
    int place = layout.width(dense_side);
    for (const int column : layout.matched) {
        SortGroupClause *clause =
            sort_clause(list_nth_node(TargetEntry, query->targetList, place++));
        if (!OidIsValid(clause->sortop))
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                    errmsg("dense column \"%s\" has no ordering operator",
                           column_name(layout.definition->columns[dense_side], column)),
                    errhint("Give order_by."));
        query->sortClause = lappend(query->sortClause, clause);
    }
}

RangeTblEntry *dense_store_entry(TupleDesc columns, double rows)
{
    RangeTblEntry *store = makeNode(RangeTblEntry);
    store->rtekind = RTE_NAMEDTUPLESTORE;
    store->enrname = pstrdup(dense_store_name);
    store->enrtuples = rows;
    store->inFromCl = true;
    store->eref = makeAlias("d", NIL);
    for (int i = 0; i < columns->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(columns, i);
        store->eref->colnames =
            lappend(store->eref->colnames, makeString(pstrdup(column_name(columns, i))));
        store->coltypes = lappend_oid(store->coltypes, column.atttypid);
        store->coltypmods = lappend_int(store->coltypmods, column.atttypmod);
        store->colcollations = lappend_oid(store->colcollations, column.attcollation);
    }
    return store;
}

} // namespace

JoinLayout::JoinLayout(const JoinDefinition &definition, std::span<const ColumnRef> result)
    : definition(&definition), result_width(static_cast<int>(result.size())),
      matched(columns_in(definition.condition(), definition, dense_side)),
      lookup_column(find_lookup_column(definition))
{
    Node *order = as_node(definition.query->targetList);
    order_reads_sparse = !columns_in(order, definition, sparse_side).empty();
    reordered = order_reads_sparse;
    for (const ColumnRef column : result) {
        outputs.push_back(column);
        reordered |= column.side == dense_side && definition.carried.contains(column);
    }
    if (order_reads_sparse) {
        for_each_node(order, [](Node *node) {
            if (IsA(node, SubLink) || (IsA(node, Var) && castNode(Var, node)->varattno == 0))
                ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                        errmsg("an order_by that reads the sparse side cannot have a subquery or "
                               "a whole-row reference"));
        });
        for (const Side side : {sparse_side, dense_side})
            for (const int index : columns_in(order, definition, side))
                if (!outputs.contains({side, index}))
                    outputs.push_back({side, index});
    }
    for (const int key : definition.keys)
        cells[sparse_side].push_back(key);
    for (const ColumnRef column : outputs)
        if (column != always_null && !cells[column.side].contains(column.index))
            cells[column.side].push_back(column.index);
}

int JoinLayout::cell_of(ColumnRef column) const
{
    const Vector<int> &side = cells[column.side];
    return static_cast<int>(std::find(side.begin(), side.end(), column.index) - side.begin());
}

// Any extra columns are positions, until the caller says otherwise.
TupleDesc JoinLayout::row_type(Side side, std::span<const int> columns, int extra_columns) const
{
    TupleDesc type = CreateTemplateTupleDesc(static_cast<int>(columns.size()) + extra_columns);
    AttrNumber number = 0;
    for (const int column : columns)
        TupleDescCopyEntry(type, ++number, definition->columns[side],
                           static_cast<AttrNumber>(column + 1));
    while (number < type->natts)
        TupleDescInitEntry(type, ++number, "ordinal", INT4OID, -1, 0);
    return type;
}

Query *JoinLayout::dense_query() const
{
    Query *query = select_from(*definition, dense_side);
    for (const Vector<int> *columns : {&cells[dense_side], &matched})
        for (const int column : *columns)
            add_column(query, *definition, {dense_side, column});
    if (definition->query->sortClause != NIL) {
        if (!order_reads_sparse)
            add_given_order(query, *definition);
    } else if (definition->bounded || !definition->carried.empty()) {
        add_default_order(query, *this);
    }
    return query;
}

Query *JoinLayout::sparse_query() const
{
    Query *query = select_from(*definition, sparse_side);
    for (const int column : cells[sparse_side])
        add_column(query, *definition, {sparse_side, column});
    if (lookup_column)
        add_column(query, *definition, {sparse_side, *lookup_column});
    return query;
}

Query *JoinLayout::matching_query(double dense_rows) const
{
    constexpr int dense = varno_of(dense_side);
    TupleDesc stored = row_type(dense_side, matched, 1);
    List *replacements = NIL;
    for (int i = 0; i < stored->natts - 1; i++)
        replacements = lappend(
            replacements, makeTargetEntry(&make_var(dense, i, *TupleDescAttr(stored, i))->xpr,
                                          static_cast<AttrNumber>(matched[i] + 1), nullptr, false));

    Query *query = select_from(*definition, sparse_side);
    JoinExpr *join = makeNode(JoinExpr);
    join->jointype = JOIN_LEFT;
    join->larg = static_cast<Node *>(linitial(query->jointree->fromlist));
    join->rarg = make_reference(dense);
    join->quals =
        ReplaceVarsFromTargetList(compat::copy_node(definition->condition()), dense, 0,
                                  rt_fetch(dense, definition->query->rtable), replacements,
                                  REPLACEVARS_REPORT_ERROR, 0, &query->hasSubLinks);
    join->rtindex = dense + 1;
    query->jointree->fromlist = lappend(NIL, join);

    RangeTblEntry *joined = makeNode(RangeTblEntry);
    joined->rtekind = RTE_JOIN;
    joined->jointype = JOIN_LEFT;
    joined->eref = makeAlias("unnamed_join", NIL);
    query->rtable = lappend(lappend(query->rtable, dense_store_entry(stored, dense_rows)), joined);

    for (const int column : cells[sparse_side])
        add_column(query, *definition, {sparse_side, column});
    const int position = stored->natts - 1;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the store ends with this column
    Var *match = make_var(dense, position, *TupleDescAttr(stored, position));
    compat::mark_nullable(match, join->rtindex);
    add_target(query, match);
    return query;
}

Query *JoinLayout::keys_query() const
{
    Query *query = select_from(*definition, sparse_side);
    for (const int key : definition->keys)
        query->distinctClause = lappend(
            query->distinctClause, sort_clause(add_column(query, *definition, {sparse_side, key})));
    return query;
}

} // namespace restock::join
