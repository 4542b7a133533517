#include "window/registry.h"

#include "mview/own_table.h"

namespace restock {
namespace {

const char *const catalog = "window_catalog";
const char *const failures = "window_failures";

Window window_in(const OwnRow &row)
{
    Window window{.table = DatumGetObjectId(row[0]),
                  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): the column is NOT NULL
                  .every = *DatumGetIntervalP(row[1]),
                  .keep = {},
                  .ahead = DatumGetInt32(row[3]),
                  .zone = TextDatumGetCString(row[4]),
                  .retire = Retirement::detach,
                  .archive_to = row.optional(6) ? TextDatumGetCString(row[6]) : nullptr,
                  .origin = DatumGetTimestamp(row[7])};
    if (row.optional(2))
        window.keep = DatumGetInt32(row[2]);
    for (const Retirement retirement : {Retirement::drop, Retirement::archive})
        if (strcmp(TextDatumGetCString(row[5]), name_of(retirement)) == 0)
            window.retire = retirement;
    return window;
}

void remove_rows(const char *name, Oid table)
{
    remove_own_rows(name, ObjectIdGetDatum(table), InvalidSnapshot,
                    [](const OwnRow &) { return true; });
}

} // namespace

Vector<Window> all_windows()
{
    Vector<Window> windows;
    scan_own_rows(catalog, std::nullopt, InvalidSnapshot,
                  [&](const OwnRow &row) { windows.push_back(window_in(row)); });
    std::sort(windows.begin(), windows.end(),
              [](const Window &a, const Window &b) { return a.table < b.table; });
    return windows;
}

std::optional<Window> find_window(Oid table)
{
    std::optional<Window> window;
    scan_own_rows(catalog, ObjectIdGetDatum(table), InvalidSnapshot,
                  [&](const OwnRow &row) { window = window_in(row); });
    return window;
}

Window window_of(Oid table)
{
    if (const std::optional<Window> window = find_window(table))
        return *window;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("table \"%s\" has no window", get_rel_name(table)),
            errhint("Call restock.set_window() first."));
}

void store_window(const Window &window)
{
    using Value = std::optional<Datum>;
    forget_window(window.table);
    insert_own_row(catalog,
                   {ObjectIdGetDatum(window.table), PointerGetDatum(&window.every),
                    window.keep ? Value(Int32GetDatum(*window.keep)) : Value(),
                    Int32GetDatum(window.ahead), CStringGetTextDatum(window.zone),
                    CStringGetTextDatum(name_of(window.retire)),
                    window.archive_to != nullptr ? CStringGetTextDatum(window.archive_to) : Value(),
                    TimestampGetDatum(window.origin)});
    CommandCounterIncrement();
}

void forget_window(Oid table)
{
    remove_rows(catalog, table);
    remove_rows(failures, table);
}

// Without the lock, another roller may be deleting the same rows. The view shows only the latest.
void record_outcome(Oid table, const ErrorData *failure)
{
    if (ConditionalLockRelationOid(table, ShareUpdateExclusiveLock))
        remove_rows(failures, table);
    if (failure == nullptr)
        return;
    insert_own_row(failures, {ObjectIdGetDatum(table), TimestampTzGetDatum(GetCurrentTimestamp()),
                              CStringGetTextDatum(describe(*failure))});
    CommandCounterIncrement();
}

pg_tz *zone_named(const char *name)
{
    pg_tz *zone = pg_tzset(name);
    if (zone == nullptr || !pg_tz_acceptable(zone))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("time zone \"%s\" not recognized", name));
    return zone;
}

const char *name_of(Retirement retirement)
{
    return std::array{"detach", "drop", "archive"}[static_cast<size_t>(retirement)];
}

char *describe(const ErrorData &error)
{
    return psprintf("%s: %s%s%s", unpack_sql_state(error.sqlerrcode), error.message,
                    error.detail != nullptr ? ". " : "",
                    error.detail != nullptr ? error.detail : "");
}

} // namespace restock
