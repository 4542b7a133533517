#include "rewrite/block.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_agg.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"
}

namespace restock::rewrite {
namespace {

bool only_joins_and_filters(const Query *query)
{
    return query->commandType == CMD_SELECT && !is_grouped(query) && !query->hasWindowFuncs &&
           !query->hasTargetSRFs && query->setOperations == nullptr && query->cteList == NIL &&
           query->distinctClause == NIL && query->sortClause == NIL &&
           query->limitCount == nullptr && query->limitOffset == nullptr &&
           query->jointree->fromlist != NIL;
}

class Flattener {
public:
    Flattener(Block &block, PlannerGlobal *planner) : block_(block), query_(block.query)
    {
        if (planner != nullptr) {
            root_ = makeNode(PlannerInfo);
            root_->glob = planner;
        }
    }

    const char *flatten()
    {
        if (compat::group_entry(query_) != 0) {
            query_->targetList =
                castNode(List, compat::flatten(query_, as_node(query_->targetList)));
            query_->havingQual = compat::flatten(query_, query_->havingQual);
            compat::remove_group_entry(query_);
        }
        add(as_node(query_->jointree));
        if (obstacle_ != nullptr)
            return obstacle_;
        if (query_->groupingSets != NIL && !flattening_keeps_subtotals())
            return "has grouping sets whose keys are constant, or alike once simplified";
        block_.conditions = conditions_in(block_.conditions);
        for (Item &item : block_.items)
            item.on = conditions_in(item.on);
        if (query_->havingQual != nullptr)
            block_.having = conditions_in(list_make1(query_->havingQual));
        query_->targetList = castNode(List, resolve(as_node(query_->targetList)));
        query_->jointree = nullptr;

        // The entries of tables and plain views stay, for the check of rights.
        for (int position = 1; position <= list_length(query_->rtable); position++) {
            RangeTblEntry *entry = rt_fetch(position, query_->rtable);
            if (merged_.contains(position) && OidIsValid(entry->relid)) {
                entry->rtekind = RTE_RELATION;
                entry->subquery = nullptr;
            } else if (entry->rtekind == RTE_JOIN || merged_.contains(position)) {
                *entry = *make_entry(RTE_RESULT, entry->eref->aliasname);
            }
        }
        return nullptr;
    }

private:
    void add(Node *node)
    {
        check_stack_depth();
        if (IsA(node, RangeTblRef)) {
            add_item(castNode(RangeTblRef, node)->rtindex, false, nullptr);
        } else if (IsA(node, FromExpr)) {
            for (Node *item : each<Node>(castNode(FromExpr, node)->fromlist))
                add(item);
            add_condition(castNode(FromExpr, node)->quals);
        } else if (const JoinExpr *join = castNode(JoinExpr, node); join->jointype == JOIN_INNER) {
            add(join->larg);
            add(join->rarg);
            add_condition(join->quals);
        } else {
            add_outer_join(join);
        }
    }

    void add_outer_join(const JoinExpr *join)
    {
        Node *nullable = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
        if (join->jointype == JOIN_FULL || !IsA(nullable, RangeTblRef)) {
            obstacle_ = "has a full join, or a join on the nullable side of an outer join";
            return;
        }
        add(join->jointype == JOIN_LEFT ? join->larg : join->rarg);
        add_item(castNode(RangeTblRef, nullable)->rtindex, true, join->quals);
    }

    void add_condition(Node *condition)
    {
        if (condition != nullptr)
            block_.conditions = lappend(block_.conditions, condition);
    }

    void add_item(int position, bool is_outer, Node *on)
    {
        RangeTblEntry *entry = rt_fetch(position, query_->rtable);
        if (entry->rtekind == RTE_CTE && entry->ctelevelsup == 0 && !is_outer)
            inline_with_query(entry);
        if (entry->lateral)
            obstacle_ = "has a lateral reference";
        else if (entry->tablesample != nullptr)
            obstacle_ = "samples a table";
        else if (entry->securityQuals != NIL)
            obstacle_ =
                psprintf("is subject to row-level security on \"%s\"", get_rel_name(entry->relid));
        else if (entry->rtekind == RTE_SUBQUERY && !is_outer && !entry->security_barrier &&
                 only_joins_and_filters(entry->subquery))
            merge(position, entry->subquery);
        else
            block_.items.push_back({static_cast<Index>(position), entry, is_outer,
                                    on != nullptr ? list_make1(on) : NIL});
    }

