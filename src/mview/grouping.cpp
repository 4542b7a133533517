#include "mview/grouping.h"

#include "mview/states.h"
#include "pg/function.h"
#include "pg/make_nodes.h"

extern "C" {
#include "access/sysattr.h"
#include "parser/parse_clause.h"
}

namespace restock {
namespace {

using Run = GroupingRuns::Run;

constexpr int max_grouping_arguments = 31;
constexpr size_t fields_per_run = sizeof(Run) / sizeof(int64);

// The parser never gives this form to a call of a function of ours, so no SQL can imitate it.
constexpr CoercionForm made_by_us = COERCE_SQL_SYNTAX;

int64 as_number(const ItemPointerData &place)
{
    return static_cast<int64>(ItemPointerGetBlockNumberNoCheck(&place)) << 16 |
           ItemPointerGetOffsetNumberNoCheck(&place);
}

bool comes_before(const Run &a, const Run &b)
{
    return std::pair(a.leaf, a.start) < std::pair(b.leaf, b.start);
}

// The sizes of the grouping sets are for those who may read the view, or are being answered from
// it.
void require_reader(const FmgrInfo *call, int32 mview_id)
{
    if (call->fn_expr != nullptr && IsA(call->fn_expr, FuncExpr) &&
        castNode(FuncExpr, call->fn_expr)->funcformat == made_by_us)
        return;
    for (const Mview &mview : all_mviews()) {
        if (mview.id == mview_id) {
            require_privilege(mview.table, ACL_SELECT);
            require_no_row_security(mview.table);
        }
    }
}

struct LoadedRuns {
    int32 mview_id;
    Vector<Run> runs;
};

LoadedRuns *load_runs(const FmgrInfo *call, int32 mview_id)
{
    require_reader(call, mview_id);
    auto *loaded = make<LoadedRuns>(LoadedRuns{mview_id, {}});
    for (const std::span<int64> fields : recorded_groupings(mview_id, GetActiveSnapshot()))
        for (size_t i = 0; i < fields.size(); i += fields_per_run)
            loaded->runs.push_back({fields[i], fields[i + 1], fields[i + 2]});
    std::sort(loaded->runs.begin(), loaded->runs.end(), comes_before);
    return loaded;
}

} // namespace

bool records_groupings(const Query *query)
{
    return query->groupingSets != NIL && query->groupClause != NIL &&
           list_length(query->groupClause) <= max_grouping_arguments &&
           query->distinctClause == NIL && query->limitCount == nullptr &&
           query->limitOffset == nullptr;
}

int32 grouping_mask(const Query *query, const List *set)
{
    int32 mask = 0;
    for (const SortGroupClause *clause : each<SortGroupClause>(query->groupClause))
        mask =
            mask << 1 | (list_member_int(set, static_cast<int>(clause->tleSortGroupRef)) ? 0 : 1);
    return mask;
}

Expr *grouping_of_row(const Mview &mview, Index position)
{
    const Oid function = own_function("grouping_of", {INT4OID, OIDOID, TIDOID});
    const auto column = [&](AttrNumber number, Oid type) {
        return makeVar(static_cast<int>(position), number, type, -1, InvalidOid, 0);
    };
    List *arguments = list_make3(make_int4(mview.id), column(TableOidAttributeNumber, OIDOID),
                                 column(SelfItemPointerAttributeNumber, TIDOID));
    return &makeFuncExpr(function, INT4OID, arguments, InvalidOid, InvalidOid, made_by_us)->xpr;
}

void order_by_grouping(Query *query)
{
    GroupingFunc *mask = makeNode(GroupingFunc);
    mask->location = -1;
    // It needs no arguments, which are only for EXPLAIN.
    for (const SortGroupClause *clause : each<SortGroupClause>(query->groupClause))
        mask->refs = lappend_int(mask->refs, static_cast<int>(clause->tleSortGroupRef));
    TargetEntry *column = makeTargetEntry(&mask->xpr, 0, pstrdup("grouping"), false);
    query->targetList =
        list_insert_nth(query->targetList, static_cast<int>(output_columns(query).size()), column);
    AttrNumber number = 0;
    for (TargetEntry *entry : each<TargetEntry>(query->targetList))
        entry->resno = ++number;
    query->hasAggs = true;

    SortBy *ascending = makeNode(SortBy);
    ascending->location = -1;
    query->sortClause = list_concat(
        addTargetToSortList(make_parsestate(nullptr), column, NIL, query->targetList, ascending),
        query->sortClause);
}

void GroupingRuns::add(Oid leaf, ItemPointerData place, int32 mask)
{
    // Each leaf's run of the current mask is among the last runs.
    for (size_t i = runs_.size(); i > 0 && runs_[i - 1].mask == mask; i--)
        if (runs_[i - 1].leaf == leaf)
            return;
    runs_.push_back({leaf, as_number(place), mask});
}

std::span<int64> GroupingRuns::finish() const
{
    return {reinterpret_cast<int64 *>(runs_.data()), runs_.size() * fields_per_run};
}

RESTOCK_FUNCTION(grouping_of)
{
    FmgrInfo *call = fcinfo->flinfo;
    const int32 mview_id = PG_GETARG_INT32(0);
    if (call->fn_extra == nullptr ||
        static_cast<LoadedRuns *>(call->fn_extra)->mview_id != mview_id)
        in_context(call->fn_mcxt, [&] { call->fn_extra = load_runs(call, mview_id); });
    const Vector<Run> &runs = static_cast<LoadedRuns *>(call->fn_extra)->runs;

    const Run row{PG_GETARG_OID(1), as_number(*reinterpret_cast<ItemPointer>(PG_GETARG_POINTER(2))),
                  0};
    const Run *next = std::upper_bound(runs.begin(), runs.end(), row, comes_before);
    if (next == runs.begin() || next[-1].leaf != row.leaf || next[-1].mask == GroupingRuns::unknown)
        PG_RETURN_NULL();
    PG_RETURN_INT32(static_cast<int32>(next[-1].mask));
}

} // namespace restock
