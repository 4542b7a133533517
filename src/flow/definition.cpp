// create_flow, drop_flow, add_step and drop_step
#include "flow/hold.h"
#include "flow/script.h"
#include "pg/arrays.h"
#include "pg/function.h"

namespace restock {
namespace {

constexpr int most_steps = 1000;
constexpr int most_retries = 100;

Owned lock_idle_flow(const char *name)
{
    const Owned flow = lock_owned(flows, name);
    require_idle(flow);
    return flow;
}

bool has_step(const Owned &flow, const char *step)
{
    return record_sql("SELECT FROM restock.step_catalog WHERE flow_id = $1 AND name = $2",
                      {integer_value(flow.id), text_value(step)})
               .processed > 0;
}

void require_steps(const Owned &flow, const SqlParameter &steps)
{
    const Records unknown = record_sql(
        R"(SELECT step FROM unnest($2) step WHERE NOT EXISTS (
               SELECT FROM restock.step_catalog WHERE flow_id = $1 AND name = step) LIMIT 1)",
        {integer_value(flow.id), steps});
    if (!unknown.rows.empty())
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("flow \"%s\" has no step \"%s\"", flow.name, unknown.string(0, 0)));
}

void require_room_for_step(const Owned &flow)
{
    const Records steps = record_sql("SELECT count(*) FROM restock.step_catalog WHERE flow_id = $1",
                                     {integer_value(flow.id)});
    if (steps.bigint(0, 0) >= most_steps)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a flow cannot have more than %d steps", most_steps),
                errhint("Move some of them into a flow that a step runs."));
}

void refuse_step_cycle(const Owned &flow, const char *step, const SqlParameter &after)
{
    const Records cycle = record_sql(
        R"(WITH RECURSIVE earlier (name) AS (
               SELECT unnest($3) COLLATE "C"
               UNION SELECT unnest(s.after) FROM earlier JOIN restock.step_catalog s USING (name)
                     WHERE s.flow_id = $1)
           SELECT FROM earlier WHERE name = $2 LIMIT 1)",
        {integer_value(flow.id), text_value(step), after});
    if (cycle.processed > 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("step \"%s\" would come after itself", step),
                errdetail("The steps of a flow cannot form a cycle."));
}

void refuse_flow_cycle(const Owned &flow, const SqlParameter &subflows)
{
    const Records cycle = record_sql(
        R"(WITH RECURSIVE called (name) AS (
               SELECT unnest($2) COLLATE "C"
               UNION SELECT unnest(s.subflows) FROM called JOIN restock.flow_catalog f USING (name)
                     JOIN restock.step_catalog s ON s.flow_id = f.id)
           SELECT FROM called WHERE name = $1 LIMIT 1)",
        {text_value(flow.name), subflows});
    if (cycle.processed > 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("flow \"%s\" would run itself", flow.name),
                errdetail("Flows that run each other cannot form a cycle."));
}

// The lock keeps each from being dropped, or from coming to call this flow, meanwhile.
SqlParameter checked_subflows(const Owned &flow, std::initializer_list<const char *> scripts)
{
    Vector<const char *> names;
    for (const char *script : scripts)
        if (script != nullptr)
            for (const char *name : flows_called_by(script))
                names.push_back(lock_owned(flows, name).name);
    const SqlParameter subflows = text_array_value(names);
    if (!names.empty())
        refuse_flow_cycle(flow, subflows);
    return subflows;
}

int retries_arg(FunctionCallInfo fcinfo, int number)
{
    const int retries = DatumGetInt32(required_arg(fcinfo, number));
    if (retries < 0 || retries > most_retries)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("retries must be between 0 and %d", most_retries));
    return retries;
}

} // namespace