    void inline_with_query(RangeTblEntry *entry) const
    {
        for (CommonTableExpr *with : each<CommonTableExpr>(query_->cteList)) {
            if (strcmp(with->ctename, entry->ctename) != 0 || with->cterefcount != 1 ||
                with->ctematerialized == CTEMaterializeAlways ||
                !only_joins_and_filters(castNode(Query, with->ctequery)))
                continue;
            with->cterefcount = 0;
            entry->rtekind = RTE_SUBQUERY;
            entry->subquery = compat::copy_node(castNode(Query, with->ctequery));
        }
    }

    void merge(int position, Query *subquery)
    {
        OffsetVarNodes(as_node(subquery), list_length(query_->rtable), 0);
        IncrementVarSublevelsUp(as_node(subquery), -1, 1);
        compat::append_range_table(query_, subquery);
        query_->hasSubLinks |= subquery->hasSubLinks;
        merged_.push_back(position);
        add(as_node(subquery->jointree));
    }

    // How often the select list and HAVING have each key, outside aggregates and other keys.
    List *count_key_uses(Node *targets, Node *having) const
    {
        List *keys = get_sortgrouplist_exprs(query_->groupClause, castNode(List, targets));
        List *counts = NIL;
        for (Node *key : each<Node>(keys)) {
            // Whether a constant in the select list stands for such a key cannot be told.
            if (IsA(key, Const))
                return NIL;
            int count = 0;
            replace_nodes(as_node(list_make2(targets, having)), [&](Node *node) {
                count += equal(node, key) ? 1 : 0;
                return list_member(keys, node) || IsA(node, Aggref) ? node : nullptr;
            });
            counts = lappend_int(counts, count);
        }
        return counts;
    }

    // A subtotal makes NULL whatever looks like one of its absent keys, and resolve() changes
    // looks.
    bool flattening_keeps_subtotals()
    {
        Node *targets = as_node(query_->targetList);
        const List *after = count_key_uses(resolve(targets), resolve(query_->havingQual));
        return list_length(after) == list_length(query_->groupClause) &&
               equal(after, count_key_uses(flatten_join_alias_vars(query_, targets),
                                           flatten_join_alias_vars(query_, query_->havingQual)));
    }

    Node *resolve(Node *expression)
    {
        expression = flatten_join_alias_vars(query_, expression);
        for (const int position : merged_) {
            RangeTblEntry *entry = rt_fetch(position, query_->rtable);

            expression = flatten_join_alias_vars(
                query_, ReplaceVarsFromTargetList(
                            expression, position, 0, entry, entry->subquery->targetList,
                            REPLACEVARS_REPORT_ERROR, 0, &query_->hasSubLinks));
        }
        return eval_const_expressions(root_, compat::without_nullable_marks(expression, query_));
    }

    List *conditions_in(List *conditions)
    {
        Node *all = resolve(as_node(make_ands_explicit(conditions)));
        return make_ands_implicit(canonicalize_qual(as_expr(all), false));
    }

