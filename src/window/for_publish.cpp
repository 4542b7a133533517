#include "window/for_publish.h"

#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/roles.h"
#include "window/related_tables.h"

extern "C" {
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

// How far back the first rows of a table without bounds may reach. Beyond that they are strays.
constexpr int64 most_periods_back = 1000;

struct Periods {
    int64 first;
    int64 last;
};

// A query for the source's keys, or nullptr if a second run could give other rows.
const char *keys_query(const char *source, const char *column)
{
    const Oid relid = source_relation(source);
    const char *sql = OidIsValid(relid) ? psprintf("TABLE %s", qualified_name(relid)) : source;
    Query *query = parse_query(sql);
    bool has_key = false;
    for (const TargetEntry *entry : each<TargetEntry>(query->targetList))
        has_key |= !entry->resjunk && strcmp(entry->resname, column) == 0;
    if (!has_key || contain_volatile_functions(reinterpret_cast<Node *>(query)))
        return nullptr;
    const char *text = sql + std::max(query->stmt_location, 0);
    // OFFSET keeps query rewrite from taking the keys from a stale view of the source.
    return psprintf("SELECT DISTINCT s.%s FROM (SELECT * FROM (%s\n) s OFFSET 0) s",
                    quote_identifier(column),
                    query->stmt_len > 0 ? pnstrdup(text, query->stmt_len) : text);
}

// The periods of the source's keys, among those allowed. A key that does not convert is a reject.
std::optional<Periods> periods_of(const char *sql, const Schedule &schedule, Periods allowed)
{
    const Calendar &calendar = schedule.calendar;
    const Key end = calendar.start_of(allowed.last + 1);
    Range found{no_upper_limit, no_lower_limit};
    QueryCursor cursor(parse_query(sql), sql);
    const Oid type = TupleDescAttr(cursor.columns(), 0)->atttypid;
    MemoryContext scratch = new_context("pg_restock key");
    cursor.fetch(0, [&](TupleTableSlot *row) {
        AnyValue value{0, type, false};
        value.value = slot_getattr(row, 1, &value.is_null);
        if (!value.is_null && type != schedule.bounds.type)
            in_context(scratch, [&] {
                value.is_null = try_in_subtransaction([&] {
                                    value.value = convert_value(value, schedule.bounds.type);
                                }) != nullptr;
            });
        MemoryContextReset(scratch);
        const Key key = schedule.bounds.key_of(value.value);
        if (!value.is_null && key < end && calendar.is_finite(key) &&
            (key >= found.lower || calendar.period_of(key) >= allowed.first))
            found = {std::min(found.lower, key), std::max(found.upper, key)};
    });
    MemoryContextDelete(scratch);
    cursor.close();
    if (found.lower > found.upper)
        return std::nullopt;
    return Periods{calendar.period_of(found.lower), calendar.period_of(found.upper)};
}

struct Need {
    Periods periods;
    bool from_keys;
};

// Reads the source only if the window is not complete, which regular rolls make rare.
std::optional<Need> need_of(const Window &window, const char *source, LockBudget &locks)
{
    Relation table = locks.open_with_ancestors(window.table, AccessShareLock);
    Schedule schedule(window, table, locks);
    table_close(table, NoLock);
    const int64 now = schedule.calendar.period_at(GetCurrentTransactionStartTimestamp());
    const int64 last = now + window.ahead;
    if (!schedule.is_missing_any(now, last))
        return std::nullopt;

    const char *sql = source != nullptr ? keys_query(source, schedule.bounds.column) : nullptr;
    const bool has_bounds = !schedule.bounds.ranges.empty();
    const int64 earliest = has_bounds ? INT64_MIN : now - most_periods_back;
    if (sql == nullptr)
        return Need{
            {has_bounds ? now : std::max(now - window.keep.value_or(1) + 1, earliest), last},
            false};
    const std::optional<Periods> needed = periods_of(sql, schedule, {earliest, last});
    if (!needed.has_value() || !schedule.is_missing_any(now, needed->last))
        return std::nullopt;
    return Need{*needed, true};
}

// An INSERT, which subscribers and other access methods need, reaches only attached tables.
bool takes_rows_unattached(const Schedule &schedule)
{
    Relation parent = table_open(schedule.window.table, NoLock);
    bool possible = !is_logically_replicated(parent);
    table_close(parent, NoLock);
    if (!OidIsValid(schedule.model()))
        return possible && strcmp(default_table_access_method, DEFAULT_TABLE_ACCESS_METHOD) == 0;
    for (const Oid member : self_and_descendants(schedule.model())) {
        const auto *table = form_of<Form_pg_class>(copy_catalog_row(RELOID, member));
        possible &=
            table->relkind == RELKIND_PARTITIONED_TABLE || table->relam == HEAP_TABLE_AM_OID;
    }
    return possible;
}

} // namespace

// Returns whether the rows need any of the additions.
bool WindowExtension::plan(Roll::Turn turn)
{
    roll_ = make<Roll>(target_, turn, *locks_);
    Schedule &schedule = roll_->schedule();
    schedule.add_missing(schedule.calendar.period_at(GetCurrentTransactionStartTimestamp()),
                         first_period_, last_period_, false);
    first_needed_ = knows_keys_ && !OidIsValid(schedule.split)
                        ? schedule.calendar.start_of(first_period_)
                        : no_lower_limit;
    return !schedule.additions.empty() && schedule.additions.back().range.upper > first_needed_;
}

