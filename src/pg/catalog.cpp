#include "pg/catalog.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_publication.h"
}

namespace restock {

HeapTuple copy_catalog_row(int cache, Datum key1, Datum key2)
{
    HeapTuple row = SearchSysCacheCopy(cache, key1, key2, 0, 0);
    if (!HeapTupleIsValid(row))
        elog(ERROR, "lookup of %u failed in cache %d", DatumGetObjectId(key1), cache);
    return row;
}

void update_catalog_row(Oid catalog, HeapTuple row)
{
    Relation rel = table_open(catalog, RowExclusiveLock);
    CatalogTupleUpdate(rel, &row->t_self, row);
    table_close(rel, RowExclusiveLock);
}

HeapTuple change_catalog_row(Oid catalog, HeapTuple row,
                             std::initializer_list<ColumnChange> changes)
{
    Vector<int> columns;
    Vector<Datum> values;
    Vector<bool> nulls;
    for (const ColumnChange &change : changes) {
        columns.push_back(change.column);
        values.push_back(change.value.value_or(0));
        nulls.push_back(!change.value.has_value());
    }
    Relation rel = table_open(catalog, AccessShareLock);
    HeapTuple changed =
        heap_modify_tuple_by_cols(row, RelationGetDescr(rel), static_cast<int>(columns.size()),
                                  columns.data(), values.data(), nulls.data());
    table_close(rel, AccessShareLock);
    return changed;
}

void require_table(Relation table)
{
    if ((table->rd_rel->relkind != RELKIND_RELATION && !is_partitioned(table)) ||
        IsSystemRelation(table))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a plain or partitioned user table",
                       RelationGetRelationName(table)));
}

bool is_heap(Relation table)
{
    return table->rd_tableam == GetHeapamTableAmRoutine();
}

bool is_logically_replicated(Relation table)
{
    if (!RelationIsLogicallyLogged(table))
        return false;
    PublicationDesc published;
    RelationBuildPublicationDesc(table, &published);
    const PublicationActions &actions = published.pubactions;
    return actions.pubinsert || actions.pubupdate || actions.pubdelete || actions.pubtruncate;
}

Oid identity_sequence(Relation table, const char *column)
{
    const Oid relid = RelationGetRelid(table);
    List *ancestors = table->rd_rel->relispartition ? get_partition_ancestors(relid) : NIL;
    for (const Oid member : each_oid(lcons_oid(relid, ancestors))) {
        HeapTuple row = SearchSysCacheCopyAttName(member, column);
        if (row != nullptr && form_of<Form_pg_attribute>(row)->attidentity != '\0')
            return getIdentitySequence(member, form_of<Form_pg_attribute>(row)->attnum, false);
    }
    return InvalidOid;
}

} // namespace restock
