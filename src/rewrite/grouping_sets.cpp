// A NULL in a key may be a member or mark a subtotal, so only GROUPING() tells a row's set: either
// a column of the view, or what the refresh recorded.
#include "rewrite/grouping_sets.h"

#include "mview/grouping.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "parser/parse_agg.h"
}

namespace restock::rewrite {
namespace {

Expr *equals(Expr *left, int32 right)
{
    return make_opclause(Int4EqualOperator, BOOLOID, false, left, as_expr(make_int4(right)),
                         InvalidOid, InvalidOid);
}

// The values of the view's GROUPING() columns in the rows of a set.
List *marks_of(const Summary &summary, const List *set)
{
    List *marks = NIL;
    for (const Summary::Column &column : summary.columns) {
        if (!IsA(column.value, GroupingFunc))
            continue;
        const List *keys = castNode(GroupingFunc, column.value)->refs;
        int mark = 0;
        for (int i = 0; i < list_length(keys); i++)
            mark = mark << 1 | (list_member_int(set, list_nth_int(keys, i)) ? 0 : 1);
        marks = lappend_int(marks, mark);
    }
    return marks;
}

Node *filter_by_columns(const Summary &summary, const List *marks)
{
    List *conditions = NIL;
    for (const Summary::Column &column : summary.columns)
        if (IsA(column.value, GroupingFunc))
            conditions = lappend(
                conditions, equals(as_expr(makeVar(1, column.number, INT4OID, -1, InvalidOid, 0)),
                                   list_nth_int(marks, list_length(conditions))));
    return conditions != NIL ? as_node(make_ands_explicit(conditions)) : nullptr;
}

// The tests for NULL change no result. They are cheaper, and the planner can estimate them.
Node *filter_by_record(const Summary &summary, const List *set)
{
    List *conditions = NIL;
    for (const Summary::Column &column : summary.columns) {
        if (column.key == 0 || list_member_int(set, static_cast<int>(column.key)))
            continue;
        int32 typmod = -1;
        Oid type = InvalidOid;
        Oid collation = InvalidOid;
        get_atttypetypmodcoll(summary.mview.table, column.number, &type, &typmod, &collation);
        NullTest *test = makeNode(NullTest);
        test->arg = as_expr(makeVar(1, column.number, type, typmod, collation, 0));
        test->nulltesttype = IS_NULL;
        conditions = lappend(conditions, test);
    }
    Expr *is_of_set =
        equals(grouping_of_row(summary.mview, 1), grouping_mask(summary.block.query, set));
    return as_node(make_ands_explicit(lappend(conditions, is_of_set)));
}

bool same_members(const List *a, const List *b)
{
    return list_length(a) == list_length(b) && list_difference_int(a, b) == NIL;
}

} // namespace

const char *find_grouping_sets(Summary &summary)
{
    const Query *query = summary.block.query;
    if (query->groupingSets == NIL) {
        List *keys = NIL;
        for (const TargetEntry *key : summary.block.keys)
            keys = lappend_int(keys, static_cast<int>(key->ressortgroupref));
        summary.sets.push_back({keys, nullptr, false});
        return nullptr;
    }

    constexpr int most_sets = 256;
    List *expanded = expand_grouping_sets(query->groupingSets, query->groupDistinct, -1);
    if (list_length(expanded) > most_sets)
        return psprintf("the view has more than %d grouping sets", most_sets);
    Vector<List *> sets;
    Vector<List *> marks;
    for (const List *set : each<List>(expanded))
        marks.push_back(marks_of(summary, sets.push_back(list_union_int(NIL, set))));

    for (size_t i = 0; i < sets.size(); i++) {
        const auto is_same_set = [&](const List *other) { return same_members(sets[i], other); };
        const auto is_same_mark = [&](const List *other) { return equal(marks[i], other); };
        // A set that is listed twice has its rows twice.
        if (std::ranges::count_if(sets, is_same_set) > 1)
            continue;
        if (std::ranges::count_if(marks, is_same_mark) == 1)
            summary.sets.push_back({sets[i], filter_by_columns(summary, marks[i]), false});
        else if (records_groupings(query))
            summary.sets.push_back({sets[i], filter_by_record(summary, sets[i]), true});
    }
    return summary.sets.empty() ? "the rows of the view's grouping sets cannot be told apart: list "
                                  "each set once, and add GROUPING() of all its keys as a column"
                                : nullptr;
}

} // namespace restock::rewrite