WindowExtension *WindowExtension::if_needed(Oid target, const char *source, LockBudget &locks)
{
    if (get_rel_relkind(target) != RELKIND_PARTITIONED_TABLE)
        return nullptr;
    const std::optional<Window> window = find_window(target);
    if (!window.has_value() || !is_owner(target))
        return nullptr;
    std::optional<Need> need;
    run_and_roll_back([&] { need = need_of(*window, source, locks); });
    if (!need.has_value())
        return nullptr;

    auto *self = make<WindowExtension>();
    self->target_ = target;
    self->locks_ = &locks;
    self->first_period_ = need->periods.first;
    self->last_period_ = need->periods.last;
    self->knows_keys_ = need->from_keys;
    run_and_roll_back([&] {
        if (self->plan(Roll::Turn::shared))
            self->look_ahead();
    });
    return !self->names_.empty() ? self : nullptr;
}

// Finds out which turns to wait for, before there is anything to hold meanwhile.
void WindowExtension::look_ahead()
{
    const Schedule &schedule = roll_->schedule();
    roll_->find_waiting_rows();
    // Each of these ends with a lock on the table that another publish would be in the way of.
    const bool alone = roll_->has_rows_to_move() || OidIsValid(schedule.split) ||
                       tables_related_by_keys(target_, true, false).contains(target_);
    turn_ = alone ? Roll::Turn::alone : Roll::Turn::shared;
    for (const Addition &addition : schedule.additions)
        if (addition.range.upper > first_needed_)
            names_.push_back(addition.name);
    takes_rows_unattached_ = takes_rows_unattached(schedule);
    has_catch_all_ = !schedule.catch_alls().empty();
}

bool WindowExtension::begin(bool bypasses_executor, bool only_appends)
{
    const bool fills_apart = bypasses_executor && takes_rows_unattached_;
    // Rows that we know nothing of may well have their partitions, or else can wait for a roll.
    if (!fills_apart && has_catch_all_ && !knows_keys_ && only_appends)
        return false;
    Roll::take_turn(target_, turn_, *locks_);
    for (const RangeVar *name : names_)
        locks_->take_turn(name);
    if (!plan(turn_))
        return false;
    if (!fills_apart) {
        attach_now();
        return false;
    }
    roll_->find_waiting_rows();
    if (roll_->has_rows_to_move() && (!only_appends || has_conflicting_index(target_)))
        refuse_waiting_rows();
    roll_->build_additions(first_needed_);
    return true;
}

// An attachment's locks last until the commit, and so here for the whole load.
void WindowExtension::refuse_early_attaching() const
{
    if (const Vector<Oid> catch_alls = roll_->schedule().catch_alls(); !catch_alls.empty())
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot add partitions to \"%s\" without locking out its readers",
                       get_rel_name(target_)),
                errdetail("The rows go through INSERT, so their partitions must be attached first, "
                          "which locks \"%s\" until the commit.",
                          get_rel_name(catch_alls[0])),
                errhint("Run restock.roll_window() first, in a transaction of its own."));

    Vector<Oid> tables = tables_related_by_keys(target_, true, true);
    tables.push_back(target_);
    for (const Oid table : tables)
        if (!LockBudget::reserve_if_free(table))
            ereport(
                ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot add partitions to \"%s\" beside another load that is adding some",
                       get_rel_name(target_)),
                errdetail("The rows of both go through INSERT, so their partitions must be "
                          "attached first, which locks \"%s\" until the commit.",
                          get_rel_name(table)),
                errhint("Run restock.roll_window() first, in a transaction of its own."));
}

void WindowExtension::attach_now()
{
    refuse_early_attaching();
    roll_->build_additions(first_needed_);
    claim_gaps();
    roll_->lock_for_attaching(*locks_);
    roll_->finish_additions();
}

// They move in after the source's rows, too late to be replaced, or to make rejects of any.
void WindowExtension::refuse_waiting_rows() const
{
    const Schedule &schedule = roll_->schedule();
    const Key first = knows_keys_ ? schedule.calendar.start_of(first_period_) : no_lower_limit;
    for (const Addition &addition : schedule.additions)
        if (addition.rows > 0 && addition.range.upper > first)
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("\"%s\" already has rows for its new partition \"%s\"",
                           get_rel_name(target_), addition.name->relname),
                    errhint("Run restock.roll_window() first."));
}

// Leaves a gap to the publish that has filled it meanwhile, or is about to.
void WindowExtension::claim_gaps()
{
    Vector<Addition> &additions = roll_->schedule().additions;
    const Addition *end =
        std::remove_if(additions.begin(), additions.end(), [](const Addition &addition) {
            return addition.table == nullptr &&
                   (!LockBudget::take_turn_if_free(addition.name) ||
                    is_name_taken(RangeVarGetCreationNamespace(addition.name),
                                  addition.name->relname));
        });
    additions.resize(end - additions.begin());
    roll_->build_additions();
}

void WindowExtension::prepare(Vector<LeafChange> &changes, SwapPlan &plan)
{
    const Vector<LeafChange> moves = roll_->move_rows(plan);
    claim_gaps();
    roll_->join(plan);

    for (const LeafChange &move : moves) {
        LeafChange *same = std::ranges::find_if(
            changes, [&](const LeafChange &change) { return change.leaf == move.leaf; });
        if (same != changes.end())
            *same = move;
        else
            changes.push_back(move);
    }
}

} // namespace restock
