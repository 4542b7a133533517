#include "rewrite/source.h"

#include "rewrite/aggregates.h"

extern "C" {
#include "optimizer/paths.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace restock::rewrite {
namespace {

// A condition on the key would cost time for each row, and prunes no hash or default partition
// exactly. So the entry carries a list of leaves, in a field that tables do not use, and the
// planner copies it to the entries of the partitions.
void read_only_leaves(RangeTblEntry *table, List *leaves)
{
    if (table->relkind == RELKIND_PARTITIONED_TABLE)
        table->values_lists = list_make1(leaves);
}

TargetEntry *add_target(Query *query, Node *value)
{
    const auto number = static_cast<AttrNumber>(list_length(query->targetList) + 1);
    TargetEntry *target = makeTargetEntry(as_expr(value), number, psprintf("c%d", number), false);
    query->targetList = lappend(query->targetList, target);
    return target;
}

void set_subquery(RangeTblEntry *entry, Query *subquery, const Match &match)
{
    entry->subquery = subquery;
    for (const PairedView::Column *column : match.columns) {
        char *name = get_attname(match.view->summary.mview.table, column->stored->number, false);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(name));
    }
}

Query *rows_of_view(const Match &match, const Coverage &coverage)
{
    Query *query = make_select();
    ParseState *parser = make_parsestate(nullptr);
    Relation table = table_open(match.view->summary.mview.table, NoLock);
    RangeTblEntry *entry =
        addRangeTableEntryForRelation(parser, table, AccessShareLock, nullptr, true, true)->p_rte;
    for (const PairedView::Column *column : match.columns) {
        const auto *stored = TupleDescAttr(RelationGetDescr(table), column->stored->number - 1);
        Var *value = makeVar(1, stored->attnum, stored->atttypid, stored->atttypmod,
                             stored->attcollation, 0);
        add_target(query, labelled_like(as_node(value), column->value));
    }
    entry->inh = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
    table_close(table, NoLock);

    // The query keeps the entries of its own tables, and the rights on those are what counts.
    compat::take_range_table(query, parser);
    compat::waive_rights(query, entry, InvalidOid);
    read_only_leaves(entry, coverage.view_leaves);

    const Item item{1, entry, false, NIL};
    set_from(query, {&item, 1}, match.set->filter != nullptr ? list_make1(match.set->filter) : NIL);
    return query;
}

SortGroupClause *group_by(TargetEntry *target)
{
    SortGroupClause *clause = makeSortGroupClauseForSetOp(exprType(as_node(target->expr)), false);
    clause->tleSortGroupRef = target->ressortgroupref = target->resno;
    return clause;
}

void group_like_view(Query *query, const Match &match)
{
    query->hasAggs = true;
    for (TargetEntry *target : each<TargetEntry>(query->targetList))
        if (!match.columns[target->resno - 1]->stored->aggregates)
            query->groupClause = lappend(query->groupClause, group_by(target));
    if (query->groupClause != NIL)
        return;
    // No rows must give no group.
    query->havingQual = group_has_rows();
}

// From the query's own tables: nothing says that the view's other joins would keep these rows.
Query *rows_of_fact(const Match &match, const Coverage &coverage)
{
    const PairedView &view = *match.view;
    Query *query = make_select();
    Vector<Item> items;
    Bitmapset *paired = nullptr;
    compat::take_range_table(query, view.block.query);
    query->rtable = NIL;
    for (int i = 0; i < list_length(view.block.query->rtable); i++)
        query->rtable = lappend(query->rtable, make_entry(RTE_RESULT, "unused"));
    for (const Item &item : view.block.items) {
        if (!view.pairing.item_at(item.position).has_value())
            continue;
        items.push_back(item);
        paired = bms_add_member(paired, static_cast<int>(item.position));
        RangeTblEntry *entry = rt_fetch(item.position, query->rtable);
        *entry = *item.entry;
        if (item.position == view.pairing.partner_of(view.summary.fact))
            read_only_leaves(entry, coverage.fact_leaves);
    }

    List *conditions = NIL;
    for (Node *condition :
         each<Node>(list_concat_copy(view.block.conditions, view.pairing.conditions())))
        if (is_self_contained(condition) && bms_is_subset(items_in(condition), paired))
            conditions = list_append_unique(conditions, condition);
    if (coverage.overlap != nullptr)
        conditions = lappend(conditions, make_notclause(as_expr(coverage.overlap)));
    for (const PairedView::Column *column : match.columns)
        add_target(query, column->value);
    if (!view.summary.has_detail_rows)
        group_like_view(query, match);
    set_from(query, items, conditions);
    return query;
}

Query *union_all(const Match &match, Query *first, Query *second)
{
    Query *query = make_select();
    SetOperationStmt *operation = makeNode(SetOperationStmt);
    operation->op = SETOP_UNION;
    operation->all = true;
    for (Query *arm : {first, second}) {
        RangeTblEntry *entry = make_entry(RTE_SUBQUERY, arm == first ? "from_view" : "from_fact");
        set_subquery(entry, arm, match);
        query->rtable = lappend(query->rtable, entry);
        (arm == first ? operation->larg : operation->rarg) =
            make_reference(list_length(query->rtable));
    }
    for (TargetEntry *target : each<TargetEntry>(first->targetList)) {
        Var *column = makeVarFromTargetEntry(1, target);
        operation->colTypes = lappend_oid(operation->colTypes, column->vartype);
        operation->colTypmods = lappend_int(operation->colTypmods, column->vartypmod);
        operation->colCollations = lappend_oid(operation->colCollations, column->varcollid);
        add_target(query, as_node(column));
    }
    query->setOperations = as_node(operation);
    query->jointree = makeFromExpr(NIL, nullptr);
    return query;
}

// The conditions move one level down, and their columns of the source become those of the rows.
Query *filtered(const Match &match, Query *rows, const List *conditions)
{
    Query *query = make_select();
    RangeTblEntry *entry = make_entry(RTE_SUBQUERY, "unfiltered");
    set_subquery(entry, rows, match);
    query->rtable = list_make1(entry);
    for (TargetEntry *target : each<TargetEntry>(rows->targetList))
        add_target(query, as_node(makeVarFromTargetEntry(1, target)));

    Node *moved = as_node(compat::copy_node(conditions));
    IncrementVarSublevelsUp(moved, 1, 0);
    moved = replace_nodes(moved, [](Node *node) -> Node * {
        if (!IsA(node, Var) || castNode(Var, node)->varlevelsup > 1)
            return nullptr;
        const Var *column = castNode(Var, node);
        return as_node(
            makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0));
    });
    query->hasSubLinks = checkExprHasSubLink(moved);
    const Item item{1, entry, false, NIL};
    set_from(query, {&item, 1}, castNode(List, moved));
    return query;
}

} // namespace

Query *complete_query(const Match &match, const Coverage &coverage)
{
    Query *rows = rows_of_view(match, coverage);
    if (coverage.fact_leaves != NIL)
        rows = union_all(match, rows, rows_of_fact(match, coverage));
    if (match.source_conditions.has_value())
        rows = filtered(match, rows, *match.source_conditions);
    // The planner scribbles, so no node may occur twice, nor belong to the match.
    Query *query = compat::copy_node(match.query);
    RangeTblEntry *source = rt_fetch(match.source, query->rtable);
    set_subquery(source, compat::copy_node(rows), match);
    // HAVING, or a condition from outside, may fail on a group that WHERE leaves out.
    source->security_barrier = match.source_conditions.has_value();
    return query;
}

void apply_coverage(PlannerInfo *root, RelOptInfo *rel)
{
    const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
    if (entry->values_lists != NIL && entry->relkind != RELKIND_PARTITIONED_TABLE &&
        !list_member_oid(static_cast<List *>(linitial(entry->values_lists)), entry->relid))
        mark_dummy_rel(rel);
}

} // namespace restock::rewrite
