#include "pg/catalog.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "commands/trigger.h"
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

bool relation_exists(Oid relid)
{
    return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid));
}

Oid owner_of(Oid relid)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    if (!HeapTupleIsValid(row))
        return InvalidOid;
    const Oid owner = form_of<Form_pg_class>(row)->relowner;
    ReleaseSysCache(row);
    return owner;
}

Oid own_schema()
{
    return get_namespace_oid("restock", true);
}

Oid own_relation(const char *name)
{
    return get_relname_relid(name, own_schema());
}

Oid own_function(const char *name, std::initializer_list<Oid> argument_types)
{
    oidvector *types =
        buildoidvector(std::data(argument_types), static_cast<int>(argument_types.size()));
    const Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                                         PointerGetDatum(types), ObjectIdGetDatum(own_schema()));
    pfree(types);
    return function;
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

// A swap clears the relcache's own marks, so we compare with the last committed row of pg_class.
bool has_new_file(Relation table)
{
    const Oid relid = RelationGetRelid(table);
    if (!TransactionIdIsCurrentTransactionId(
            HeapTupleHeaderGetXmin(copy_catalog_row(RELOID, relid)->t_data)))
        return false;
    Oid committed_file = InvalidOid;
    scan_catalog(
        RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relid,
        [&](HeapTuple row, TupleDesc) {
            if (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)) &&
                TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(row->t_data)))
                committed_file = form_of<Form_pg_class>(row)->relfilenode;
        },
        SnapshotAny);
    return committed_file != table->rd_rel->relfilenode;
}

uint64 stored_bytes(Relation table)
{
    uint64 pages = RelationGetNumberOfBlocks(table);
    if (pages > 0 && OidIsValid(table->rd_rel->reltoastrelid)) {
        Relation toast = table_open(table->rd_rel->reltoastrelid, AccessShareLock);
        pages += RelationGetNumberOfBlocks(toast);
        table_close(toast, AccessShareLock);
    }
    return pages * BLCKSZ;
}

bool is_published(Relation table)
{
    PublicationDesc published;
    RelationBuildPublicationDesc(table, &published);
    const PublicationActions &actions = published.pubactions;
    return actions.pubinsert || actions.pubupdate || actions.pubdelete || actions.pubtruncate;
}

bool is_logically_replicated(Relation table)
{
    return RelationIsLogicallyLogged(table) && is_published(table);
}

Oid identity_sequence(Relation table, const char *column)
{
    for (const Oid member : each_oid(self_and_ancestors(RelationGetRelid(table)))) {
        HeapTuple row = SearchSysCacheCopyAttName(member, column);
        if (row != nullptr && form_of<Form_pg_attribute>(row)->attidentity != '\0')
            return compat::identity_sequence(member, form_of<Form_pg_attribute>(row)->attnum);
    }
    return InvalidOid;
}

List *self_and_ancestors(Oid relid)
{
    return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

Vector<Oid> self_and_descendants(Oid relid)
{
    Vector<Oid> members;
    for (const Oid member : each_oid(find_all_inheritors(relid, NoLock, nullptr)))
        members.push_back(member);
    return members;
}

Vector<Oid> default_tables_of(Oid table)
{
    const Oid root = get_default_partition_oid(table);
    return OidIsValid(root) ? self_and_descendants(root) : Vector<Oid>();
}

bool is_within(Oid relid, Oid ancestor)
{
    return relid == ancestor || list_member_oid(self_and_ancestors(relid), ancestor);
}

std::span<const Trigger> triggers_of(Relation table)
{
    // The relcache's own may be rebuilt at any catalog access.
    const TriggerDesc *copy = CopyTriggerDesc(table->trigdesc);
    if (copy == nullptr)
        return {};
    return {copy->triggers, static_cast<size_t>(copy->numtriggers)};
}

Vector<Trigger> referencing_triggers(Relation table)
{
    Vector<Trigger> found;
    for (const Trigger &trigger : triggers_of(table))
        if (RI_FKey_trigger_type(trigger.tgfoid) == RI_TRIGGER_PK)
            found.push_back(trigger);
    return found;
}

bool is_referenced_from(Relation table, Oid tree)
{
    const Vector<Trigger> triggers = referencing_triggers(table);
    return std::ranges::any_of(
        triggers, [&](const Trigger &trigger) { return is_within(trigger.tgconstrrelid, tree); });
}

bool has_user_trigger(Relation table, int type_bits)
{
    const std::span<const Trigger> triggers = triggers_of(table);
    return std::ranges::any_of(triggers, [&](const Trigger &trigger) {
        // A partition's copy of a user's trigger may be marked internal, so go by the function.
        return trigger.tgenabled != TRIGGER_DISABLED && (trigger.tgtype & type_bits) == type_bits &&
               RI_FKey_trigger_type(trigger.tgfoid) == RI_TRIGGER_NONE &&
               trigger.tgfoid != F_UNIQUE_KEY_RECHECK &&
               get_func_namespace(trigger.tgfoid) != own_schema();
    });
}

} // namespace restock
