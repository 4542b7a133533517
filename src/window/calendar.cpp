#include "window/calendar.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

constexpr int usual_digits = 8;
constexpr int all_digits = 10;

[[noreturn]] void out_of_range()
{
    ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("the window's periods are out of range"));
}

Timestamp midnight(int year, int month, int day)
{
    return (date2j(year, month, day) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

// What turns a key of so many digits into YYYYMMDDHH.
int64 scale_of(int digits)
{
    int64 scale = 1;
    for (int i = digits; i < all_digits; i++)
        scale *= 10;
    return scale;
}

int digits_of(Key key)
{
    for (const int digits : {4, 6, 8, 10}) {
        const int64 year = key / (scale_of(4) / scale_of(digits));
        if (year >= 1900 && year < 3000)
            return digits;
    }
    return 0;
}

void require_time_key(Relation table)
{
    const char *name = RelationGetRelationName(table);
    if (!is_partitioned(table) ||
        RelationGetPartitionKey(table)->strategy != PARTITION_STRATEGY_RANGE)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not partitioned by range", name));
    PartitionKey key = RelationGetPartitionKey(table);
    const IntegerFamily family = integer_family(getBaseType(key->parttypid[0]));
    if (key->partnatts != 1 || key->partattrs[0] == 0 || !is_builtin(key->partopfamily[0]) ||
        family == IntegerFamily::none || family == IntegerFamily::time)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the partition key of \"%s\" cannot have a window", name),
                errdetail("The key must be one column of type date, timestamp or timestamptz, or "
                          "an integer such as 20240131 or 202401."));
}

} // namespace

pg_tm fields_of(Timestamp time)
{
    pg_tm fields{};
    fsec_t fraction = 0;
    if (timestamp2tm(time, nullptr, &fields, &fraction, nullptr, nullptr) != 0)
        out_of_range();
    return fields;
}

Timestamp local_time_in(pg_tz *zone, TimestampTz time)
{
    pg_tm fields{};
    fsec_t fraction = 0;
    int seconds_west = 0;
    if (timestamp2tm(time, &seconds_west, &fields, &fraction, nullptr, zone) != 0)
        out_of_range();
    return time - seconds_west * USECS_PER_SEC;
}

Bounds::Bounds(Relation table)
{
    require_time_key(table);
    PartitionKey key = RelationGetPartitionKey(table);
    column = pstrdup(column_name(RelationGetDescr(table), key->partattrs[0] - 1));
    type = getBaseType(key->parttypid[0]);
    is_integer = integer_family(type) == IntegerFamily::number;

    const PartitionDescData *partitions = RelationGetPartitionDesc(table, false);
    if (partitions->nparts == 0)
        return;
    const PartitionBoundInfoData &info = *partitions->boundinfo;
    const auto key_at = [&](int i) {
        return info.kind[i][0] == PARTITION_RANGE_DATUM_VALUE      ? key_of(info.datums[i][0])
               : info.kind[i][0] == PARTITION_RANGE_DATUM_MINVALUE ? no_lower_limit
                                                                   : no_upper_limit;
    };
    ranges.reserve(partitions->nparts);
    for (int i = 1; i < info.ndatums; i++)
        if (info.indexes[i] >= 0)
            ranges.push_back({key_at(i - 1), key_at(i), partitions->oids[info.indexes[i]]});
    for (int i = info.ndatums - 1; is_integer && digits == 0 && i >= 0; i--)
        digits = digits_of(key_at(i));
    if (info.default_index >= 0)
        default_partition = partitions->oids[info.default_index];
}

Key Bounds::key_of(Datum value) const
{
    return type == INT2OID                      ? DatumGetInt16(value)
           : type == INT4OID || type == DATEOID ? DatumGetInt32(value)
                                                : DatumGetInt64(value);
}

char *Bounds::text_of(const Range &range) const
{
    const auto literal = [&](Key key) -> const char * {
        if (key == no_lower_limit || key == no_upper_limit)
            return key == no_lower_limit ? "MINVALUE" : "MAXVALUE";
        return is_integer ? psprintf(INT64_FORMAT, key)
                          : quote_literal_cstr(value_text(Int64GetDatum(key), type));
    };
    return psprintf("FOR VALUES FROM (%s) TO (%s)", literal(range.lower), literal(range.upper));
}

Calendar::Calendar(const Bounds &bounds, const Interval &every, pg_tz *zone, Timestamp origin)
    : type_(bounds.type), digits_(!bounds.is_integer   ? 0
                                  : bounds.digits != 0 ? bounds.digits
                                                       : usual_digits),
      months_(every.month), microseconds_(length_of(every)), zone_(zone), origin_(origin)
{
}

