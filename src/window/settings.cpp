// set_window, drop_window, and what restock.windows computes.
#include "mview/registry.h"
#include "pg/function.h"
#include "window/adoption.h"
#include "window/retirement.h"

extern "C" {
#include "commands/event_trigger.h"
}

namespace restock {
namespace {

int count_arg(FunctionCallInfo fcinfo, int number, const char *name, int least)
{
    const int count = DatumGetInt32(required_arg(fcinfo, number));
    if (count < least)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" must be at least %d", name, least));
    return count;
}

Bounds read_bounds(Oid target, LOCKMODE mode, LockBudget &locks)
{
    require_owner(target);
    Relation table = locks.open(target, mode);
    const Bounds bounds(table);
    relation_close(table, NoLock);
    return bounds;
}

} // namespace

RESTOCK_FUNCTION(set_window)
{
    require_writable("restock.set_window()");
    Window window{
        .table = relation_arg(fcinfo, 0),
        .every = *DatumGetIntervalP(required_arg(fcinfo, 1)),
        .keep = PG_ARGISNULL(2) ? std::nullopt : std::optional(count_arg(fcinfo, 2, "keep", 1)),
        .ahead = count_arg(fcinfo, 3, "ahead", 0),
        .zone = optional_text_arg(fcinfo, 4),
        .retire = static_cast<Retirement>(choice_arg(fcinfo, 5, {"detach", "drop", "archive"})),
        .archive_to = optional_text_arg(fcinfo, 6),
        .origin = 0};
    if ((window.retire == Retirement::archive) != (window.archive_to != nullptr))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("retire => 'archive' and \"archive_to\" must be given together"));
    if (window.archive_to != nullptr)
        window.archive_to = Archive::named(window.archive_to).text();

    LockBudget locks = LockBudget::from_setting();
    const Bounds bounds = read_bounds(window.table, ShareUpdateExclusiveLock, locks);
    if (get_rel_persistence(window.table) == RELPERSISTENCE_TEMP)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a temporary table cannot have a window"));
    if (find_mview(window.table).has_value())
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("a materialized view cannot have a window"),
                errhint("It rolls with the window of its fact table."));
    require_period(bounds, window.every);

    const std::optional<Window> earlier = find_window(window.table);
    pg_tz *zone = window.zone != nullptr
                      ? zone_named(window.zone)
                      : implied_zone(bounds, window.every,
                                     earlier ? zone_named(earlier->zone) : session_timezone);
    window.zone = pg_get_timezone_name(zone);
    window.origin = implied_origin(bounds, window.every, zone);
    store_window(window);
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(drop_window)
{
    require_writable("restock.drop_window()");
    const Oid target = relation_arg(fcinfo, 0);
    require_owner(target);
    LockBudget::from_setting().lock(target, ShareUpdateExclusiveLock);
    forget_window(window_of(target).table);
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(window_status)
{
    const Oid target = relation_arg(fcinfo, 0);
    LockBudget locks = LockBudget::from_setting();
    const Bounds bounds = read_bounds(target, AccessShareLock, locks);
    const Window window = window_of(target);
    const Calendar calendar(bounds, window.every, zone_named(window.zone), window.origin);
    const Key next =
        calendar.start_of(calendar.period_at(GetCurrentTransactionStartTimestamp()) + 1);
    const auto ahead = std::ranges::count_if(bounds.ranges, [&](Range range) {
        return range.lower >= next && calendar.is_finite(range.upper);
    });
    const Oid rest = bounds.default_partition;
    ResultValue waiting = Datum{0};
    if (OidIsValid(rest) && row_security_applies(target))
        waiting.reset();
    else if (OidIsValid(rest))
        waiting = count_rows_under(rest, locks);
    return_row(fcinfo, {Int32GetDatum(static_cast<int32>(ahead)), waiting});
    return 0;
}

RESTOCK_FUNCTION(forget_dropped_windows)
{
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function was not called by the event trigger manager"));
    for (const Window &window : all_windows())
        if (!OidIsValid(owner_of(window.table)))
            forget_window(window.table);
    PG_RETURN_VOID();
}

} // namespace restock
