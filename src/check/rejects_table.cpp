#include "check/rejects_table.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "storage/appender.h"
#include "storage/layout.h"

extern "C" {
#include "commands/sequence.h"
}

namespace restock {
namespace {

struct OwnColumn {
    const char *name;
    Oid type;
};
constexpr std::array<OwnColumn, reject_column_count> own_columns{{
    {"reject_batch", INT8OID},
    {"rejected_at", TIMESTAMPTZOID},
    {"reject_constraints", TEXTARRAYOID},
    {"reject_reasons", TEXTARRAYOID},
    {"reject_source", TEXTOID},
    {"reject_line", INT8OID},
    {"reject_record", TEXTOID},
}};

char *definition_of(TupleDesc columns, int index)
{
    const FormData_pg_attribute &column = *TupleDescAttr(columns, index);
    return column_definition(NameStr(column.attname), column.atttypid, -1, column.attcollation);
}

void create_table(const RangeVar *name, TupleDesc row_type)
{
    with_pinned_settings([&] {
        StringInfoData sql;
        initStringInfo(&sql);
        appendStringInfo(&sql, "CREATE TABLE %s (", qualified_name(name));
        for (int i = 0; i < row_type->natts; i++)
            appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "", definition_of(row_type, i));
        appendStringInfoChar(&sql, ')');
        run_sql(sql.data);
    });
}

// Returns the columns that the target has gained since the table was made.
Vector<int> check_table(Oid relid, TupleDesc row_type, LockBudget &locks)
{
    require_privilege(relid, ACL_INSERT);
    Relation table = locks.open(relid, RowExclusiveLock);
    require_table(table);
    TupleDesc columns = RelationGetDescr(table);
    if (!is_rejects_table(columns))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a rejects table", RelationGetRelationName(table)),
                errhint("Name a table that does not exist yet, and it will be created."));
    Vector<int> missing;
    for (int i = 0; i < row_type->natts; i++) {
        const int found = find_column(columns, column_name(row_type, i));
        if (found < 0) {
            missing.push_back(i);
            continue;
        }
        const FormData_pg_attribute &column = *TupleDescAttr(columns, found);
        const Oid wanted = TupleDescAttr(row_type, i)->atttypid;
        if (column.atttypid != wanted || column.atttypmod != -1)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column \"%s\" of rejects table \"%s\" has type %s, but needs %s",
                           NameStr(column.attname), RelationGetRelationName(table),
                           format_type_with_typemod(column.atttypid, column.atttypmod),
                           format_type_with_typemod(wanted, -1)));
    }
    table_close(table, NoLock);
    return missing;
}

// With nothing of the user's for an INSERT to fill in, check or fire.
bool is_as_created(Relation table, TupleDesc row_type)
{
    TupleDesc columns = RelationGetDescr(table);
    return !is_partitioned(table) && !table->rd_rel->relispartition &&
           same_layout(columns, row_type) && columns->constr == nullptr &&
           table->trigdesc == nullptr && table->rd_rules == nullptr &&
           !row_security_applies(RelationGetRelid(table));
}

} // namespace

const char *reject_column_name(RejectColumn column)
{
    return own_columns[static_cast<int>(column)].name;
}

bool is_reject_column(const char *name)
{
    return std::ranges::any_of(own_columns,
                               [&](const OwnColumn &own) { return strcmp(own.name, name) == 0; });
}

bool is_rejects_table(TupleDesc columns)
{
    return std::ranges::all_of(own_columns, [&](const OwnColumn &own) {
        const int found = find_column(columns, own.name);
        return found >= 0 && TupleDescAttr(columns, found)->atttypid == own.type;
    });
}

Oid loose_type(Oid type)
{
    type = getBaseType(type);
    const Oid element = get_element_type(type);
    if (!OidIsValid(element) || getBaseType(element) == element)
        return type;
    const Oid array = get_array_type(getBaseType(element));
    return OidIsValid(array) ? array : type;
}

Datum as_loose_value(Datum value, Oid type, Oid loose)
{
    if (type == loose || getBaseType(type) == loose)
        return value;
    // An array names its elements' type.
    ArrayType *array = DatumGetArrayTypePCopy(value);
    ARR_ELEMTYPE(array) = get_element_type(loose);
    return PointerGetDatum(array);
}

TupleDesc rejects_row_type(TupleDesc target)
{
    TupleDesc row_type = CreateTemplateTupleDesc(target->natts + reject_column_count);
    AttrNumber count = 0;
    for (int i = 0; i < target->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(target, i);
        if (column.attisdropped)
            continue;
        if (is_reject_column(NameStr(column.attname)))
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("column \"%s\" has a name that rejects tables reserve",
                           NameStr(column.attname)));
        TupleDescInitEntry(row_type, ++count, NameStr(column.attname), loose_type(column.atttypid),
                           -1, 0);
        TupleDescInitEntryCollation(row_type, count, column.attcollation);
    }
    for (const OwnColumn &own : own_columns)
        TupleDescInitEntry(row_type, ++count, own.name, own.type, -1, 0);
    return compat::first_columns(row_type, count);
}

Oid find_rejects_table(const char *name, TupleDesc row_type, LockBudget &locks)
{
    const Oid relid = RangeVarGetRelid(parse_table_name(name), NoLock, true);
    if (OidIsValid(relid))
        check_table(relid, row_type, locks);
    else
        new_table_name(name);
    return relid;
}

Oid prepare_rejects_table(const char *name, TupleDesc row_type, LockBudget &locks)
{
    Oid relid = RangeVarGetRelid(parse_table_name(name), NoLock, true);
    if (!OidIsValid(relid)) {
        // Another call may be about to commit a table of that name.
        const RangeVar *created = new_table_name(name);
        locks.take_turn(created);
        if (!OidIsValid(RangeVarGetRelid(created, NoLock, true)))
            create_table(created, row_type);
        relid = RangeVarGetRelid(created, NoLock, false);
    }
    for (const int column : check_table(relid, row_type, locks)) {
        require_owner(relid);
        locks.lock_exclusively({&relid, 1});
        with_pinned_settings([&] {
            run_sql(psprintf("ALTER TABLE %s ADD COLUMN %s", qualified_name(relid),
                             definition_of(row_type, column)));
        });
    }
    return relid;
}

void insert_rejects(Oid table, TupleDesc row_type, Tuplestorestate *rows)
{
    Relation relation = table_open(table, NoLock);
    const bool as_created = is_as_created(relation, row_type);
    if (as_created) {
        LeafAppender appender(relation, LeafAppender::ForeignKeys::unchecked);
        appender.add_all(rows);
        appender.finish();
    }
    table_close(relation, NoLock);
    if (as_created)
        return;

    const char *sql = psprintf("INSERT INTO %s (%s) TABLE restock_rows", qualified_name(table),
                               column_list(row_type));
    const uint64 inserted = run_sql(sql, {}, {.rows = rows, .row_type = row_type}).processed;
    if (inserted != static_cast<uint64>(tuplestore_tuple_count(rows)))
        ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
                errmsg("a trigger or rule on \"%s\" kept rejected rows from being recorded",
                       get_rel_name(table)));
}

int64 next_reject_batch()
{
    return nextval_internal(own_relation("reject_batch"), false);
}

} // namespace restock
