#include "flow/records.h"

#include "pg/arrays.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/roles.h"

extern "C" {
#include "tcop/pquery.h"
}

namespace restock {
namespace {

// Planning these statements costs several times what running them does, and their texts are few.
SPIPlanPtr *plan_slot(const char *sql)
{
    struct Kept {
        const char *sql;
        SPIPlanPtr plan;
    };
    static List *all = NIL;
    for (Kept *kept : each<Kept>(all))
        if (strcmp(kept->sql, sql) == 0)
            return &kept->plan;
    in_context(TopMemoryContext,
               [&] { all = lappend(all, make<Kept>(Kept{pstrdup(sql), nullptr})); });
    return &static_cast<Kept *>(llast(all))->plan;
}

} // namespace

char *Records::string(size_t row, int column) const
{
    const std::optional<Datum> found = value(row, column);
    return found.has_value() ? TextDatumGetCString(*found) : nullptr;
}

Records record_sql(const char *sql, std::initializer_list<SqlParameter> parameters)
{
    EnsurePortalSnapshotExists();
    Records records;
    run_as(owner_of(own_relation("flow_catalog")), [&] {
        with_pinned_settings([&] {
            // Under SERIALIZABLE, steps that scanned the whole log would conflict with each other.
            for (const char *setting : {"enable_seqscan", "jit"})
                set_for_now(setting, "off");
            records = {run_sql(sql, parameters,
                               {.snapshot = GetLatestSnapshot(), .kept_plan = plan_slot(sql)})};
        });
    });
    return records;
}

SqlParameter text_value(const char *text)
{
    return {TEXTOID, text != nullptr ? CStringGetTextDatum(text) : 0, text == nullptr};
}

SqlParameter text_array_value(std::span<const char *const> texts)
{
    return {TEXTARRAYOID, text_array(texts)};
}

SqlParameter integer_value(int32 number)
{
    return {INT4OID, Int32GetDatum(number)};
}

SqlParameter bigint_value(std::optional<int64> number)
{
    return {INT8OID, Int64GetDatum(number.value_or(0)), !number.has_value()};
}

SqlParameter boolean_value(bool truth)
{
    return {BOOLOID, BoolGetDatum(truth)};
}

SqlParameter time_value(std::optional<TimestampTz> time)
{
    return {TIMESTAMPTZOID, TimestampTzGetDatum(time.value_or(0)), !time.has_value()};
}

SqlParameter caller_value()
{
    return {OIDOID, ObjectIdGetDatum(GetUserId())};
}

Datum array_arg(FunctionCallInfo fcinfo, int number)
{
    ArrayType *array = DatumGetArrayTypeP(required_arg(fcinfo, number));
    if (array_contains_nulls(array))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("array must not contain nulls"));
    return PointerGetDatum(array);
}

} // namespace restock
