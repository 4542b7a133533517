#include "publish/insert_path.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"

namespace restock {
namespace {

constexpr int64 rows_per_part = 256;

// The violations' own strings follow each one.
Datum pack_violations(const Vector<Violation> &violations)
{
    StringInfoData bytes;
    initStringInfo(&bytes);
    appendStringInfoSpaces(&bytes, VARHDRSZ);
    for (const Violation &violation : violations) {
        appendBinaryStringInfo(&bytes, reinterpret_cast<const char *>(&violation),
                               sizeof violation);
        for (const char *text : {violation.constraint, violation.reason})
            appendBinaryStringInfo(&bytes, text, static_cast<int>(strlen(text)) + 1);
    }
    SET_VARSIZE(bytes.data, bytes.len);
    return PointerGetDatum(bytes.data);
}

Vector<Violation> unpack_violations(Datum packed)
{
    Vector<Violation> violations;
    const char *next = VARDATA_ANY(packed);
    for (const char *end = next + VARSIZE_ANY_EXHDR(packed); next < end;) {
        Violation &violation = violations.push_back({});
        memcpy(&violation, next, sizeof violation);
        violation.constraint = next + sizeof violation;
        violation.reason = violation.constraint + strlen(violation.constraint) + 1;
        next = violation.reason + strlen(violation.reason) + 1;
    }
    return violations;
}

Violation violation_from(const ErrorData &error)
{
    const char *constraint = "trigger";
    if (error.sqlerrcode == ERRCODE_NOT_NULL_VIOLATION && error.column_name != nullptr)
        constraint = psprintf("%s_not_null", error.column_name);
    else if (error.constraint_name != nullptr)
        constraint = error.constraint_name;
    else if (error.sqlerrcode == ERRCODE_CHECK_VIOLATION && error.table_name != nullptr)
        constraint = "partition_bound";
    return {Violation::Kind::check, error.sqlerrcode, constraint, error_text(error)};
}

const char *insert_statement(Relation target)
{
    TupleDesc columns = RelationGetDescr(target);
    StringInfoData names;
    StringInfoData values;
    initStringInfo(&names);
    initStringInfo(&values);
    for (int i = 0; i < columns->natts; i++) {
        if (TupleDescAttr(columns, i)->attisdropped ||
            TupleDescAttr(columns, i)->attgenerated != '\0')
            continue;
        const char *comma = names.len > 0 ? ", " : "";
        appendStringInfo(&names, "%s%s", comma, quote_identifier(column_name(columns, i)));
        appendStringInfo(&values, "%sc%d", comma, i);
    }
    return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM restock_rows",
                    qualified_name(RelationGetRelid(target)), names.data, values.data);
}

} // namespace

InsertPath::InsertPath(Relation target, PublishMode mode, RejectLog &log)
    : target_(RelationGetRelid(target)),
      target_type_(CreateTupleDescCopy(RelationGetDescr(target))), mode_(mode), log_(&log),
      row_type_(CreateTemplateTupleDesc(target_type_->natts + extras)),
      sql_(insert_statement(target)), slot_(nullptr),
      expected_to_pass_(tuplestore_begin_heap(false, false, work_mem)),
      doubtful_(tuplestore_begin_heap(false, false, work_mem))
{
    AttrNumber count = 0;
    const auto add_column = [&](Oid type, int32 typmod) {
        const char *name = psprintf("c%d", count);
        TupleDescInitEntry(row_type_, ++count, name, type, typmod, 0);
    };
    // With base types, the INSERT checks the domains.
    for (int i = 0; i < target_type_->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(target_type_, i);
        int32 typmod = column.attisdropped ? -1 : column.atttypmod;
        const Oid type =
            column.attisdropped ? INT4OID : getBaseTypeAndTypmod(column.atttypid, &typmod);
        add_column(type, typmod);
    }
    for (const Oid type : {INT4OID, INT8OID, TEXTOID, INT8OID, TEXTOID, BYTEAOID})
        add_column(type, -1);
    slot_ = MakeSingleTupleTableSlot(row_type_, &TTSOpsMinimalTuple);
}

