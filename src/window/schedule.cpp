#include "window/schedule.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/sql.h"
#include "window/rows.h"

extern "C" {
#include "commands/defrem.h"
}

namespace restock {
namespace {

// More than this in one run means a wrong clock.
constexpr size_t most_additions = 10000;

template <typename Body>
void in_zone_of(const Window &window, Body &&body)
{
    with_pinned_settings([&] {
        set_for_now("timezone", window.zone);
        body();
    });
}

} // namespace

Schedule::Schedule(const Window &window, Relation table, LockBudget &locks)
    : window(window), bounds(table),
      calendar(bounds, window.every, zone_named(window.zone), window.origin), locks_(&locks)
{
}

// Data from after the current period is no evidence that the clock is right, so it is passed over.
std::optional<int64> Schedule::newest_period_with_data(int64 up_to) const
{
    const Key end = calendar.start_of(up_to + 1);
    std::optional<int64> newest;
    const auto note = [&](Key key) {
        if (key < end && calendar.is_finite(key))
            newest = std::max(newest.value_or(INT64_MIN), calendar.period_of(key));
    };
    for (const Addition &addition : additions)
        if (addition.rows > 0)
            note(addition.range.lower);

    for (size_t i = bounds.ranges.size(); i-- > 0;) {
        const Range &range = bounds.ranges[i];
        if (range.lower >= end || !has_rows_under(range.relid, *locks_))
            continue;
        if (calendar.is_finite(range.lower) &&
            range.upper <= calendar.start_of(calendar.period_of(range.lower) + 1)) {
            note(range.lower);
            return newest;
        }
        // Only its rows can tell which period of a wide partition is the last with data.
        Key highest = no_lower_limit;
        for_each_leaf(range.relid, *locks_, [&](Oid leaf) {
            const AttrNumber column = get_attnum(leaf, bounds.column);
            scan_latest_rows(leaf, [&](TupleTableSlot *row) {
                bool is_null = false;
                if (const Key key = bounds.key_of(slot_getattr(row, column, &is_null)); key < end)
                    highest = std::max(highest, key);
            });
        });
        note(highest);
        if (calendar.is_finite(highest))
            return newest;
    }
    return newest;
}

Key Schedule::first_kept(int64 period) const
{
    if (!window.keep.has_value() || bounds.ranges.empty())
        return no_lower_limit;
    const int64 first = newest_period_with_data(period).value_or(period) - *window.keep + 1;
    // A huge `keep` reaches back beyond any calendar.
    const Range &oldest = bounds.ranges[0];
    const Key known = calendar.is_finite(oldest.lower) ? oldest.lower : oldest.upper;
    if (!calendar.is_finite(known) || first < calendar.period_of(known) - 1)
        return no_lower_limit;
    return calendar.start_of(first);
}

void Schedule::add_periods(Key from, Key to, bool force)
{
    if (from >= to)
        return;
    for (int64 period = calendar.period_of(from); from < to; period++) {
        CHECK_FOR_INTERRUPTS();
        const Key upper = std::min(to, calendar.start_of(period + 1));
        if (upper > from)
            additions.push_back({{from, upper}});
        from = upper;
        if (additions.size() > most_additions && !force)
            ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                    errmsg("the window of \"%s\" needs more than %zu new partitions",
                           get_rel_name(window.table), most_additions),
                    errhint("Check the clock, or roll with force => true."));
    }
}

Vector<Range> Schedule::gaps(int64 now, Key end) const
{
    const Vector<Range> &ranges = bounds.ranges;
    Vector<Range> found;
    std::optional<Key> kept;
    for (size_t i = 1; i < ranges.size(); i++) {
        if (ranges[i - 1].upper == ranges[i].lower || !calendar.is_finite(ranges[i - 1].upper))
            continue;
        if (!kept.has_value())
            kept = first_kept(now);
        const Range gap{std::max(ranges[i - 1].upper, *kept), std::min(ranges[i].lower, end)};
        if (gap.lower < gap.upper)
            found.push_back(gap);
    }
    return found;
}

bool Schedule::is_missing_any(int64 now, int64 last_period) const
{
    if (bounds.ranges.empty())
        return true;
    const Key end = calendar.start_of(last_period + 1);
    const Range &last = bounds.ranges.back();
    return (calendar.is_finite(last.upper) ? last.upper : last.lower) < end ||
           !gaps(now, end).empty();
}

