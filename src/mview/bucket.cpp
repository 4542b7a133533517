#include "mview/bucket.h"

#include "pg/trees.h"

extern "C" {
#include "utils/date.h"
}

namespace restock {
namespace {

// The finite keys of a type that the functions accept.
std::pair<int64, int64> limits_of(Oid type)
{
    switch (type) {
    case INT2OID:
        return {PG_INT16_MIN, PG_INT16_MAX};
    case INT4OID:
        return {PG_INT32_MIN, PG_INT32_MAX};
    case INT8OID:
        return {PG_INT64_MIN, PG_INT64_MAX};
    default:
        // Well inside the types' ranges, since truncating to a millennium may leave those.
        const int64 day = type == DATEOID ? 1 : USECS_PER_DAY;
        return {-day * 366 * 5000, day * 366 * 200000};
    }
}

int64 integer_of(const Const *value)
{
    return value->constlen == sizeof(int16)   ? DatumGetInt16(value->constvalue)
           : value->constlen == sizeof(int32) ? DatumGetInt32(value->constvalue)
                                              : DatumGetInt64(value->constvalue);
}

bool is_constant(const void *node)
{
    return IsA(node, Const) && !static_cast<const Const *>(node)->constisnull;
}

bool is_positive(void *node)
{
    return is_constant(node) && integer_of(castNode(Const, node)) > 0;
}

bool is_call_of(Node *node, std::initializer_list<Oid> functions)
{
    const Oid function = IsA(node, FuncExpr) ? castNode(FuncExpr, node)->funcid
                         : IsA(node, OpExpr) ? get_opcode(castNode(OpExpr, node)->opno)
                                             : InvalidOid;
    return std::ranges::contains(functions, function);
}

bool is_year(void *field)
{
    if (!is_constant(field))
        return false;
    const char *name = TextDatumGetCString(castNode(Const, field)->constvalue);
    return pg_strcasecmp(name, "year") == 0 || pg_strcasecmp(name, "isoyear") == 0;
}

// Whether the format is the first few of the fields, with only fixed text around them.
bool is_prefix_of(std::string_view format, std::initializer_list<std::string_view> fields)
{
    const auto *field = fields.begin();
    while (!format.empty()) {
        size_t length = 1;
        if (field != fields.end() && format.starts_with(*field))
            length = field++->size();
        else if (format[0] == '"' && format.find('"', 1) != std::string_view::npos)
            length = format.find('"', 1) + 1;
        else if (strchr("-/.:_ ", format[0]) == nullptr)
            return false;
        format.remove_prefix(length);
    }
    return field != fields.begin();
}

// Numbers of fixed width, the most significant first.
bool is_sortable_format(std::string_view format)
{
    return !format.contains('\\') &&
           (is_prefix_of(format, {"YYYY", "MM", "DD", "HH24", "MI"}) ||
            is_prefix_of(format, {"YYYY", "Q"}) || is_prefix_of(format, {"IYYY", "IW"}));
}

} // namespace

bool is_discrete(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == DATEOID ||
           type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

Bucket *Bucket::recognize(Node *expression, Node *key)
{
    auto *bucket = make<Bucket>();
    bucket->key_ = key;
    bucket->key_type_ = exprType(key);
    if (!is_discrete(bucket->key_type_))
        return nullptr;
    bucket->is_label_ = bucket->is_sortable_label(expression);
    if (!bucket->is_label_ && !bucket->is_monotonic(expression))
        return nullptr;

    CaseTestExpr *argument = makeNode(CaseTestExpr);
    argument->typeId = bucket->key_type_;
    argument->typeMod = -1;
    Node *function = replace_nodes(
        expression, [&](Node *node) { return equal(node, key) ? as_node(argument) : nullptr; });
    fix_opfuncids(function);
    bucket->state_ = ExecInitExpr(as_expr(function), nullptr);
    bucket->context_ = CreateStandaloneExprContext();
    return bucket;
}

bool Bucket::is_sortable_label(Node *expression)
{
    if (!IsA(expression, FuncExpr) ||
        !is_call_of(expression, {F_TO_CHAR_TIMESTAMP_TEXT, F_TO_CHAR_TIMESTAMPTZ_TEXT}))
        return false;
    Node *time = as_node(linitial(castNode(FuncExpr, expression)->args));
    Node *format = as_node(lsecond(castNode(FuncExpr, expression)->args));
    // A bin may start any number of years before its key.
    bool is_binned = false;
    for_each_node(time, [&](Node *node) {
        is_binned |= is_call_of(node, {F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP,
                                       F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ});
    });
    return !is_binned && is_constant(format) &&
           is_sortable_format(TextDatumGetCString(castNode(Const, format)->constvalue)) &&
           (exprType(time) == TIMESTAMPOID ? is_monotonic(time) : enters_local_time(time, nullptr));
}

// A label drops the era, grows with a fifth digit of the year, and is NULL for infinity. These are
// about the years 1000 to 7000, which leaves room for truncating and for start_of_next().
bool Bucket::keeps_order(const Span &keys) const
{
    const int64 year = 365 * (key_type_ == DATEOID ? 1 : USECS_PER_DAY);
    const auto is_ordinary = [&](const Cut &cut) {
        return cut.first() != nullptr && integer_of(cut.first()) > -1000 * year &&
               integer_of(cut.first()) < 5000 * year;
    };
    return !is_label_ || (is_ordinary(keys.low) && is_ordinary(keys.high));
}

bool Bucket::is_monotonic(Node *expression)
{
    if (equal(expression, key_))
        return true;
    if (IsA(expression, FuncExpr))
        return is_monotonic_call(castNode(FuncExpr, expression)->funcid,
                                 castNode(FuncExpr, expression)->args);
    return IsA(expression, OpExpr) &&
           is_monotonic_call(get_opcode(castNode(OpExpr, expression)->opno),
                             castNode(OpExpr, expression)->args);
}

// Local time steps back in autumn. image() looks at those steps, if it knows where they are.
bool Bucket::enters_local_time(Node *instant, Node *zone)
{
    if (zone != nullptr && !is_constant(zone))
        return false;
    pg_tz *rules = zone == nullptr
                       ? session_timezone
                       : pg_tzset(TextDatumGetCString(castNode(Const, zone)->constvalue));
    if (rules == nullptr)
        return false;
    zones_.push_back(rules);
    return (equal(instant, key_) ||
            is_call_of(instant, {F_TIMESTAMPTZ_DATE, F_DATE_TRUNC_TEXT_TIMESTAMPTZ,
                                 F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT})) &&
           is_monotonic(instant);
}

bool Bucket::is_monotonic_call(Oid function, List *arguments)
{
    const auto argument = [&](int number) {
        return static_cast<Node *>(list_nth(arguments, number));
    };
    switch (function) {
    case F_TIMESTAMP_DATE:
    case F_TIMESTAMPTZ_DATE:
    case F_DATE_TIMESTAMP:
    case F_INT4_INT2:
    case F_INT8_INT2:
    case F_INT8_INT4:
        return is_monotonic(argument(0));
    case F_INT2_NUMERIC:
    case F_INT4_NUMERIC:
    case F_INT2_FLOAT8:
    case F_INT4_FLOAT8:
        // Only a year gets here.
        return !is_discrete(exprType(argument(0))) && is_monotonic(argument(0));
    case F_DATE_TIMESTAMPTZ:
    case F_TIMESTAMP_TIMESTAMPTZ:
        return enters_local_time(argument(0), nullptr);
    case F_TIMEZONE_TEXT_TIMESTAMPTZ:
        return enters_local_time(argument(1), argument(0));
    case F_DATE_TRUNC_TEXT_TIMESTAMP:
        return is_constant(argument(0)) && is_monotonic(argument(1));
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
        return is_constant(argument(0)) && enters_local_time(argument(1), nullptr);
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
        return is_constant(argument(0)) && enters_local_time(argument(1), argument(2));
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
    case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
        return is_constant(argument(0)) && is_constant(argument(2)) && is_monotonic(argument(1));
    case F_EXTRACT_TEXT_DATE:
    case F_EXTRACT_TEXT_TIMESTAMP:
    case F_DATE_PART_TEXT_TIMESTAMP:
        return is_year(argument(0)) && is_monotonic(argument(1));
    case F_EXTRACT_TEXT_TIMESTAMPTZ:
    case F_DATE_PART_TEXT_TIMESTAMPTZ:
        return is_year(argument(0)) && enters_local_time(argument(1), nullptr);
    case F_INT2DIV:
    case F_INT24DIV:
    case F_INT4DIV:
    case F_INT8DIV:
    case F_INT84DIV:
        return is_positive(argument(1)) && is_monotonic(argument(0));
    case F_INT4MUL:
    case F_INT8MUL:
    case F_INT84MUL:
        // key / n * n, which cannot overflow.
        return is_call_of(argument(0), {F_INT4DIV, F_INT8DIV, F_INT84DIV}) &&
               IsA(argument(0), OpExpr) &&
               equal(lsecond(castNode(OpExpr, argument(0))->args), argument(1)) &&
               is_monotonic(argument(0));
    default:
        return false;
    }
}

Span Bucket::value_at(int64 key, const KeySpace &values) const
{
    context_->caseValue_datum = get_typlen(key_type_) == sizeof(int64)
                                    ? Int64GetDatum(key)
                                    : Int32GetDatum(static_cast<int32>(key));
    context_->caseValue_isNull = false;
    bool is_null = false;
    return values.point(ExecEvalExpr(state_, context_, &is_null));
}

// The instants on both sides of each change of the clocks that is within a day of an end.
Vector<int64> Bucket::clock_changes(int64 first, int64 last) const
{
    Vector<int64> instants;
    if (key_type_ != TIMESTAMPTZOID)
        return instants;
    for (pg_tz *zone : zones_) {
        for (const int64 from : {first, last - USECS_PER_DAY}) {
            const pg_time_t start = timestamptz_to_time_t(from);
            long offset = 0;
            int daylight = 0;
            pg_time_t boundary = 0;
            if (pg_next_dst_boundary(&start, &offset, &daylight, &boundary, &offset, &daylight,
                                     zone) != 1)
                continue;
            const TimestampTz change = time_t_to_timestamptz(boundary);
            if (change > first && change <= last) {
                instants.push_back(change - 1);
                instants.push_back(change);
            }
        }
    }
    return instants;
}

// Gallops from the key until the value passes the bucket, then bisects.
Cut Bucket::start_of_next(int64 key, const Cut &after_bucket, const KeySpace &values) const
{
    const int64 limit = limits_of(key_type_).second;
    const auto is_past = [&](int64 other) {
        return values.compare(value_at(other, values).low, after_bucket) > 0;
    };
    int64 inside = key;
    int64 past = key;
    for (uint64 step = 1; !is_past(past); step *= 2) {
        if (past == limit)
            return values.highest();
        inside = past;
        past += static_cast<int64>(std::min(step, static_cast<uint64>(limit - past)));
    }
    while (past - inside > 1) {
        const int64 middle = inside + (past - inside) / 2;
        (is_past(middle) ? past : inside) = middle;
    }
    return value_at(past, values).low;
}

Span Bucket::image(const Span &keys, const KeySpace &values, bool whole) const
{
    const auto [smallest, largest] = limits_of(key_type_);
    const auto finite = [&, smallest = smallest, largest = largest](const Cut &cut) {
        const int64 key = cut.first() != nullptr ? integer_of(cut.first()) : smallest;
        return key > smallest && key < largest ? std::optional(key) : std::nullopt;
    };
    const std::optional<int64> first = finite(keys.low);
    std::optional<int64> last = finite(keys.high);
    // Rows with the bound's first column belong to the span, unless MINVALUE or nothing follows.
    if (last.has_value() && (list_length(keys.high.key) == 1 ||
                             keys.high.column(1)->kind == PARTITION_RANGE_DATUM_MINVALUE))
        --*last;

    Span image{first.has_value() ? value_at(*first, values).low : values.lowest(),
               last.has_value() ? value_at(*last, values).high : values.highest()};
    for (const int64 instant : clock_changes(first.value_or(smallest), last.value_or(largest))) {
        const Span value = value_at(instant, values);
        if (values.compare(value.low, image.low) < 0)
            image.low = value.low;
        if (values.compare(value.high, image.high) > 0)
            image.high = value.high;
    }
    if (whole && last.has_value())
        image.high = start_of_next(*last, image.high, values);
    return image;
}

} // namespace restock
