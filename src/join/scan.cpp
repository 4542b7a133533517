#include "join/scan.h"

#include "join/join.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/objectaccess.h"
#include "optimizer/optimizer.h"
}

namespace restock::join {
namespace {

struct ScanState {
    CustomScanState base;
    Join *join;
    Filler *stream;
    MemoryContext join_context;
    List *arguments;
    bool explain_only;
    // Set if the arguments cannot change between scans.
    const JoinDefinition *fixed_definition;
};

const CustomScan *plan_of(const ScanState &state)
{
    return castNode(CustomScan, state.base.ss.ps.plan);
}

const RangeTblFunction *function_of(const ScanState &state)
{
    return linitial_node(RangeTblFunction, plan_of(state)->custom_private);
}

const JoinDefinition *evaluate_definition(const ScanState &state)
{
    Vector<NullableDatum> arguments;
    for (auto *expression : each<ExprState>(state.arguments)) {
        NullableDatum &argument = arguments.push_back({});
        argument.value =
            ExecEvalExpr(expression, state.base.ss.ps.ps_ExprContext, &argument.isnull);
    }
    return define(castNode(FuncExpr, function_of(state)->funcexpr), arguments);
}

TupleDesc declared_columns(const RangeTblFunction *function)
{
    if (function->funccolnames != NIL)
        return BuildDescFromLists(function->funccolnames, function->funccoltypes,
                                  function->funccoltypmods, function->funccolcollations);
    TupleDesc columns = nullptr;
    require_row_result(get_expr_result_type(function->funcexpr, nullptr, &columns));
    return columns;
}

// All the declared columns are checked, whether or not the query uses them.
Vector<ColumnRef> scanned_columns(const ScanState &state, const JoinDefinition &definition)
{
    TupleDesc columns = declared_columns(function_of(state));
    const Vector<ColumnRef> declared = definition.resolve(columns);
    Vector<ColumnRef> scanned;
    for (const auto *target : each<TargetEntry>(plan_of(state)->custom_scan_tlist)) {
        const Var *var = castNode(Var, target->expr);
        const int index = var->varattno - 1;
        if (index >= columns->natts || TupleDescAttr(columns, index)->atttypid != var->vartype)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column %d of the row type has changed since the query was prepared",
                           var->varattno));
        scanned.push_back(declared[index]);
    }
    return scanned;
}

void start_join(ScanState &state)
{
    const EState *executor = state.base.ss.ps.state;
    in_context(state.join_context, [&] {
        const JoinDefinition *definition =
            state.fixed_definition != nullptr ? state.fixed_definition : evaluate_definition(state);
        state.join = make<Join>(
            *definition, scanned_columns(state, *definition),
            Surroundings{executor->es_snapshot, executor->es_instrument, state.explain_only});
    });
}

pg_noinline TupleTableSlot *next_row_in_general(ScanState &state)
{
    TupleTableSlot *slot = ExecClearTuple(state.base.ss.ss_ScanTupleSlot);
    CHECK_FOR_INTERRUPTS();
    if (state.join == nullptr)
        start_join(state);
    if (!state.join->next(slot->tts_values, slot->tts_isnull))
        return slot;
    state.stream = state.join->stream();
    return ExecStoreVirtualTuple(slot);
}

// Most rows continue a gap, and find the slot as the last row left it: filled, with no memory of
// its own. A gap ends with its block of dense rows, so interrupts are not kept waiting.
TupleTableSlot *next_row(PlanState *node)
{
    auto &state = *reinterpret_cast<ScanState *>(node);
    TupleTableSlot *slot = state.base.ss.ss_ScanTupleSlot;
    if ((slot->tts_flags & (TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE)) != 0 ||
        state.stream == nullptr || !state.stream->next_in_gap())
        return next_row_in_general(state);
    state.stream->store(slot->tts_values, slot->tts_isnull);
    return slot;
}

TupleTableSlot *next_filtered_row(PlanState *node)
{
    ExprContext *context = node->ps_ExprContext;
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context);
        TupleTableSlot *slot = context->ecxt_scantuple = next_row(node);
        if (TTS_EMPTY(slot))
            return nullptr;
        if (ExecQual(node->qual, context))
            return node->ps_ProjInfo != nullptr ? ExecProject(node->ps_ProjInfo) : slot;
        InstrCountFiltered1(node, 1);
    }
}

bool is_fixed_for_query(List *arguments)
{
    bool fixed = !contain_volatile_functions(as_node(arguments));
    for_each_node(as_node(arguments), [&](Node *node) {
        if (IsA(node, SubPlan) ||
            (IsA(node, Param) && castNode(Param, node)->paramkind != PARAM_EXTERN))
            fixed = false;
    });
    return fixed;
}

void begin_scan(CustomScanState *node, EState *, int flags)
{
    auto &state = *reinterpret_cast<ScanState *>(node);
    // The function itself is never called, so nothing else checks this.
    const Oid function = castNode(FuncExpr, function_of(state)->funcexpr)->funcid;
    if (!may_execute(function))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
    InvokeFunctionExecuteHook(function);

    PlanState &plan = node->ss.ps;
    const bool is_plain = plan.qual == nullptr && plan.ps_ProjInfo == nullptr;
    plan.ExecProcNode = is_plain ? next_row : next_filtered_row;
    state.join_context = new_context("partition join");
    state.arguments = ExecInitExprList(plan_of(state)->custom_exprs, &plan);
    state.explain_only = (flags & EXEC_FLAG_EXPLAIN_ONLY) != 0;
    // As for any table in the query, names and rights are settled before the first row.
    if (is_fixed_for_query(plan_of(state)->custom_exprs)) {
        state.fixed_definition = evaluate_definition(state);
        start_join(state);
    }
}

void end_join(CustomScanState *node)
{
    auto &state = *reinterpret_cast<ScanState *>(node);
    ExecClearTuple(node->ss.ss_ScanTupleSlot);
    state.stream = nullptr;
    if (state.join != nullptr)
        std::exchange(state.join, nullptr)->close();
    MemoryContextReset(state.join_context);
}

void rescan(CustomScanState *node)
{
    const auto &state = *reinterpret_cast<ScanState *>(node);
    if (state.fixed_definition == nullptr || state.join == nullptr || !state.join->rewind())
        end_join(node);
}

void explain_scan(CustomScanState *node, List *, ExplainState *explain)
{
    if (const Join *join = reinterpret_cast<ScanState *>(node)->join)
        join->explain(explain);
}

constexpr CustomExecMethods exec_methods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "PartitionJoin";
    methods.BeginCustomScan = begin_scan;
    methods.ExecCustomScan = [](CustomScanState *node) { return next_filtered_row(&node->ss.ps); };
    methods.EndCustomScan = end_join;
    methods.ReScanCustomScan = rescan;
    methods.ExplainCustomScan = explain_scan;
    return methods;
}();

Node *create_state(CustomScan *)
{
    auto *state = allocate_zeroed<ScanState>(1);
    NodeSetTag(state, T_CustomScanState);
    state->base.methods = &exec_methods;
    return as_node(state);
}

} // namespace

const CustomScanMethods scan_methods{"PartitionJoin", create_state};

void require_row_result(TypeFuncClass result)
{
    if (result != TYPEFUNC_COMPOSITE)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("a partition join needs a column list or a row type"),
                errhint("Write AS j(column type, ...) after partition_join, or pass "
                        "NULL::row_type to partition_join_as."));
}

} // namespace restock::join