void Schedule::add_missing(int64 now, int64 first_period, int64 last_period, bool force)
{
    const Key end = calendar.start_of(last_period + 1);
    for (const Range &gap : gaps(now, end))
        add_periods(gap.lower, gap.upper, force);

    const Vector<Range> &ranges = bounds.ranges;
    if (ranges.empty()) {
        add_periods(calendar.start_of(first_period), end, force);
    } else if (const Range &last = ranges.back(); calendar.is_finite(last.upper)) {
        add_periods(last.upper, end, force);
    } else if (last.upper > end && last.lower < end) {
        split = last.relid;
        const bool has_start = calendar.is_finite(last.lower);
        if (!has_start)
            additions.push_back({{last.lower, calendar.start_of(first_period)}});
        add_periods(has_start ? last.lower : calendar.start_of(first_period), end, force);
    }
    if (!additions.empty())
        in_zone_of(window, [&] { name_additions(); });
}

void Schedule::name_additions()
{
    const Oid like = model();
    const Oid schema = get_rel_namespace(OidIsValid(like) ? like : window.table);
    const char *table = get_rel_name(window.table);
    const char *previous = "";
    for (Addition &addition : additions) {
        const Range &range = addition.range;
        const char *label = calendar.is_finite(range.lower)
                                ? calendar.label(range.lower)
                                : psprintf("before_%s", calendar.label(range.upper));
        // The hour that daylight saving repeats has its label twice.
        char *name = makeObjectName(table, nullptr, label);
        for (int n = 2; strcmp(name, previous) == 0 || is_name_taken(schema, name); n++)
            name = makeObjectName(table, nullptr, psprintf("%s_%d", label, n));
        previous = name;
        addition.name = makeRangeVar(get_namespace_name(schema), name, -1);
        addition.bound = bounds.text_of(range);
    }
}

Oid Schedule::model() const
{
    Oid open_ended = InvalidOid;
    for (size_t i = bounds.ranges.size(); i-- > 0;) {
        const Range &range = bounds.ranges[i];
        if (get_rel_relkind(range.relid) == RELKIND_FOREIGN_TABLE)
            continue;
        if (calendar.is_finite(range.upper))
            return range.relid;
        open_ended = range.relid;
    }
    return open_ended;
}

Vector<Oid> Schedule::catch_alls() const
{
    Vector<Oid> tables;
    for (const Oid table : {bounds.default_partition, split})
        if (OidIsValid(table) && !additions.empty())
            tables.push_back(table);
    return tables;
}

Addition *Schedule::addition_for(TupleTableSlot *row, AttrNumber key) const
{
    bool is_null = false;
    const Key value = bounds.key_of(slot_getattr(row, key, &is_null));
    Addition *found =
        std::partition_point(additions.begin(), additions.end(),
                             [&](const Addition &a) { return a.range.upper <= value; });
    return !is_null && found != additions.end() && found->range.lower <= value ? found : nullptr;
}

bool Schedule::count_waiting_rows(Oid leaf, Snapshot snapshot)
{
    const AttrNumber key = get_attnum(leaf, bounds.column);
    bool found = false;
    scan_rows(leaf, snapshot, [&](TupleTableSlot *row) {
        if (Addition *addition = addition_for(row, key)) {
            addition->rows++;
            found = true;
        }
    });
    return found;
}

// Stops at the first proof, so that a steady roll looks at a handful of partitions.
void Schedule::require_most_data_stays(Key first_kept) const
{
    const auto leaving =
        std::ranges::count_if(retirees, [](const Retiree &retiree) { return retiree.has_rows; });
    auto staying = std::ranges::count_if(additions, [&](const Addition &addition) {
        return addition.rows > 0 && addition.range.upper > first_kept;
    });
    for (size_t i = bounds.ranges.size(); i-- > 0 && staying < leaving;)
        if (const Range &range = bounds.ranges[i]; range.upper > first_kept && range.relid != split)
            staying += has_rows_under(range.relid, *locks_) ? 1 : 0;
    if (staying < leaving)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("rolling \"%s\" would retire %ld of its %ld partitions that have rows",
                       get_rel_name(window.table), leaving, leaving + staying),
                errhint("Check the clock and \"keep\", or roll with force => true."));
}

void Schedule::choose_retirees(int64 period, bool force)
{
    const Key kept = first_kept(period);
    for (const Range &range : bounds.ranges) {
        if (range.upper > kept)
            break;
        retirees.push_back({range, nullptr, has_rows_under(range.relid, *locks_),
                            makeRangeVar(get_namespace_name(get_rel_namespace(range.relid)),
                                         get_rel_name(range.relid), -1)});
    }
    for (const Addition &addition : additions)
        if (addition.range.upper <= kept)
            retirees.push_back({addition.range, &addition, addition.rows > 0, addition.name});
    if (retirees.empty())
        return;
    if (!force)
        require_most_data_stays(kept);
    in_zone_of(window, [&] {
        for (Retiree &retiree : retirees)
            retiree.bound = bounds.text_of(retiree.range);
    });
}

} // namespace restock
