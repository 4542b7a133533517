// Visiting and examining the nodes of queries and expressions.
#pragma once

#include "pg/memory.h"

namespace restock {

template <typename T>
Node *as_node(T *node)
{
    return reinterpret_cast<Node *>(node);
}

template <typename T>
Expr *as_expr(T *node)
{
    return reinterpret_cast<Expr *>(node);
}

// Calls visit(Node *) on every node, subqueries and range table entries included, parents first.
template <typename Visit>
void for_each_node(Node *root, Visit visit)
{
    struct Walker {
        static bool walk(Node *node, void *closure)
        {
            if (node == nullptr)
                return false;
            (*static_cast<Visit *>(closure))(node);
            if (IsA(node, RangeTblEntry))
                return false;
            if (IsA(node, Query))
                return query_tree_walker(castNode(Query, node), compat::tree_callback(walk),
                                         closure, QTW_EXAMINE_RTES_BEFORE);
            return expression_tree_walker(node, compat::tree_callback(walk), closure);
        }
    };
    Walker::walk(root, &visit);
}

// Calls visit(Query *level, RangeTblEntry *) on the entries of every level.
template <typename Visit>
void for_each_entry(Query *query, Visit visit)
{
    for_each_node(as_node(query), [&](Node *node) {
        if (IsA(node, Query))
            for (RangeTblEntry *entry : each<RangeTblEntry>(castNode(Query, node)->rtable))
                visit(castNode(Query, node), entry);
    });
}

// A copy of the expression, with each node for which replace(Node *) returns another replaced.
template <typename Replace>
Node *replace_nodes(Node *root, Replace replace)
{
    struct Mutator {
        static Node *mutate(Node *node, void *closure)
        {
            if (node == nullptr)
                return nullptr;
            if (Node *replacement = (*static_cast<Replace *>(closure))(node))
                return replacement;
            return expression_tree_mutator(node, compat::tree_callback(mutate), closure);
        }
    };
    return Mutator::mutate(root, &replace);
}

inline Node *without_relabeling(Node *expression)
{
    while (IsA(expression, RelabelType))
        expression = as_node(castNode(RelabelType, expression)->arg);
    return expression;
}

// nullptr unless the condition is a binary operator.
inline const OpExpr *as_comparison(Node *condition)
{
    return is_opclause(condition) && list_length(castNode(OpExpr, condition)->args) == 2
               ? castNode(OpExpr, condition)
               : nullptr;
}

// Whether the level has aggregates, GROUP BY or HAVING.
inline bool is_grouped(const Query *query)
{
    return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
           query->havingQual != nullptr;
}

} // namespace restock
