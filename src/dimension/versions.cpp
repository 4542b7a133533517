#include "dimension/versions.h"

#include "pg/function.h"
#include "pg/names.h"
#include "pg/roles.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
}

namespace restock::dimension {
namespace {

// 2099-12-31 is the nearest of the usual far dates. This leaves a day for time zones.
constexpr const char *first_far_date = "2099-12-30";

bool is_validity_type(Oid type)
{
    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

} // namespace

bool Versions::are_implied(const Target &target, const Feed &feed, const VersionArguments &given)
{
    for (const char *name : {given.valid_from, given.valid_to}) {
        const int column = name != nullptr ? find_column(target.columns(), name) : -1;
        if (column < 0 || feed.given().contains(column) ||
            !is_validity_type(target.type(column).type()))
            return false;
    }
    const Vector<IndexShape> indexes = target.indexes_of(target.relid());
    return std::ranges::none_of(indexes, [&](const IndexShape &index) {
        return index.is_unique && !index.is_partial && target.is_key_with(index, {});
    });
}

Versions::Versions(const Target &target, const Feed &feed, const VersionArguments &given)
    : target_(&target)
{
    choose_columns(feed, given);
    if (flag_ >= 0)
        choose_flag_values();
    for (const IndexShape &index : target.indexes_of(target.relid()))
        starts_are_unique_ |= index.is_unique && !index.is_partial &&
                              index.columns.contains(from_) &&
                              target.is_key_with(index, {&from_, 1});
    as_of_ = as_validity(TimestampTzGetDatum(given.as_of), TIMESTAMPTZOID);
    far_ = as_validity(CStringGetTextDatum(first_far_date), TEXTOID);
    choose_open_end();
    if (TIMESTAMP_NOT_FINITE(given.as_of) || as_integer(as_of_) >= as_integer(far_))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("as_of must be finite and before %s", validity_text(far_)),
                errdetail("A version that ends then or later counts as current."));
}

void Versions::choose_columns(const Feed &feed, const VersionArguments &given)
{
    if (given.valid_from == nullptr || given.valid_to == nullptr)
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("versions need both valid_from and valid_to"));
    const auto add = [&](const char *name) {
        const int column = target_->column_named(name);
        if (columns_.contains(column))
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("valid_from, valid_to and current_flag must be different columns"));
        if (feed.given().contains(column))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("the source must not have column \"%s\"", name),
                    errdetail("The call dates the versions itself, by as_of."));
        return columns_.push_back(column);
    };
    from_ = add(given.valid_from);
    to_ = add(given.valid_to);
    // A generated flag follows from the other two, and may not be stored.
    if (given.current_flag != nullptr &&
        target_->is_stored(target_->column_named(given.current_flag)))
        flag_ = add(given.current_flag);

    const ColumnType &from = target_->type(from_);
    const ColumnType &to = target_->type(to_);
    if (!is_validity_type(from.type()) || from.type() != to.type() || from.typmod() != to.typmod())
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("columns \"%s\" and \"%s\" must have the same date or timestamp type",
                       given.valid_from, given.valid_to));
    if (!target_->is_stored(from_) || !target_->is_stored(to_))
        ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
                errmsg("valid_from and valid_to cannot be generated columns"));
}

// A boolean reads 'Y' and 'N' too.
void Versions::choose_flag_values()
{
    const ColumnType &flag = target_->type(flag_);
    if (flag.type() != BOOLOID && flag.type() != CHAROID &&
        TypeCategory(flag.type()) != TYPCATEGORY_STRING)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" must be a boolean, or a string that holds Y or N",
                       column_name(target_->columns(), flag_)));
    yes_ = convert_value({CStringGetTextDatum("Y"), TEXTOID, false}, flag.type(), flag.typmod());
    no_ = convert_value({CStringGetTextDatum("N"), TEXTOID, false}, flag.type(), flag.typmod());
}

// From the column's definition, until a current version tells better.
void Versions::choose_open_end()
{
    if (TupleDescAttr(target_->columns(), to_)->attnotnull)
        open_end_ = as_validity(CStringGetTextDatum("infinity"), TEXTOID);
    Node *given = build_column_default(target_->table(), to_ + 1);
    if (given == nullptr)
        return;
    bool is_constant = false;
    run_as(role_for_expressions(target_->table()), [&] {
        given = eval_const_expressions(nullptr, strip_implicit_coercions(given));
        is_constant = IsA(given, Const);
        if (!is_constant && !contain_volatile_functions(given))
            given = reinterpret_cast<Node *>(evaluate_expr(
                reinterpret_cast<Expr *>(given), exprType(given), exprTypmod(given), InvalidOid));
    });
    if (!IsA(given, Const) || castNode(Const, given)->constisnull)
        return;
    const Datum end =
        as_validity(castNode(Const, given)->constvalue, castNode(Const, given)->consttype);
    // to_date('9999-12-31', ...) is no more constant than current_date + 30, but it is far.
    const Datum now = as_validity(GetCurrentTimestamp(), TIMESTAMPTZOID);
    if (is_constant ? as_integer(end) <= as_integer(now) : as_integer(end) < as_integer(far_))
        return;
    open_end_ = end;
    far_ = std::min(as_integer(far_), as_integer(end));
}

