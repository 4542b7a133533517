#include "join/planner.h"

#include "join/input.h"
#include "join/layout.h"
#include "join/scan.h"
#include "pg/function.h"
#include "pg/trees.h"

extern "C" {
#include "nodes/supportnodes.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
}

namespace restock::join {
namespace {

set_rel_pathlist_hook_type next_hook = nullptr;

struct Estimate {
    double rows;
    Cost startup;
};

// What the support function leaves for the hook in the call's RelOptInfo.
struct Note {
    const CustomScanMethods *owner;
    Cost startup;
};

std::optional<Estimate> estimate(PlannerInfo *root, const FuncExpr *call)
{
    Vector<NullableDatum> arguments;
    for (Node *argument : each<Node>(call->args)) {
        argument = estimate_expression_value(root, argument);
        if (!IsA(argument, Const))
            return std::nullopt;
        arguments.push_back(
            {castNode(Const, argument)->constvalue, castNode(Const, argument)->constisnull});
    }
    const JoinDefinition &definition = *define(call, arguments);
    const JoinLayout layout(definition, {});
    const Plan *dense = plan_input(layout.dense_query())->planTree;
    const Plan *sparse = plan_input(layout.sparse_query())->planTree;
    const double partitions =
        definition.keys.empty() ? 1 : plan_input(layout.keys_query())->planTree->plan_rows;

    double rows = partitions * dense->plan_rows;
    if (definition.bounded) {
        // The expected span of that many random points.
        const double matches = std::max(sparse->plan_rows / partitions, 1.0);
        rows *= (matches - 1) / (matches + 1);
    }
    return Estimate{clamp_row_est(std::max(rows, sparse->plan_rows)),
                    dense->total_cost + sparse->total_cost +
                        (dense->plan_rows + sparse->plan_rows) * cpu_tuple_cost};
}

RangeTblFunction *only_function(const RangeTblEntry *entry)
{
    if (entry == nullptr || entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1)
        return nullptr;
    return linitial_node(RangeTblFunction, entry->functions);
}

bool estimate_rows(SupportRequestRows &request)
{
    PlannerInfo *root = request.root;
    if (root == nullptr || request.node == nullptr || !IsA(request.node, FuncExpr))
        return false;
    const std::optional<Estimate> found = estimate(root, castNode(FuncExpr, request.node));
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        const RangeTblFunction *function = only_function(root->simple_rte_array[i]);
        RelOptInfo *rel = root->simple_rel_array[i];
        if (rel != nullptr && function != nullptr && function->funcexpr == request.node)
            rel->fdw_private = make<Note>(Note{&scan_methods, found ? found->startup : 0});
    }
    if (found)
        request.rows = found->rows;
    return found.has_value();
}

// In the order in which the node above wants them, which often saves a projection.
List *used_columns(const RelOptInfo *rel, const Path *path, List *conditions)
{
    List *columns = NIL;
    for (List *expressions : {rel->reltarget->exprs, path->pathtarget->exprs, conditions})
        for (Var *var : each<Var>(pull_var_clause(as_node(expressions), PVC_RECURSE_PLACEHOLDERS)))
            if (var->varno == static_cast<int>(rel->relid))
                columns = add_to_flat_tlist(columns, lappend(NIL, var));
    return columns;
}

Plan *plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
                List *)
{
    RangeTblFunction *function = only_function(planner_rt_fetch(rel->relid, root));
    const FuncExpr *call = castNode(FuncExpr, function->funcexpr);
    record_plan_function_dependency(root, call->funcid);

    CustomScan *scan = makeNode(CustomScan);
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    scan->flags = path->flags;
    scan->custom_exprs = compat::copy_node(call->args);
    scan->custom_private = lappend(NIL, compat::copy_node(function));
    scan->custom_scan_tlist = used_columns(rel, &path->path, scan->scan.plan.qual);
    scan->methods = &scan_methods;
    return &scan->scan.plan;
}

const CustomPathMethods path_methods{"PartitionJoin", plan_scan, nullptr};

// A whole-row reference needs the function scan. Row locks and updates add one, for their rechecks.
bool can_stream(const RelOptInfo *rel, const RangeTblEntry *entry)
{
    const auto *note = static_cast<const Note *>(rel->fdw_private);
    if (only_function(entry) == nullptr || note == nullptr || note->owner != &scan_methods ||
        entry->funcordinality || rel->pathlist == NIL ||
        static_cast<const Path *>(linitial(rel->pathlist))->pathtype != T_FunctionScan)
        return false;
    Bitmapset *columns = nullptr;
    pull_varattnos(as_node(rel->reltarget->exprs), rel->relid, &columns);
    for (const auto *condition : each<RestrictInfo>(rel->baserestrictinfo))
        pull_varattnos(as_node(condition->clause), rel->relid, &columns);
    return !bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, columns);
}

void replace_function_scan(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
    if (next_hook != nullptr)
        next_hook(root, rel, index, entry);
    if (!can_stream(rel, entry))
        return;
    const Cost startup = static_cast<const Note *>(rel->fdw_private)->startup;
    CustomPath *path = makeNode(CustomPath);
    path->path = *static_cast<const Path *>(linitial(rel->pathlist));
    NodeSetTag(path, T_CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.startup_cost += startup;
    path->path.total_cost += startup;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->methods = &path_methods;
    rel->pathlist = NIL;
    add_path(rel, &path->path);
}

} // namespace

RESTOCK_FUNCTION(partition_join_support)
{
    auto *request = reinterpret_cast<Node *>(PG_GETARG_POINTER(0));
    if (IsA(request, SupportRequestSimplify) &&
        castNode(SupportRequestSimplify, request)->root != nullptr)
        PG_RETURN_POINTER(capture_view_query(castNode(SupportRequestSimplify, request)->fcall));
    if (IsA(request, SupportRequestRows) && estimate_rows(*castNode(SupportRequestRows, request)))
        PG_RETURN_POINTER(request);
    PG_RETURN_POINTER(nullptr);
}

} // namespace restock::join

void restock::install_join_hook()
{
    RegisterCustomScanMethods(&join::scan_methods);
    join::next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = join::replace_function_scan;
}
