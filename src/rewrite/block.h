// One level of a query, in a form that does not depend on how its joins were written.
#pragma once

#include "pg/make_nodes.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace restock::rewrite {

// An item of FROM. Only a table can be paired with one of a view's.
struct Item {
    Index position; // in the range table
    RangeTblEntry *entry;
    bool is_outer; // on the nullable side of a left join
    List *on;      // that join's conditions
};

// The product of the inner items, left-joined with each outer item in turn, then filtered.
struct Block {
    // A copy, with simple subqueries merged in, no join alias and constants folded. It has no FROM.
    Query *query = nullptr;
    Vector<Item> items;
    List *conditions = NIL;
    List *having = NIL;

    // The expressions of GROUP BY, or of a DISTINCT that does the same job.
    Vector<TargetEntry *> keys;
    bool is_distinct_only = false;
};

// Returns a phrase that follows "the query", if it cannot. The planner's state supplies the values
// of parameters and takes note of inlined functions; it may be nullptr.
const char *take_apart(const Query *query, PlannerGlobal *planner, Block &block);

// Gives a query that FROM and WHERE, once it has its select list and HAVING. At least one item is
// inner.
void set_from(Query *query, std::span<const Item> items, List *conditions);

// The positions of the items that the expression reads.
Bitmapset *items_in(Node *expression);

// Whether the expression has no subquery, and nothing of an enclosing query.
bool is_self_contained(Node *expression);

} // namespace restock::rewrite
