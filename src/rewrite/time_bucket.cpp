#include "rewrite/time_bucket.h"

#include "rewrite/block.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/typcache.h"
}

namespace restock::rewrite {
namespace {

using enum TimeUnit;

// An expression that depends on nothing but the unit in which the time lies.
struct Grain {
    Node *time;
    TimeUnit unit;
};

struct Word {
    std::string_view text;
    TimeUnit unit;
};

constexpr std::array<Word, 7> truncations{{{"minute", minute},
                                           {"hour", hour},
                                           {"day", day},
                                           {"week", week},
                                           {"month", month},
                                           {"quarter", quarter},
                                           {"year", year}}};
constexpr std::array<Word, 6> other_fields{{{"dow", day},
                                            {"isodow", day},
                                            {"doy", day},
                                            {"isoyear", week},
                                            {"decade", year},
                                            {"century", year}}};
// Of to_char. A format with any other letter could show anything.
constexpr std::array<Word, 16> patterns{{{"YYYY", year},
                                         {"YY", year},
                                         {"Q", quarter},
                                         {"MM", month},
                                         {"Month", month},
                                         {"MONTH", month},
                                         {"Mon", month},
                                         {"MON", month},
                                         {"IYYY", week},
                                         {"IW", week},
                                         {"DD", day},
                                         {"Day", day},
                                         {"Dy", day},
                                         {"HH24", hour},
                                         {"MI", minute},
                                         {"FM", year}}};

bool divides(TimeUnit fine, TimeUnit coarse)
{
    return fine == coarse || (fine < coarse && fine != week);
}

TimeUnit common_unit(TimeUnit a, TimeUnit b)
{
    return divides(a, b) ? a : divides(b, a) ? b : day;
}

const char *constant_text(void *node)
{
    return IsA(node, Const) && !castNode(Const, node)->constisnull
               ? TextDatumGetCString(castNode(Const, node)->constvalue)
               : nullptr;
}

// `instant` for anything else.
TimeUnit unit_named(void *argument, std::span<const Word> words)
{
    const char *name = constant_text(argument);
    for (const Word &word : words)
        if (name != nullptr && pg_strcasecmp(name, word.text.data()) == 0)
            return word.unit;
    return instant;
}

TimeUnit unit_of_format(void *argument)
{
    const char *text = constant_text(argument);
    if (text == nullptr || strchr(text, '\\') != nullptr)
        return instant;
    std::optional<TimeUnit> unit;
    for (std::string_view format = text; !format.empty();) {
        const auto *pattern = std::ranges::find_if(
            patterns, [&](const Word &word) { return format.starts_with(word.text); });
        size_t length = 1;
        if (pattern != patterns.end()) {
            unit = common_unit(unit.value_or(pattern->unit), pattern->unit);
            length = pattern->text.size();
        } else if (format[0] == '"' && format.find('"', 1) != std::string_view::npos) {
            length = format.find('"', 1) + 1;
        } else if (strchr("-/.:_ ", format[0]) == nullptr) {
            return instant;
        }
        format.remove_prefix(length);
    }
    return unit.value_or(instant);
}

struct ClockChange {
    pg_time_t at;
    long seconds_forward;
};

std::optional<ClockChange> next_clock_change(pg_time_t after)
{
    long before = 0;
    long afterwards = 0;
    int daylight = 0;
    pg_time_t at = 0;
    if (pg_next_dst_boundary(&after, &before, &daylight, &at, &afterwards, &daylight,
                             session_timezone) != 1)
        return std::nullopt;
    return ClockChange{at, afterwards - before};
}

// Where a zone has skipped a whole day, that day's midnight belongs to the next.
bool zone_has_every_day()
{
    static const pg_tz *examined = nullptr;
    static bool has_every_day = false;
    if (examined != session_timezone) {
        constexpr pg_time_t century = pg_time_t{100} * SECS_PER_YEAR;
        std::optional<ClockChange> change = next_clock_change(-2 * century);
        while (change && change->at < century && change->seconds_forward < SECS_PER_DAY)
            change = next_clock_change(change->at);
        has_every_day = !change || change->at >= century;
        examined = session_timezone;
    }
    return has_every_day;
}

// Whether the clocks are put back so near to the instant that they may pass its local time twice.
bool is_near_repeated_time(TimestampTz time)
{
    const pg_time_t at = timestamptz_to_time_t(time);
    const std::optional<ClockChange> change = next_clock_change(at - SECS_PER_DAY - 1);
    return change && std::abs(change->at - at) <= -change->seconds_forward;
}

Oid type_of(const Node *value)
{
    return getBaseType(exprType(value));
}

bool is_time(Oid type)
{
    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

Node *cast_time(Node *value, Oid type)
{
    const Oid from = type_of(value);
    if (from == type)
        return value;
    Oid function = from == DATEOID ? F_TIMESTAMPTZ_DATE : F_TIMESTAMPTZ_TIMESTAMP;
    if (type == DATEOID)
        function = from == TIMESTAMPOID ? F_DATE_TIMESTAMP : F_DATE_TIMESTAMPTZ;
    else if (type == TIMESTAMPOID)
        function = from == DATEOID ? F_TIMESTAMP_DATE : F_TIMESTAMP_TIMESTAMPTZ;
    return as_node(makeFuncExpr(function, type, list_make1(value), InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CAST));
}

int64 ticks_of(Datum value, Oid type)
{
    return type == DATEOID ? DatumGetInt32(value) : DatumGetInt64(value);
}

int64 evaluate_time(Node *expression)
{
    const Oid type = type_of(expression);
    return ticks_of(
        castNode(Const, evaluate_expr(as_expr(expression), type, -1, InvalidOid))->constvalue,
        type);
}

Node *time_constant(int64 ticks, Oid type)
{
    const Datum value =
        type == DATEOID ? Int32GetDatum(static_cast<int32>(ticks)) : Int64GetDatum(ticks);
    return as_node(makeConst(type, -1, InvalidOid, get_typlen(type), value, false, true));
}

// The time of which the expression is the start of a unit; at worst, the expression itself.
Grain truncation_in(Node *expression)
{
    check_stack_depth();
    // A domain is relabelled for an operator, and not for a cast.
    expression = without_relabeling(expression);
    const Grain itself{expression, type_of(expression) == DATEOID ? day : instant};
    if (!IsA(expression, FuncExpr) || castNode(FuncExpr, expression)->args == NIL)
        return itself;
    const FuncExpr *call = castNode(FuncExpr, expression);
    Node *argument = as_node(llast(call->args));
    if (!is_time(type_of(argument)) ||
        ((call->funcresulttype == TIMESTAMPTZOID || type_of(argument) == TIMESTAMPTZOID) &&
         !zone_has_every_day()))
        return itself;

    const Grain inner = truncation_in(argument);
    switch (call->funcid) {
    case F_TIMESTAMP_DATE:
    case F_TIMESTAMPTZ_DATE:
    case F_TIMESTAMP_TIMESTAMPTZ:
        return inner;
    case F_TIMESTAMPTZ_TIMESTAMP:
        // A time that the clocks skip may land on the next day. Midnight cannot.
        return inner.unit >= day ? inner : itself;
    case F_DATE_TIMESTAMP:
    case F_DATE_TIMESTAMPTZ:
        return {inner.time, std::max(inner.unit, day)};
    case F_DATE_TRUNC_TEXT_TIMESTAMP:
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ: {
        const TimeUnit unit = unit_named(linitial(call->args), truncations);
        long offset = 0;
        // Such a truncation keeps the offset of its argument, even across a change of the clocks.
        const bool is_regular = unit >= day || call->funcresulttype != TIMESTAMPTZOID ||
                                pg_get_timezone_offset(session_timezone, &offset);
        return unit != instant && is_regular && divides(inner.unit, unit) ? Grain{inner.time, unit}
                                                                          : itself;
    }
    default:
        return itself;
    }
}

Grain grain_of(const FuncExpr *call, Node *expression)
{
    TimeUnit unit = instant;
    Node *argument = nullptr;
    switch (call->funcid) {
    case F_EXTRACT_TEXT_DATE:
    case F_EXTRACT_TEXT_TIMESTAMP:
    case F_EXTRACT_TEXT_TIMESTAMPTZ:
    case F_DATE_PART_TEXT_TIMESTAMP:
    case F_DATE_PART_TEXT_TIMESTAMPTZ:
        unit = std::max(unit_named(linitial(call->args), truncations),
                        unit_named(linitial(call->args), other_fields));
        argument = as_node(lsecond(call->args));
        break;
    case F_TO_CHAR_TIMESTAMP_TEXT:
    case F_TO_CHAR_TIMESTAMPTZ_TEXT:
        unit = unit_of_format(lsecond(call->args));
        argument = as_node(linitial(call->args));
        break;
    default:
        return truncation_in(expression);
    }
    const Grain inner = truncation_in(argument);
    // The hour at which a day starts depends on the day, and not on the time's own hour.
    return {inner.time, divides(inner.unit, unit) ? unit : inner.unit};
}

} // namespace

std::optional<TimeBucket> TimeBucket::of(Node *key)
{
    const Grain grain = truncation_in(key);
    long offset = 0;
    if (grain.time == key || grain.unit == instant ||
        (grain.unit < day && type_of(grain.time) == TIMESTAMPTZOID &&
         !pg_get_timezone_offset(session_timezone, &offset)))
        return std::nullopt;
    return TimeBucket(key, grain.time, grain.unit);
}

bool TimeBucket::determines(Node *expression) const
{
    if (IsA(expression, OpExpr))
        return splits_between_buckets(castNode(OpExpr, expression));
    if (!IsA(expression, FuncExpr))
        return false;
    const Grain grain = grain_of(castNode(FuncExpr, expression), expression);
    return divides(unit_, grain.unit) && equal(grain.time, time_);
}

bool TimeBucket::is_same_in_any_zone() const
{
    return type_of(key_) == DATEOID && IsA(time_, Var) && type_of(time_) != TIMESTAMPTZOID;
}

Node *TimeBucket::compute(Node *expression, Node *stored_key) const
{
    Node *time_in_bucket = cast_time(stored_key, type_of(time_));
    return replace_nodes(expression,
                         [&](Node *node) { return equal(node, time_) ? time_in_bucket : nullptr; });
}

int64 TimeBucket::key_at(int64 time) const
{
    Node *constant = time_constant(time, type_of(time_));
    return evaluate_time(
        replace_nodes(key_, [&](Node *node) { return equal(node, time_) ? constant : nullptr; }));
}

bool TimeBucket::splits_between_buckets(const OpExpr *comparison) const
{
    if (list_length(comparison->args) != 2)
        return false;
    const auto is_the_time = [&](void *operand) {
        return equal(without_relabeling(as_node(operand)), time_);
    };
    const bool time_is_left = is_the_time(linitial(comparison->args));
    void *other = list_nth(comparison->args, time_is_left ? 1 : 0);
    if ((!time_is_left && !is_the_time(lsecond(comparison->args))) || !IsA(other, Const))
        return false;
    const Const *limit = castNode(Const, other);
    const Oid type = type_of(time_);
    const int strategy =
        get_op_opfamily_strategy(time_is_left ? comparison->opno : get_commutator(comparison->opno),
                                 lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
    if (limit->constisnull || !is_time(limit->consttype) || strategy == InvalidStrategy ||
        strategy == BTEqualStrategyNumber)
        return false;

    // Far from the ends of the types' ranges, no cast or truncation can fail.
    const int64 given = ticks_of(limit->constvalue, limit->consttype);
    const int64 reach = int64{2000} * 365 * (limit->consttype == DATEOID ? 1 : USECS_PER_DAY);
    if (given < -reach || given > reach)
        return false;
    int64 boundary = evaluate_time(cast_time(as_node(other), type));
    if (evaluate_time(cast_time(time_constant(boundary, type), limit->consttype)) != given ||
        (limit->consttype == TIMESTAMPTZOID && type == TIMESTAMPOID))
        return false;
    if (strategy == BTLessEqualStrategyNumber || strategy == BTGreaterStrategyNumber)
        boundary++;
    return key_at(boundary - 1) != key_at(boundary) &&
           !(type == TIMESTAMPTZOID && is_near_repeated_time(boundary)) &&
           (limit->consttype != TIMESTAMPTZOID || zone_has_every_day());
}

} // namespace restock::rewrite