bool Calendar::is_finite(Key key) const
{
    if (digits_ != 0)
        return digits_of(key) == digits_;
    const int64 unit = type_ == DATEOID ? USECS_PER_DAY : 1;
    return key >= midnight(2, 1, 1) / unit && key < midnight(9998, 12, 31) / unit;
}

Timestamp Calendar::local_time(Key key) const
{
    if (digits_ == 0)
        return type_ == TIMESTAMPTZOID ? local_time_in(zone_, key)
               : type_ == DATEOID      ? key * USECS_PER_DAY
                                       : key;
    const int64 full = key * scale_of(digits_);
    const int year = static_cast<int>(full / 1000000);
    const int month = static_cast<int>(full / 10000 % 100);
    const int day = static_cast<int>(full / 100 % 100);
    if (month == 0 || month > MONTHS_PER_YEAR)
        return midnight(month == 0 ? year : year + 1, 1, 1);
    const int days = day_tab[isleap(year)][month - 1];
    if (day == 0 || day > days)
        return midnight(year, month, 1) + (day == 0 ? 0 : days) * USECS_PER_DAY;
    return midnight(year, month, day) + std::min<int64>(full % 100, HOURS_PER_DAY) * USECS_PER_HOUR;
}

Key Calendar::key_at(Timestamp local) const
{
    pg_tm at = fields_of(local);
    if (digits_ != 0)
        return (((at.tm_year * int64{100} + at.tm_mon) * 100 + at.tm_mday) * 100 + at.tm_hour) /
               scale_of(digits_);
    if (type_ == DATEOID)
        return midnight(at.tm_year, at.tm_mon, at.tm_mday) / USECS_PER_DAY;
    if (type_ == TIMESTAMPOID)
        return local;
    return local + DetermineTimeZoneOffset(&at, zone_) * USECS_PER_SEC;
}

Key Calendar::start_of(int64 period) const
{
    // Always from the origin, so that February does not shorten the months after it.
    if (months_ != 0) {
        if (std::abs(period) > INT_MAX / months_)
            out_of_range();
        Interval offset{0, 0, static_cast<int32>(period * months_)};
        return key_at(DatumGetTimestamp(DirectFunctionCall2(
            timestamp_pl_interval, TimestampGetDatum(origin_), IntervalPGetDatum(&offset))));
    }
    if (std::abs(period) > END_TIMESTAMP / 2 / microseconds_)
        out_of_range();
    // On the clock, the hour that daylight saving skips would be empty, and the repeated one long.
    if (type_ == TIMESTAMPTZOID && microseconds_ < 2 * USECS_PER_HOUR)
        return key_at(origin_) + period * microseconds_;
    return key_at(origin_ + period * microseconds_);
}

int64 Calendar::period_of(Key key) const
{
    const Timestamp local = local_time(key);
    if (digits_ != 0)
        key = key_at(local);
    const int64 average_month = SECS_PER_YEAR / MONTHS_PER_YEAR * USECS_PER_SEC;
    int64 period = (local - origin_) / (months_ * average_month + microseconds_);
    while (start_of(period) > key)
        period--;
    while (start_of(period + 1) <= key)
        period++;
    return period;
}

int64 Calendar::period_at(TimestampTz time) const
{
    const Key key = type_ == TIMESTAMPTZOID ? time : key_at(local_time_in(zone_, time));
    if (!is_finite(key))
        out_of_range();
    return period_of(key);
}

char *Calendar::label(Key start) const
{
    const pg_tm at = fields_of(local_time(start));
    if (months_ == MONTHS_PER_YEAR && at.tm_mon == 1 && at.tm_mday == 1)
        return psprintf("%04d", at.tm_year);
    if (months_ == 3 && at.tm_mon % 3 == 1 && at.tm_mday == 1)
        return psprintf("%04d_q%d", at.tm_year, at.tm_mon / 3 + 1);
    if (months_ != 0 && at.tm_mday == 1)
        return psprintf("%04d_%02d", at.tm_year, at.tm_mon);
    char *day = psprintf("%04d_%02d_%02d", at.tm_year, at.tm_mon, at.tm_mday);
    return microseconds_ % USECS_PER_DAY == 0 ? day
                                              : psprintf("%s_%02d%02d", day, at.tm_hour, at.tm_min);
}

} // namespace restock