Datum Versions::as_validity(Datum value, Oid type) const
{
    const ColumnType &column = target_->type(from_);
    return as_stored(convert_value({value, type, false}, column.type(), column.typmod()),
                     TupleDescAttr(target_->columns(), from_)->attlen);
}

const char *Versions::validity_text(Datum value) const
{
    return value_text(value, target_->type(from_).type());
}

Versions::Periods::Periods(const Versions &versions, const MemberBatch &members)
    : from_(&members.column(versions.from_)), to_(&members.column(versions.to_)),
      yes_(versions.yes_), as_of_(as_integer(versions.as_of_)), far_(as_integer(versions.far_))
{
    if (versions.flag_ < 0)
        return;
    flag_ = &members.column(versions.flag_);
    flag_type_ = &versions.target_->type(versions.flag_);
}

void Versions::note_open_end(const MemberBatch &members, int row)
{
    if (open_end_is_known_ || !Periods(*this, members).is_open(row))
        return;
    const Column &to = members.column(to_);
    open_end_ = to.nulls[row] ? std::nullopt : std::optional(to.values[row]);
    open_end_is_known_ = true;
}

// Any open version tells. Without one, the latest end is least likely to be one member's own.
void Versions::look_up_open_end()
{
    if (std::exchange(open_end_is_known_, true))
        return;
    const char *to = target_->quoted_name(to_);
    const auto first_end = [&](const char *comparison, const char *order) {
        return run(psprintf("SELECT t.%s FROM %s t WHERE %s AND (t.%s %s) IS NOT FALSE %s LIMIT 1",
                            to, qualified_name(target_->relid()), is_current_sql(), to, comparison,
                            order),
                   {});
    };
    SqlResult found = first_end("OPERATOR(pg_catalog.>=) $2", "");
    if (found.rows.empty() && flag_ >= 0)
        found = first_end("OPERATOR(pg_catalog.>) $1", "ORDER BY 1 DESC");
    if (!found.rows.empty())
        open_end_ = found.value(0, 0);
}

std::optional<Datum> Versions::opening_value(int column)
{
    if (column != to_)
        return column == from_ ? as_of_ : yes_;
    look_up_open_end();
    return open_end_;
}

SqlResult Versions::run(const char *sql, const SqlOptions &options) const
{
    const Oid type = target_->type(from_).type();
    const Oid flag_type = flag_ >= 0 ? target_->type(flag_).type() : BOOLOID;
    return run_on_latest(sql, {{type, as_of_}, {type, far_}, {flag_type, yes_}, {flag_type, no_}},
                         options);
}

const char *Versions::is_current_sql() const
{
    if (flag_ >= 0)
        return target_->type(flag_).equality_sql(psprintf("t.%s", target_->quoted_name(flag_)),
                                                 "$3");
    return psprintf("(t.%s OPERATOR(pg_catalog.>=) $2) IS NOT FALSE", target_->quoted_name(to_));
}

Vector<Versions::Closing> Versions::closing_values() const
{
    Vector<Closing> values;
    values.push_back({to_, as_of_});
    if (flag_ >= 0)
        values.push_back({flag_, no_});
    return values;
}

const char *Versions::closing_sql() const
{
    const char *end = psprintf("%s = $1", target_->quoted_name(to_));
    return flag_ >= 0 ? psprintf("%s, %s = $4", end, target_->quoted_name(flag_)) : end;
}

// By key, so that the statement follows a row that someone else is updating.
uint64 Versions::close_all(const KeyList &keys)
{
    // Once all are closed, the table no longer shows it.
    look_up_open_end();
    uint64 closed = 0;
    for (const char *join : keys.conditions())
        closed += run(psprintf("UPDATE %s t SET %s FROM restock_rows r WHERE %s AND %s AND "
                               "(t.%s OPERATOR(pg_catalog.<=) $1) IS NOT FALSE",
                               qualified_name(target_->relid()), closing_sql(), join,
                               is_current_sql(), target_->quoted_name(from_)),
                      {.rows = keys.rows(), .row_type = keys.row_type()})
                      .processed;
    return closed;
}

void Versions::refuse_before_start(const MemberBatch &members, int row) const
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("as_of is earlier than the current version of key %s",
                   target_->describe_key(KeyValues(members.key(), row))),
            errdetail("That version starts at %s, and as_of is %s.",
                      validity_text(members.column(from_).values[row]), validity_text(as_of_)),
            errhint("Merge feeds in the order of their dates."));
}

void Versions::refuse_before_end(const KeyValues &key) const
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("as_of is earlier than the end of the last version of key %s",
                   target_->describe_key(key)),
            errdetail("A version that starts at %s would overlap it.", validity_text(as_of_)),
            errhint("Merge feeds in the order of their dates. If that version is the current one, "
                    "name its current_flag, or make its end the default of column \"%s\".",
                    column_name(target_->columns(), to_)));
}

} // namespace restock::dimension