int InsertPath::add_leaf(Oid relid, LockBudget &locks)
{
    // Other writers are stopped only by a caller that could do so with LOCK TABLE.
    if (mode_ != PublishMode::append) {
        locks.take_turn(relid);
        if (has_privilege(target_, ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE))
            locks.lock(relid, ShareRowExclusiveLock);
    }
    locks.lock(relid, RowExclusiveLock);

    // Through the target, whose rights and policies count. The bound is there for pruning.
    Leaf &leaf = leaves_.push_back({relid, nullptr, false, false});
    with_pinned_settings([&] {
        const bool whole = relid == target_;
        const std::optional<Datum> bound =
            whole ? std::nullopt
                  : run_sql("SELECT pg_get_partition_constraintdef($1)", {{OIDOID, relid}})
                        .value(0, 0);
        leaf.its_rows =
            psprintf("FROM %s%s WHERE tableoid = $1 AND %s", whole ? "ONLY " : "",
                     qualified_name(target_), bound ? TextDatumGetCString(*bound) : "true");
    });
    if (mode_ == PublishMode::new_only)
        leaf.occupied = run_on_leaf("SELECT", leaf, "LIMIT 1") > 0;
    return static_cast<int>(leaves_.size()) - 1;
}

uint64 InsertPath::run_on_leaf(const char *command, const Leaf &leaf, const char *ending) const
{
    uint64 rows = 0;
    Snapshot latest = register_latest_snapshot();
    with_catalog_first([&] {
        rows = run_sql(psprintf("%s %s %s", command, leaf.its_rows, ending), {{OIDOID, leaf.relid}},
                       {.snapshot = latest})
                   .processed;
    });
    UnregisterSnapshot(latest);
    return rows;
}

bool InsertPath::is_worth_trying(const Reject &row)
{
    return std::none_of(
        row.violations.begin(), row.violations.end(), [](const Violation &violation) {
            return violation.kind == Violation::Kind::conversion ||
                   violation.kind == Violation::Kind::duplicate || violation.deferrable;
        });
}

void InsertPath::add(int leaf, const Reject &row)
{
    const int count = target_type_->natts;
    Datum *values = allocate<Datum>(row_type_->natts);
    bool *nulls = allocate<bool>(row_type_->natts);
    std::copy_n(row.values, count, values);
    std::copy_n(row.nulls, count, nulls);
    const auto set = [&](Extra column, std::optional<Datum> value) {
        values[count + column] = value.value_or(0);
        nulls[count + column] = !value;
    };
    const auto text_of = [](const char *string) {
        return string != nullptr ? std::optional(CStringGetTextDatum(string)) : std::nullopt;
    };
    set(leaf_number, Int32GetDatum(leaf));
    set(id, row.id);
    set(source, text_of(row.source));
    set(line, row.line);
    set(record, text_of(row.record));
    set(violations, pack_violations(row.violations));
    tuplestore_putvalues(row.violations.empty() ? expected_to_pass_ : doubtful_, row_type_, values,
                         nulls);
}

// A statement that reads the store leaves a read pointer of its own selected.
void InsertPath::rewind(Tuplestorestate *rows)
{
    tuplestore_select_read_pointer(rows, 0);
    tuplestore_rescan(rows);
}

bool InsertPath::next(Tuplestorestate *rows)
{
    CHECK_FOR_INTERRUPTS();
    bool found = false;
    in_context(slot_->tts_mcxt, [&] { found = tuplestore_gettupleslot(rows, true, true, slot_); });
    return found;
}

Datum InsertPath::extra(Extra column, bool *is_null) const
{
    bool ignored = false;
    return slot_getattr(slot_, target_type_->natts + column + 1, is_null ? is_null : &ignored);
}

void InsertPath::make_room(const Leaf &leaf) const
{
    if (mode_ != PublishMode::replace)
        return;
    Relation table = table_open(leaf.relid, NoLock);
    const Vector<Trigger> keys = referencing_triggers(table);
    table_close(table, NoLock);
    for (const Trigger &key : keys)
        if ((key.tgfoid == F_RI_FKEY_CASCADE_DEL || key.tgfoid == F_RI_FKEY_SETNULL_DEL ||
             key.tgfoid == F_RI_FKEY_SETDEFAULT_DEL) &&
            run_on_leaf("SELECT", leaf, "LIMIT 1") > 0)
            ereport(
                ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot replace the rows of \"%s\" by DELETE and INSERT",
                       get_rel_name(leaf.relid)),
                errdetail(
                    "Foreign key \"%s\" would change rows of \"%s\", even for keys that return.",
                    get_constraint_name(key.tgconstraint), get_rel_name(key.tgconstrrelid)));
    run_on_leaf("DELETE", leaf);
}

