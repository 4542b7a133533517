#include "rewrite/conditions.h"

#include "mview/star_types.h"

extern "C" {
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"
}

namespace restock::rewrite {
namespace {

Oid btree_family_of(Node *expression)
{
    return lookup_type_cache(getBaseType(exprType(expression)), TYPECACHE_BTREE_OPFAMILY)
        ->btree_opf;
}

Var *as_column(void *operand)
{
    Node *node = without_relabeling(as_node(operand));
    return IsA(node, Var) && castNode(Var, node)->varlevelsup == 0 ? castNode(Var, node) : nullptr;
}

bool is_equality(const OpExpr *comparison, Oid family)
{
    return get_op_opfamily_strategy(comparison->opno, family) == BTEqualStrategyNumber;
}

bool makes_identical(const OpExpr *comparison, Var *left, Var *right)
{
    const bool is_string = left->vartype == TEXTOID || left->vartype == VARCHAROID;
    // Strings that are compared as character(n) may differ in their trailing spaces.
    return left->vartype == right->vartype && left->varcollid == right->varcollid &&
           (is_string || left->vartypmod == right->vartypmod) &&
           comparison->inputcollid == left->varcollid && is_identified_by_equality(as_node(left)) &&
           is_equality(comparison, btree_family_of(as_node(left)));
}

bool fixes_index_column(Node *condition, const Item &table, Relation index, int column,
                        const Bitmapset *known)
{
    const OpExpr *comparison = as_comparison(condition);
    if (comparison == nullptr || !is_equality(comparison, index->rd_opfamily[column]) ||
        comparison->inputcollid != index->rd_indcollation[column])
        return false;
    for (const int side : {0, 1}) {
        const Var *key = as_column(list_nth(comparison->args, side));
        if (key != nullptr && key->varno == static_cast<int>(table.position) &&
            key->varattno == index->rd_index->indkey.values[column] && key->varattno > 0 &&
            bms_is_subset(items_in(as_node(list_nth(comparison->args, 1 - side))), known))
            return true;
    }
    return false;
}

bool fixes_row(List *conditions, const Item &table, Relation index, const Bitmapset *known)
{
    const FormData_pg_index *form = index->rd_index;
    if (index->rd_rel->relam != BTREE_AM_OID || !form->indisunique || !form->indimmediate ||
        !form->indisvalid || RelationGetIndexPredicate(index) != NIL)
        return false;
    for (int column = 0; column < form->indnkeyatts; column++) {
        bool fixed = false;
        for (Node *condition : each<Node>(conditions))
            fixed |= fixes_index_column(condition, table, index, column, known);
        if (!fixed)
            return false;
    }
    return true;
}

} // namespace

bool is_identified_by_equality(Node *expression)
{
    if (equates_by_image(expression))
        return true;
    if (!IsA(expression, FuncExpr))
        return false;
    // These give a fixed scale for each field or precision, and no negative zero.
    const FuncExpr *call = castNode(FuncExpr, expression);
    switch (call->funcid) {
    case F_EXTRACT_TEXT_TIMESTAMP:
    case F_EXTRACT_TEXT_TIMESTAMPTZ:
    case F_DATE_PART_TEXT_TIMESTAMP:
    case F_DATE_PART_TEXT_TIMESTAMPTZ:
        return IsA(linitial(call->args), Const);
    case F_ROUND_NUMERIC_INT4:
        return IsA(lsecond(call->args), Const);
    default:
        return false;
    }
}

bool respects_equality(Oid operation, Oid collation, Node *operand)
{
    const Oid family = btree_family_of(operand);
    return collation == exprCollation(operand) &&
           (op_in_opfamily(operation, family) || op_in_opfamily(get_negator(operation), family));
}

Premises::Premises(List *conditions)
{
    for (Node *condition : each<Node>(conditions)) {
        const OpExpr *comparison = as_comparison(condition);
        if (comparison == nullptr)
            continue;
        Var *left = as_column(linitial(comparison->args));
        Var *right = as_column(lsecond(comparison->args));
        if (left != nullptr && right != nullptr && makes_identical(comparison, left, right))
            equate(first_of(left), first_of(right));
    }
    conditions_ = castNode(List, canonical(as_node(conditions)));
}

Var *Premises::first_of(Var *column) const
{
    for (const Synonym &synonym : synonyms_)
        if (equal(synonym.column, column))
            return synonym.first;
    return column;
}

void Premises::equate(Var *left, Var *right)
{
    if (std::pair(right->varno, right->varattno) < std::pair(left->varno, left->varattno))
        std::swap(left, right);
    for (Synonym &synonym : synonyms_)
        if (equal(synonym.first, right))
            synonym.first = left;
    synonyms_.push_back({right, left});
}

Node *Premises::canonical(Node *expression) const
{
    if (synonyms_.empty())
        return expression;
    return replace_nodes(expression, [&](Node *node) {
        return IsA(node, Var) ? as_node(first_of(castNode(Var, node))) : nullptr;
    });
}

bool Premises::imply(Node *condition) const
{
    condition = canonical(condition);
    return list_member(conditions_, condition) ||
           predicate_implied_by(list_make1(condition), conditions_, false);
}

Oid unique_index_for(const Item &table, List *conditions, const Bitmapset *known)
{
    const RangeTblEntry *entry = table.entry;
    if (entry->relkind != RELKIND_PARTITIONED_TABLE && entry->inh &&
        find_inheritance_children(entry->relid, NoLock) != NIL)
        return InvalidOid;
    Relation rel = table_open(entry->relid, NoLock);
    List *indexes = RelationGetIndexList(rel);
    table_close(rel, NoLock);
    for (const Oid oid : each_oid(indexes)) {
        Relation index = index_open(oid, AccessShareLock);
        const bool fixes = fixes_row(conditions, table, index, known);
        index_close(index, AccessShareLock);
        if (fixes)
            return oid;
    }
    return InvalidOid;
}

} // namespace restock::rewrite
