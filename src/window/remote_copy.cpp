#include "window/remote_copy.h"

#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "pg/types.h"
#include "window/new_partition.h"
#include "window/ownership.h"
#include "window/rows.h"

extern "C" {
#include "access/xlog.h"
#include "commands/defrem.h"
}

namespace restock {
namespace {

constexpr int statement_bytes = 1 << 20;

// dblink's library connects by a server and its user mapping, with the checks that plain SQL gets,
// and outside our transaction. Its extension need not be created.
PGFunction dblink(const char *function)
{
    return reinterpret_cast<PGFunction>(
        load_external_function("$libdir/dblink", function, true, nullptr));
}

Datum connection()
{
    return CStringGetTextDatum("pg_restock archive");
}

// Returns the last command's tag.
char *run_remotely(const char *sql)
{
    return TextDatumGetCString(DirectFunctionCall3(dblink("dblink_exec"), connection(),
                                                   CStringGetTextDatum(sql), BoolGetDatum(true)));
}

// In a remote transaction.
uint64 count_remotely(const char *from)
{
    const char *tag = run_remotely(
        psprintf("CLOSE ALL; DECLARE c NO SCROLL CURSOR FOR SELECT FROM %s; MOVE ALL c", from));
    return strtou64(tag + strlen("MOVE "), nullptr, 10);
}

// The other server may lack the database's own types. Their text loses nothing.
char *remote_column(const FormData_pg_attribute &column)
{
    int32 typmod = column.atttypmod;
    const Oid type = getBaseTypeAndTypmod(column.atttypid, &typmod);
    return type < FirstNormalObjectId
               ? column_definition(NameStr(column.attname), type, typmod, InvalidOid)
               : column_definition(NameStr(column.attname), TEXTOID, -1, InvalidOid);
}

template <typename Define>
char *define_columns(TupleDesc columns, Define &&define)
{
    StringInfo list = makeStringInfo();
    for (int i = 0; i < columns->natts; i++)
        if (const FormData_pg_attribute &column = *TupleDescAttr(columns, i); !column.attisdropped)
            appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", define(column));
    return list->data;
}

} // namespace

RemoteCopy::RemoteCopy(Oid partition, const char *server)
    : partition_(partition), server_(server),
      schema_(get_namespace_name(get_rel_namespace(partition))), name_(get_rel_name(partition)),
      remote_name_(name_)
{
    require_no_row_security(partition);
    Relation table = table_open(partition, NoLock);
    columns_ = CreateTupleDescCopy(RelationGetDescr(table));
    table_close(table, NoLock);

    DirectFunctionCall2(dblink("dblink_connect"), connection(), CStringGetTextDatum(server));
    PG_TRY();
    {
        with_pinned_settings([&] { copy(); });
    }
    PG_FINALLY();
    {
        DirectFunctionCall1(dblink("dblink_disconnect"), connection());
    }
    PG_END_TRY();
}

// Only a table that bears this very partition's mark is ever replaced.
void RemoteCopy::choose_remote_name(const char *mark)
{
    const auto is_taken = [&] {
        return count_remotely(
                   psprintf("to_regclass(%s) t WHERE t IS NOT NULL AND "
                            "obj_description(t, 'pg_class') IS DISTINCT FROM %s",
                            quote_literal_cstr(quote_qualified_identifier(schema_, remote_name_)),
                            mark)) > 0;
    };
    for (int n = 2; is_taken(); n++)
        remote_name_ = makeObjectName(name_, nullptr, psprintf("%d", n));
}

void RemoteCopy::copy()
{
    run_remotely(psprintf("SET search_path = pg_catalog; SET datestyle = ISO; SET intervalstyle = "
                          "postgres; SET array_nulls = on; SET xmloption = content; SET "
                          "synchronous_commit = on; SET lock_timeout = %d",
                          std::max(lock_wait_setting, 1)));
    run_remotely("BEGIN");
    const char *mark =
        quote_literal_cstr(psprintf("pg_restock archive of " UINT64_FORMAT "/%u/%u",
                                    GetSystemIdentifier(), MyDatabaseId, partition_));
    choose_remote_name(mark);
    if (count_remotely(psprintf("pg_namespace WHERE nspname = %s", quote_literal_cstr(schema_))) ==
        0)
        run_remotely(psprintf("CREATE SCHEMA %s", quote_identifier(schema_)));
    const char *table = quote_qualified_identifier(schema_, remote_name_);
    run_remotely(psprintf("SET client_min_messages = warning; DROP TABLE IF EXISTS %s; "
                          "CREATE TABLE %s (%s); COMMENT ON TABLE %s IS %s",
                          table, table, define_columns(columns_, remote_column), table, mark));
    const uint64 sent = send_rows(table);
    run_remotely("COMMIT; BEGIN");
    if (const uint64 found = count_remotely(table); found != sent)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("the copy of \"%s\" on server \"%s\" has " UINT64_FORMAT
                       " rows instead of " UINT64_FORMAT,
                       name_, server_, found, sent));
    run_remotely("COMMIT");
}

uint64 RemoteCopy::send_rows(const char *table)
{
    uint64 sent = 0;
    StringInfo rows = makeStringInfo();
    const auto flush = [&] {
        if (rows->len > 0)
            run_remotely(psprintf("INSERT INTO %s VALUES %s", table, rows->data));
        resetStringInfo(rows);
    };
    for (const Oid leaf : PendingChanges().leaves_of(partition_)) {
        if (get_rel_relkind(leaf) != RELKIND_RELATION)
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot archive foreign table \"%s\" to a server", get_rel_name(leaf)));
        Vector<AttrNumber> order;
        for (int i = 0; i < columns_->natts; i++)
            if (!TupleDescAttr(columns_, i)->attisdropped)
                order.push_back(get_attnum(leaf, column_name(columns_, i)));
        scan_latest_rows(leaf, [&](TupleTableSlot *row) {
            const char *separator = rows->len > 0 ? ",(" : "(";
            for (const AttrNumber column : order) {
                bool is_null = false;
                const Datum value = slot_getattr(row, column, &is_null);
                const Oid type = TupleDescAttr(row->tts_tupleDescriptor, column - 1)->atttypid;
                appendStringInfoString(rows, std::exchange(separator, ","));
                appendStringInfoString(rows, is_null ? "NULL"
                                                     : quote_literal_cstr(value_text(value, type)));
            }
            appendStringInfoChar(rows, ')');
            sent++;
            if (rows->len >= statement_bytes)
                flush();
        });
    }
    flush();
    return sent;
}

Oid RemoteCopy::create_foreign_table() const
{
    const Oid schema = get_rel_namespace(partition_);
    const char *name = ChooseRelationName(name_, nullptr, "archive", schema, false);
    const char *columns = define_columns(columns_, [](const FormData_pg_attribute &column) {
        return column_definition(NameStr(column.attname), column.atttypid, column.atttypmod,
                                 column.attcollation);
    });
    run_sql(
        psprintf("CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (schema_name %s, table_name %s)",
                 quote_qualified_identifier(schema_, name), columns, quote_identifier(server_),
                 quote_literal_cstr(schema_), quote_literal_cstr(remote_name_)));
    const Oid table = get_relname_relid(name, schema);
    copy_rights_to_foreign_table(partition_, table);
    return table;
}

void RemoteCopy::take_name(Oid foreign_table) const
{
    run_sql(psprintf("ALTER FOREIGN TABLE %s RENAME TO %s", qualified_name(foreign_table),
                     quote_identifier(name_)));
}

} // namespace restock
