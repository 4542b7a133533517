// A window's periods, as values of its table's partition key.
#pragma once

#include "pg/memory.h"

namespace restock {

// A date's days, a timestamp's microseconds, or an integer such as 20240131.
using Key = int64;
constexpr Key no_lower_limit = INT64_MIN;
constexpr Key no_upper_limit = INT64_MAX;

struct Range {
    Key lower;
    Key upper;
    Oid relid = InvalidOid;
};

// The key and the bounds of a table that can have a window, from its cached descriptor alone.
struct Bounds {
    // Raises an error for any other table.
    explicit Bounds(Relation table);

    Key key_of(Datum value) const;
    // "FOR VALUES ...", by the current settings.
    char *text_of(const Range &range) const;

    const char *column;
    Oid type; // a domain's base type
    bool is_integer;
    int digits = 0; // of an integer key: YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHH; 0 if no bound tells
    Vector<Range> ranges; // in order
    Oid default_partition = InvalidOid;
};

// Period 0 starts at the origin, a local time.
class Calendar {
public:
    Calendar(const Bounds &bounds, const Interval &every, pg_tz *zone, Timestamp origin);

    Key start_of(int64 period) const;
    int64 period_of(Key key) const;
    int64 period_at(TimestampTz time) const;

    // False for MINVALUE, MAXVALUE, and what stands in for them: infinity, 0, the year 9999.
    bool is_finite(Key key) const;

    // An integer between two dates, such as 20240132, means the later one.
    Timestamp local_time(Key key) const;

    // "2024_01", for the name of a partition that starts there.
    char *label(Key start) const;

private:
    Key key_at(Timestamp local) const;

    Oid type_;
    int digits_;
    int months_;
    int64 microseconds_;
    pg_tz *zone_;
    Timestamp origin_;
};

Timestamp local_time_in(pg_tz *zone, TimestampTz time);
pg_tm fields_of(Timestamp time);

// Of an interval without months.
inline int64 length_of(const Interval &interval)
{
    return interval.day * USECS_PER_DAY + interval.time;
}

} // namespace restock
