#include "window/adoption.h"

namespace restock {
namespace {

constexpr size_t bounds_to_consult = 400;           // days: both changes of the clocks
constexpr Timestamp a_monday = 366 * USECS_PER_DAY; // 2001-01-01, which also starts a year

int64 time_of_day(Timestamp time)
{
    return (time % USECS_PER_DAY + USECS_PER_DAY) % USECS_PER_DAY;
}

// Newest first.
Vector<Key> recent_bounds(const Bounds &bounds, const Calendar &calendar)
{
    Vector<Key> keys;
    for (size_t i = bounds.ranges.size(); i-- > 0 && keys.size() < bounds_to_consult;)
        for (const Key key : {bounds.ranges[i].upper, bounds.ranges[i].lower})
            if (calendar.is_finite(key) && (keys.empty() || keys.back() != key))
                keys.push_back(key);
    return keys;
}

// Of the zones that fit, a fixed offset assumes least. The name breaks ties.
template <typename Fits>
pg_tz *any_zone(Fits &&fits)
{
    const auto rank = [](std::string_view name) {
        return std::pair(name.starts_with("Etc/") ? 0 : name.find('/') != name.npos ? 1 : 2, name);
    };
    const char *best = nullptr;
    pg_tzenum *zones = pg_tzenumerate_start();
    while (pg_tz *zone = pg_tzenumerate_next(zones))
        if (fits(zone) && (best == nullptr || rank(pg_get_timezone_name(zone)) < rank(best)))
            best = pstrdup(pg_get_timezone_name(zone));
    pg_tzenumerate_end(zones);
    return best != nullptr ? pg_tzset(best) : nullptr;
}

} // namespace

void require_period(const Bounds &bounds, const Interval &every)
{
    const bool in_months =
        every.month >= 1 && every.month <= MONTHS_PER_YEAR && every.day == 0 && every.time == 0;
    const bool in_time = every.month == 0 && every.day >= 0 && every.day <= 366 &&
                         every.time >= 0 && length_of(every) >= USECS_PER_HOUR &&
                         length_of(every) <= 366 * USECS_PER_DAY &&
                         every.time % USECS_PER_MINUTE == 0;
    if (!in_months && !in_time)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"every\" must be from an hour to a year"),
                errdetail("It is whole months, or else days, hours and minutes."));

    const auto is_number = [](Key key) { return key != no_lower_limit && key != no_upper_limit; };
    if (bounds.is_integer && bounds.digits == 0 &&
        (bounds.type == INT2OID || std::ranges::any_of(bounds.ranges, [&](const Range &range) {
             return is_number(range.lower) || is_number(range.upper);
         })))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the bounds of column \"%s\" are not dates", bounds.column),
                errdetail("An integer key is YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHH."));

    const bool by_day = bounds.type == DATEOID || (bounds.is_integer && bounds.digits != 10);
    if ((by_day && every.time % USECS_PER_DAY != 0) ||
        (bounds.digits == 10 && every.time % USECS_PER_HOUR != 0) ||
        (bounds.digits == 6 && !in_months) ||
        (bounds.digits == 4 && every.month != MONTHS_PER_YEAR))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"every\" is finer than the values of column \"%s\"", bounds.column));
}

pg_tz *implied_zone(const Bounds &bounds, const Interval &every, pg_tz *usual)
{
    const Vector<Key> keys = recent_bounds(bounds, Calendar(bounds, every, usual, 0));
    if (bounds.type != TIMESTAMPTZOID || keys.empty())
        return usual;
    // Bounds within a day fit any zone.
    if (keys.size() > 1 ? keys[0] - keys[1] <= USECS_PER_DAY / 2
                        : every.month == 0 && length_of(every) < USECS_PER_DAY)
        return usual;
    const auto all_at = [&](pg_tz *zone, int64 time) {
        return std::ranges::all_of(
            keys, [&](Key key) { return time_of_day(local_time_in(zone, key)) == time; });
    };
    const auto at_midnight = [&](pg_tz *zone) { return all_at(zone, 0); };
    const auto at_one_time = [&](pg_tz *zone) {
        return all_at(zone, time_of_day(local_time_in(zone, keys[0])));
    };
    const auto on_the_first = [&](pg_tz *zone) {
        return fields_of(local_time_in(zone, keys[0])).tm_mday == 1;
    };

    pg_tz *utc = pg_tzset("UTC");
    for (pg_tz *zone : {usual, utc})
        if (at_midnight(zone))
            return zone;
    // Days that start at 05:00 here are as likely as midnight five hours away.
    for (pg_tz *zone : {usual, utc})
        if (at_one_time(zone) && (every.month == 0 || on_the_first(zone)))
            return zone;
    if (pg_tz *zone = any_zone(at_midnight))
        return zone;
    pg_tz *zone = at_one_time(usual) ? usual : any_zone(at_one_time);
    return zone != nullptr ? zone : usual;
}

Timestamp implied_origin(const Bounds &bounds, const Interval &every, pg_tz *zone)
{
    const Calendar any(bounds, every, zone, 0);
    const Vector<Key> keys = recent_bounds(bounds, any);
    if (keys.empty())
        return a_monday;
    const Timestamp last = any.local_time(keys[0]);
    if (keys.size() == 1)
        return last;

    const Timestamp before = any.local_time(keys[1]);
    const Timestamp one_later = any.local_time(Calendar(bounds, every, zone, before).start_of(1));
    // From 31 January to 29 February, it is the earlier bound that knows the day.
    if (one_later <= last)
        return one_later == last ? before : last;
    // Days give way to months: those follow the calendar, after one short period.
    return a_monday + (last - before >= USECS_PER_DAY ? time_of_day(last) : 0);
}

} // namespace restock