    Block &block_;
    Query *query_;
    PlannerInfo *root_ = nullptr;
    Vector<int> merged_; // the positions of subqueries, each before those inside it
    const char *obstacle_ = nullptr;
};

const char *find_keys(Block &block)
{
    const Query *query = block.query;
    block.is_distinct_only = query->distinctClause != NIL && !query->hasDistinctOn &&
                             !query->hasWindowFuncs && !is_grouped(query);
    for (SortGroupClause *clause : each<SortGroupClause>(
             block.is_distinct_only ? query->distinctClause : query->groupClause)) {
        TargetEntry *key = block.keys.push_back(get_sortgroupclause_tle(clause, query->targetList));
        if (clause->eqop !=
            lookup_type_cache(exprType(as_node(key->expr)), TYPECACHE_EQ_OPR)->eq_opr)
            return "groups with another equality than the type's own";
    }
    return nullptr;
}

// For a query with grouping sets. Where the server has such an entry, only its Vars tell the
// planner what a subtotal makes NULL.
void refer_to_group_entry(Query *query)
{
    List *keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);
    const int position = keys != NIL ? compat::add_group_entry(query, keys) : 0;
    if (position == 0)
        return;
    const List *sets = expand_grouping_sets(query->groupingSets, false, -1);
    const auto refer_to_key = [&](Node *node) -> Node * {
        for (int i = 0; i < list_length(keys); i++) {
            if (!equal(node, list_nth(keys, i)))
                continue;
            Var *key = makeVar(position, static_cast<AttrNumber>(i + 1), exprType(node),
                               exprTypmod(node), exprCollation(node), 0);
            const Index number =
                list_nth_node(SortGroupClause, query->groupClause, i)->tleSortGroupRef;
            for (const List *set : each<List>(sets))
                if (!list_member_int(set, static_cast<int>(number)))
                    compat::mark_nullable(key, position);
            return as_node(key);
        }
        return IsA(node, Aggref) || IsA(node, GroupingFunc) ? node : nullptr;
    };
    query->targetList = castNode(List, replace_nodes(as_node(query->targetList), refer_to_key));
    query->havingQual = replace_nodes(query->havingQual, refer_to_key);
}

} // namespace

const char *take_apart(const Query *query, PlannerGlobal *planner, Block &block)
{
    if (query->setOperations != nullptr)
        return "has UNION, INTERSECT or EXCEPT";
    if (query->hasTargetSRFs)
        return "has a set-returning function in its select list";
    block.query = compat::copy_node(query);
    if (contain_volatile_functions(as_node(block.query)))
        return "calls a volatile function";
    if (const char *obstacle = Flattener(block, planner).flatten())
        return obstacle;
    return find_keys(block);
}

void set_from(Query *query, std::span<const Item> items, List *conditions)
{
    List *from = NIL;
    for (const Item &item : items)
        if (!item.is_outer)
            from = lappend(from, make_reference(static_cast<int>(item.position)));
    Vector<const JoinExpr *> joins;
    const auto above_joins = [&](Node *expression) {
        for (const JoinExpr *join : joins)
            expression = compat::with_nullable_marks(
                expression, castNode(RangeTblRef, join->rarg)->rtindex, join->rtindex);
        return expression;
    };
    for (const Item &item : items) {
        if (!item.is_outer)
            continue;
        RangeTblEntry *entry = make_entry(RTE_JOIN, "unnamed_join");
        query->rtable = lappend(query->rtable, entry);
        JoinExpr *join = makeNode(JoinExpr);
        join->jointype = entry->jointype = JOIN_LEFT;
        join->larg = as_node(makeFromExpr(from, nullptr));
        join->rarg = make_reference(static_cast<int>(item.position));
        join->quals = above_joins(as_node(make_ands_explicit(item.on)));
        join->rtindex = list_length(query->rtable);
        from = list_make1(join);
        joins.push_back(join);
    }
    query->jointree = makeFromExpr(
        from, conditions != NIL ? above_joins(as_node(make_ands_explicit(conditions))) : nullptr);
    query->targetList = castNode(List, above_joins(as_node(query->targetList)));
    query->havingQual = above_joins(query->havingQual);
    if (query->groupingSets != NIL)
        refer_to_group_entry(query);
}

Bitmapset *items_in(Node *expression)
{
    Bitmapset *items = nullptr;
    for (const Var *column : each<Var>(pull_vars_of_level(expression, 0)))
        items = bms_add_member(items, column->varno);
    return items;
}

bool is_self_contained(Node *expression)
{
    bool contained = true;
    for_each_node(expression, [&](Node *node) {
        contained &= !IsA(node, SubLink) &&
                     !(IsA(node, Var) && castNode(Var, node)->varlevelsup > 0) &&
                     !(IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup > 0) &&
                     !IsA(node, GroupingFunc);
    });
    return contained;
}

} // namespace restock::rewrite