RESTOCK_FUNCTION(create_flow)
{
    require_writable("restock.create_flow()");
    const char *name = text_arg(fcinfo, 0);
    const bool replace = bool_arg(fcinfo, 1);
    check_new_name(name);
    const Records created = record_sql(
        R"(INSERT INTO restock.flow_catalog
           VALUES (nextval('restock.flow_ids'), $1, $2, '-infinity') ON CONFLICT (name) DO NOTHING)",
        {text_value(name), caller_value()});
    if (created.processed == 0 && !replace)
        refuse_duplicate(flows.noun, name);
    record_sql("DELETE FROM restock.step_catalog WHERE flow_id = $1",
               {integer_value(lock_idle_flow(name).id)});
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(drop_flow)
{
    require_writable("restock.drop_flow()");
    const Owned flow = lock_idle_flow(text_arg(fcinfo, 0));
    const Records callers = record_sql(
        R"(SELECT f.name FROM restock.step_catalog s JOIN restock.flow_catalog f ON f.id = s.flow_id
           WHERE $1 = ANY (s.subflows) ORDER BY 1 LIMIT 1)",
        {text_value(flow.name)});
    if (!callers.rows.empty())
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop flow \"%s\" because flow \"%s\" runs it", flow.name,
                       callers.string(0, 0)));
    record_sql(R"(WITH runs AS (DELETE FROM restock.run_log WHERE flow_id = $1 RETURNING run_id),
                       attempts AS (DELETE FROM restock.step_log WHERE run_id IN (TABLE runs)),
                       steps AS (DELETE FROM restock.step_catalog WHERE flow_id = $1)
                  DELETE FROM restock.flow_catalog WHERE id = $1)",
               {integer_value(flow.id)});
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(add_step)
{
    require_writable("restock.add_step()");
    const char *name = text_arg(fcinfo, 1);
    const char *command = text_arg(fcinfo, 2);
    const Vector<const char *> earlier = text_elements(array_arg(fcinfo, 3));
    const SqlParameter after = text_array_value(earlier);
    const char *on_failure = optional_text_arg(fcinfo, 4);
    const int retries = retries_arg(fcinfo, 5);
    const bool replace = bool_arg(fcinfo, 6);
    check_new_name(name);

    const Owned flow = lock_idle_flow(text_arg(fcinfo, 0));
    const bool exists = has_step(flow, name);
    if (exists && !replace)
        refuse_duplicate("step", name);
    if (!exists)
        require_room_for_step(flow);
    // Nothing comes after a new step yet, so it can only name itself.
    if (exists || std::ranges::any_of(earlier, [&](auto *step) { return strcmp(step, name) == 0; }))
        refuse_step_cycle(flow, name, after);
    require_steps(flow, after);

    record_sql(R"(INSERT INTO restock.step_catalog
                  VALUES ($1, $2, nextval('restock.flow_ids'), $3, $4, $5, $6, $7)
                  ON CONFLICT (flow_id, name) DO UPDATE
                  SET (command, after, on_failure, retries, subflows) = ($3, $4, $5, $6, $7))",
               {integer_value(flow.id), text_value(name), text_value(command), after,
                text_value(on_failure), integer_value(retries),
                checked_subflows(flow, {command, on_failure})});
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(drop_step)
{
    require_writable("restock.drop_step()");
    const char *name = text_arg(fcinfo, 1);
    const Owned flow = lock_idle_flow(text_arg(fcinfo, 0));
    require_steps(flow, text_array_value({&name, 1}));
    const Records later = record_sql(R"(SELECT name FROM restock.step_catalog
                                        WHERE flow_id = $1 AND $2 = ANY (after) ORDER BY position)",
                                     {integer_value(flow.id), text_value(name)});
    if (!later.rows.empty())
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop step \"%s\" because step \"%s\" comes after it", name,
                       later.string(0, 0)));
    record_sql("DELETE FROM restock.step_catalog WHERE flow_id = $1 AND name = $2",
               {integer_value(flow.id), text_value(name)});
    PG_RETURN_VOID();
}

} // namespace restock
