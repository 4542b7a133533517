#include "join/input.h"

extern "C" {
#include "commands/explain.h"
#include "optimizer/optimizer.h"
}

namespace restock::join {
namespace {

constexpr const char *source_text = "input of a partition join";

} // namespace

// An input is always read to its end in one go, so it may use workers.
PlannedStmt *plan_input(Query *query)
{
    return planner(query, source_text, CURSOR_OPT_PARALLEL_OK, nullptr);
}

Input::Input(Query *query, Oid role, const Surroundings &surroundings, QueryEnvironment *stores)
{
    receiver_.base.rStartup = [](DestReceiver *, int, TupleDesc) {};
    receiver_.base.rShutdown = [](DestReceiver *) {};
    receiver_.base.rDestroy = [](DestReceiver *) {};
    receiver_.base.mydest = DestNone;

    Oid current_role = InvalidOid;
    int security = 0;
    GetUserIdAndSecContext(&current_role, &security);
    SetUserIdAndSecContext(role, security | SECURITY_LOCAL_USERID_CHANGE);
    PushActiveSnapshot(surroundings.snapshot);
    query_ = CreateQueryDesc(plan_input(query), source_text, GetActiveSnapshot(), InvalidSnapshot,
                             &receiver_.base, nullptr, stores, surroundings.instrumentation);
    ExecutorStart(query_, EXEC_FLAG_SKIP_TRIGGERS |
                              (surroundings.explain_only ? EXEC_FLAG_EXPLAIN_ONLY : 0));
    PopActiveSnapshot();
    SetUserIdAndSecContext(current_role, security);
}

void Input::run()
{
    PushActiveSnapshot(query_->snapshot);
    read_only([&] { ExecutorRun(query_, ForwardScanDirection, 0, true); });
    PopActiveSnapshot();
    if (query_->instrument_options == 0)
        close();
}

void Input::explain(const char *label, ExplainState *state) const
{
    if (query_ == nullptr)
        return;
    // The input has a range table of its own, which replaces the outer query's in this copy.
    ExplainState inner = *state;
    inner.settings = false;
    inner.analyze = state->analyze && query_->instrument_options != 0;
    ExplainOpenGroup(label, label, true, &inner);
    if (inner.format == EXPLAIN_FORMAT_TEXT) {
        appendStringInfo(inner.str, "%*s%s:\n", inner.indent * 2, "", label);
        inner.indent++;
    }
    ExplainPrintPlan(&inner, query_);
    ExplainCloseGroup(label, label, true, &inner);
    state->grouping_stack = inner.grouping_stack;
}

void Input::close()
{
    if (query_ == nullptr)
        return;
    if ((query_->estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
        ExecutorFinish(query_);
    ExecutorEnd(query_);
    FreeQueryDesc(std::exchange(query_, nullptr));
}

} // namespace restock::join
