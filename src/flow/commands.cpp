// run_flow, and the same in the four parts that the client calls.
#include "flow/period.h"
#include "flow/step.h"
#include "flow/transactions.h"
#include "pg/function.h"

namespace restock {
namespace {

std::optional<TimestampTz> time_arg(FunctionCallInfo fcinfo, int number)
{
    return PG_ARGISNULL(number) ? std::nullopt : std::optional(PG_GETARG_TIMESTAMPTZ(number));
}

RunRequest request_in(FunctionCallInfo fcinfo)
{
    RunRequest request{text_arg(fcinfo, 0), time_arg(fcinfo, 1), time_arg(fcinfo, 2),
                       bool_arg(fcinfo, 3), current_run()};
    // A step's flow catches up with its parent from its own mark, or redoes the parent's period.
    if (request.parent != nullptr && !request.from.has_value() && !request.to.has_value()) {
        request.to = request.parent->to;
        if (request.parent->from_given)
            request.from = request.parent->from;
    }
    return request;
}

void check_call(FunctionCallInfo fcinfo)
{
    require_able_to_commit(fcinfo);
    require_writable("restock.run_flow()");
    check_stack_depth();
}

void check_clients_call(FunctionCallInfo fcinfo)
{
    check_call(fcinfo);
    if (current_run() != nullptr)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a step can run a flow only with run_flow()"));
}

void run_to_end(const Run &run)
{
    end_run(run, try_and_commit([&] {
                const Schedule schedule(run);
                commit_transaction();
                run_steps(run, schedule, Timeout::whole_call);
            }));
}

} // namespace

RESTOCK_FUNCTION(run_flow)
{
    check_call(fcinfo);
    const RunRequest request = request_in(fcinfo);
    find_owned(flows, request.flow);
    commit_transaction();

    release_holds_on_error([&] {
        // An unfinished run may end before the request does. It comes first, and then the rest.
        while (const std::optional<Run> run = begin_run(request)) {
            run_to_end(*run);
            if (run->to >= request.to.value_or(run->to))
                break;
        }
    });
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(begin_run)
{
    check_clients_call(fcinfo);
    const RunRequest request = request_in(fcinfo);
    commit_transaction();
    release_holds_on_error([&] { begin_run(request); });
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(ready_steps)
{
    const Schedule schedule(running_run(find_owned(flows, text_arg(fcinfo, 0))),
                            Schedule::Scope::followers, optional_text_arg(fcinfo, 1));
    begin_result(fcinfo);
    for (const Step &step : schedule.steps())
        if (Schedule::is_ready(step))
            return_row(fcinfo, {Int32GetDatum(step.position), CStringGetTextDatum(step.name)});
    return 0;
}

RESTOCK_FUNCTION(run_step)
{
    check_clients_call(fcinfo);
    const char *flow = text_arg(fcinfo, 0);
    const char *name = optional_text_arg(fcinfo, 1);
    commit_transaction();

    release_holds_on_error([&] {
        begin_recording();
        const Run run = running_run(lock_to_run(flow));
        hold_flow(run.flow.id);
        const Schedule schedule(run, Schedule::Scope::step, name);
        if (name != nullptr && schedule.first_ready() == nullptr)
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("step \"%s\" is not ready to run", name));
        commit_transaction();
        run_steps(run, schedule, Timeout::each_step);
        release_flow(run.flow.id);
    });
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(end_run)
{
    check_clients_call(fcinfo);
    const Run run = running_run(find_owned(flows, text_arg(fcinfo, 0)));
    if (!is_held_here(run.flow.id))
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("flow \"%s\" was started by another session", run.flow.name));
    commit_transaction();
    end_run(run, nullptr);
    PG_RETURN_VOID();
}

} // namespace restock
