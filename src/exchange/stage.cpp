// restock.create_stage()
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/locks.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "storage/statistics.h"

extern "C" {
#include "catalog/heap.h"
#include "commands/tablespace.h"
#include "rewrite/rewriteHandler.h"
#include "utils/ruleutils.h"
}

namespace restock {
namespace {

void append_default(StringInfo sql, Relation target, int column)
{
    const FormData_pg_attribute &attribute = *TupleDescAttr(RelationGetDescr(target), column);
    if (const Oid sequence = identity_sequence(target, NameStr(attribute.attname))) {
        appendStringInfo(sql, " DEFAULT nextval(%s)", quote_literal_cstr(qualified_name(sequence)));
        return;
    }
    Node *expression = build_column_default(target, column + 1);
    if (expression == nullptr)
        return;
    List *context = deparse_context_for(RelationGetRelationName(target), RelationGetRelid(target));
    const char *text = deparse_expression(expression, context, false, false);
    if (attribute.attgenerated == '\0')
        appendStringInfo(sql, " DEFAULT (%s)", text);
    else
        appendStringInfo(sql, " GENERATED ALWAYS AS (%s) %s", text,
                         compat::is_virtual(attribute) ? "VIRTUAL" : "STORED");
}

// A domain is a constraint too, so the stage has its base type.
void append_column(StringInfo sql, Relation target, int column)
{
    const FormData_pg_attribute &attribute = *TupleDescAttr(RelationGetDescr(target), column);
    if (attribute.attisdropped) {
        appendStringInfo(sql, "%s integer", quote_identifier(NameStr(attribute.attname)));
        return;
    }
    int32 typmod = attribute.atttypmod;
    const Oid type = getBaseTypeAndTypmod(attribute.atttypid, &typmod);
    appendStringInfoString(
        sql, column_definition(NameStr(attribute.attname), type, typmod, attribute.attcollation));
    append_default(sql, target, column);
}

void append_storage(StringInfo sql, Relation target)
{
    appendStringInfoString(sql, " USING heap");
    if (!is_partitioned(target) && target->rd_options != nullptr && is_heap(target) &&
        RelationGetFillFactor(target, HEAP_DEFAULT_FILLFACTOR) != HEAP_DEFAULT_FILLFACTOR)
        appendStringInfo(sql, " WITH (fillfactor = %d)",
                         RelationGetFillFactor(target, HEAP_DEFAULT_FILLFACTOR));
    // Files in the partition's tablespace can be exchanged without a copy.
    const Oid tablespace = target->rd_rel->reltablespace;
    if (OidIsValid(tablespace) || !is_partitioned(target))
        appendStringInfo(sql, " TABLESPACE %s",
                         quote_identifier(get_tablespace_name(
                             OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace)));
}

// No SQL gives a dropped column a width, and the rest would take a statement for each column.
void match_column_storage(Oid stage, const FormData_pg_attribute &made,
                          const FormData_pg_attribute &model)
{
    if (!model.attisdropped && made.attcompression == model.attcompression &&
        made.attstorage == model.attstorage)
        return;
    if (model.attisdropped) {
        RemoveAttributeById(stage, made.attnum);
        CommandCounterIncrement();
    }
    HeapTuple row = copy_catalog_row(ATTNUM, ObjectIdGetDatum(stage), Int16GetDatum(made.attnum));
    FormData_pg_attribute &column = *form_of<Form_pg_attribute>(row);
    column.attlen = model.attlen;
    column.attbyval = model.attbyval;
    column.attalign = model.attalign;
    column.attstorage = model.attstorage;
    column.attcompression = model.attcompression;
    update_catalog_row(AttributeRelationId, row);
    CommandCounterIncrement();
}

} // namespace

RESTOCK_FUNCTION(create_stage)
{
    const Oid target_id = relation_arg(fcinfo, 0);
    const char *given_name = text_arg(fcinfo, 1);
    require_writable("restock.create_stage()");
    if (!may_insert(target_id))
        require_privilege(target_id, ACL_SELECT);
    Relation target = LockBudget::from_setting().open_with_ancestors(target_id, AccessShareLock);
    require_table(target);
    const RangeVar *name = new_table_name(given_name);

    // A new partition has no dropped columns.
    TupleDesc attributes = RelationGetDescr(target);
    Vector<int> columns;
    for (int i = 0; i < attributes->natts; i++)
        if (!TupleDescAttr(attributes, i)->attisdropped || !is_partitioned(target))
            columns.push_back(i);

    with_pinned_settings([&] {
        StringInfoData sql;
        initStringInfo(&sql);
        appendStringInfo(&sql, "CREATE TABLE %s (", qualified_name(name));
        for (const int column : columns) {
            appendStringInfoString(&sql, column != columns[0] ? ", " : "");
            append_column(&sql, target, column);
        }
        appendStringInfoChar(&sql, ')');
        append_storage(&sql, target);
        run_sql(sql.data);
    });

    const Oid stage = RangeVarGetRelid(name, NoLock, false);
    Relation table = table_open(stage, NoLock);
    TupleDesc made = CreateTupleDescCopy(RelationGetDescr(table));
    table_close(table, NoLock);
    for (int i = 0; i < made->natts; i++) {
        const FormData_pg_attribute &model = *TupleDescAttr(attributes, columns[i]);
        match_column_storage(stage, *TupleDescAttr(made, i), model);
        copy_statistics_settings(target_id, model.attnum, stage, TupleDescAttr(made, i)->attnum);
    }
    CommandCounterIncrement();
    // Kept until commit, the lock would hold up another session's exchange for no gain.
    table_close(target, AccessShareLock);
    PG_RETURN_OID(stage);
}

} // namespace restock