// A leaf loses its old rows together with the first insert into it that succeeds. Returns an error
// that is some row's fault, and raises any other.
ErrorData *InsertPath::try_insert(Tuplestorestate *rows)
{
    Vector<int> first_for;
    for (rewind(rows); next(rows);)
        if (const int leaf = DatumGetInt32(extra(leaf_number));
            !leaves_[leaf].got_rows && !first_for.contains(leaf))
            first_for.push_back(leaf);

    bool inserting = false;
    uint64 inserted = 0;
    ErrorData *error = try_in_subtransaction([&] {
        for (const int leaf : first_for)
            make_room(leaves_[leaf]);
        inserting = true;
        inserted = run_sql(sql_, {}, {.rows = rows, .row_type = row_type_}).processed;
    });
    if (error != nullptr && (!inserting || !is_row_error(error) || !log_->has_table()))
        ReThrowError(error);
    if (error != nullptr)
        return error;

    for (const int leaf : first_for) {
        if (leaves_[leaf].occupied)
            refuse_occupied(leaves_[leaf].relid);
        leaves_[leaf].got_rows = true;
    }
    const auto offered = static_cast<uint64>(tuplestore_tuple_count(rows));
    skipped_ += offered - std::min(offered, inserted);
    return nullptr;
}

// For the row in the slot.
void InsertPath::reject(const ErrorData &error)
{
    slot_getallattrs(slot_);
    const auto text_of = [&](Extra column) {
        bool is_null = false;
        const Datum value = extra(column, &is_null);
        return is_null ? nullptr : TextDatumGetCString(value);
    };
    bool no_line = false;
    const int64 line_number = DatumGetInt64(extra(line, &no_line));
    Reject row{extra(id),         slot_->tts_values,
               slot_->tts_isnull, {},
               text_of(source),   no_line ? std::nullopt : std::optional(line_number),
               text_of(record)};

    // The server stops at its first finding. Whatever it checks before that, a trigger has
    // repaired.
    const Violation found = violation_from(error);
    const Vector<Violation> forecast = unpack_violations(extra(violations));
    const Violation *same =
        std::find_if(forecast.begin(), forecast.end(), [&](const Violation &one) {
            return strcmp(one.constraint, found.constraint) == 0;
        });
    // It names a leaf's index as the leaf does, and an expression that raises not at all.
    if (same == forecast.end())
        same = std::find_if(forecast.begin(), forecast.end(), [&](const Violation &one) {
            return one.sqlstate == found.sqlstate && one.sqlstate != ERRCODE_CHECK_VIOLATION &&
                   one.sqlstate != ERRCODE_FOREIGN_KEY_VIOLATION && error.column_name == nullptr;
        });
    if (same == forecast.end())
        row.violations.push_back(found);
    else
        for (const Violation &violation : forecast)
            if (violation.kind >= same->kind)
                row.violations.push_back(violation);
    log_->add(row);
}

void InsertPath::insert_in_parts(Tuplestorestate *rows, int64 part_size)
{
    Tuplestorestate *part = nullptr;
    MemoryContext scratch = new_context("restock insert");
    rewind(rows);
    for (int64 left = tuplestore_tuple_count(rows); left > 0; left -= part_size) {
        in_context(scratch, [&] {
            part = tuplestore_begin_heap(false, false, work_mem);
            for (int64 i = 0; i < part_size && next(rows); i++)
                tuplestore_puttupleslot(part, slot_);
            const ErrorData *error = try_insert(part);
            if (error != nullptr && part_size > 1) {
                insert_in_parts(part, 1);
            } else if (error != nullptr) {
                rewind(part);
                next(part);
                reject(*error);
            }
            tuplestore_end(part);
        });
        MemoryContextReset(scratch);
    }
    MemoryContextDelete(scratch);
}

void InsertPath::run()
{
    if (tuplestore_tuple_count(expected_to_pass_) > 0 && try_insert(expected_to_pass_) != nullptr)
        insert_in_parts(expected_to_pass_, rows_per_part);
    insert_in_parts(doubtful_, 1);
    tuplestore_end(expected_to_pass_);
    tuplestore_end(doubtful_);
}

} // namespace restock
