#include "window/new_partition.h"

#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "storage/index_build.h"
#include "window/ownership.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/heap.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/tablespace.h"
#include "parser/parse_utilcmd.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

std::optional<Datum> class_column(HeapTuple row, AttrNumber column)
{
    bool is_null = false;
    const Datum value = SysCacheGetAttr(RELOID, row, column, &is_null);
    return is_null ? std::nullopt : std::optional(value);
}

void append_options(StringInfo list, Oid relid, const char *prefix)
{
    if (!OidIsValid(relid))
        return;
    const Datum options =
        class_column(copy_catalog_row(RELOID, relid), Anum_pg_class_reloptions).value_or(0);
    for (DefElem *option : each<DefElem>(untransformRelOptions(options)))
        appendStringInfo(list, "%s%s%s = %s", list->len > 0 ? ", " : "", prefix,
                         quote_identifier(option->defname),
                         quote_literal_cstr(defGetString(option)));
}

// What follows the columns and the bound in CREATE TABLE.
char *clauses_like(Oid model)
{
    StringInfoData sql;
    initStringInfo(&sql);
    if (!OidIsValid(model))
        return sql.data;
    const auto *table = form_of<Form_pg_class>(copy_catalog_row(RELOID, model));
    if (table->relkind == RELKIND_PARTITIONED_TABLE)
        appendStringInfo(
            &sql, " PARTITION BY %s",
            TextDatumGetCString(DirectFunctionCall1(pg_get_partkeydef, ObjectIdGetDatum(model))));
    else
        appendStringInfo(&sql, " USING %s", quote_identifier(get_am_name(table->relam)));
    StringInfoData options;
    initStringInfo(&options);
    append_options(&options, model, "");
    append_options(&options, table->reltoastrelid, "toast.");
    if (options.len > 0)
        appendStringInfo(&sql, " WITH (%s)", options.data);
    // Unsaid, it would be the parent's or the session's. A partitioned table cannot say the
    // default.
    const Oid space =
        OidIsValid(table->reltablespace) ? table->reltablespace : MyDatabaseTableSpace;
    if (table->relkind != RELKIND_PARTITIONED_TABLE || space != MyDatabaseTableSpace)
        appendStringInfo(&sql, " TABLESPACE %s", quote_identifier(get_tablespace_name(space)));
    return sql.data;
}

const char *persistence_like(Oid table)
{
    const char persistence = get_rel_persistence(table);
    return persistence == RELPERSISTENCE_UNLOGGED ? "UNLOGGED " : "";
}

// Bounds on the parent's own key are the model's period, and would not fit the new one.
bool is_divided_by_key_of(Oid model, Oid parent)
{
    if (get_rel_relkind(model) != RELKIND_PARTITIONED_TABLE)
        return false;
    Relation outer = table_open(parent, NoLock);
    Relation inner = table_open(model, NoLock);
    PartitionKey key = RelationGetPartitionKey(inner);
    const AttrNumber column = RelationGetPartitionKey(outer)->partattrs[0];
    const bool same = key->strategy != PARTITION_STRATEGY_HASH && column != 0 &&
                      key->partattrs[0] == get_attnum(model, get_attname(parent, column, false));
    table_close(inner, NoLock);
    table_close(outer, NoLock);
    return same;
}

using Copy = NewPartition::Copy;

void create_subpartitions(Oid model, Oid table, Oid root, Vector<Copy> &copies)
{
    check_stack_depth();
    const Oid schema = get_rel_namespace(table);
    const auto create = [&](Oid like, const char *name, const char *bound) {
        run_sql(psprintf("CREATE %sTABLE %s PARTITION OF %s %s%s",
                         OidIsValid(like) ? persistence_like(like) : "",
                         quote_qualified_identifier(get_namespace_name_or_temp(schema), name),
                         qualified_name(table), bound, clauses_like(like)));
        return copies.push_back({like, get_relname_relid(name, schema)}).table;
    };
    if (is_divided_by_key_of(model, root)) {
        create(InvalidOid,
               ChooseRelationName(get_rel_name(table), nullptr, "default", schema, false),
               "DEFAULT");
        return;
    }
    for (const Oid child : each_oid(find_inheritance_children(model, NoLock))) {
        const Datum bound = DirectFunctionCall2(
            pg_get_expr,
            class_column(copy_catalog_row(RELOID, child), Anum_pg_class_relpartbound).value_or(0),
            ObjectIdGetDatum(child));
        const bool is_foreign = get_rel_relkind(child) == RELKIND_FOREIGN_TABLE;
        const Oid copy = create(is_foreign ? InvalidOid : child,
                                partition_name_like(get_rel_name(child), model, table),
                                TextDatumGetCString(bound));
        create_subpartitions(child, copy, root, copies);
    }
}

} // namespace

bool can_create_in_place(Oid parent, Oid model)
{
    return owner_of(parent) == GetUserId() && get_rel_relkind(model) == RELKIND_RELATION;
}

void create_in_place(Oid parent, const RangeVar *name, const char *bound, Oid model)
{
    run_sql(psprintf("CREATE %sTABLE %s PARTITION OF %s %s%s", persistence_like(model),
                     qualified_name(name), qualified_name(parent), bound, clauses_like(model)));
    copy_ownership(model, RangeVarGetRelid(name, NoLock, false), parent);
}

NewPartition::NewPartition(Oid parent, const RangeVar *name, Oid model, LockBudget &locks)
    : parent_(parent)
{
    const Vector<Oid> models = OidIsValid(model) ? self_and_descendants(model) : Vector<Oid>();
    for (const Oid member : models)
        locks.lock(member, AccessShareLock);
    const Oid parents_space = get_rel_tablespace(parent);
    const char *clauses =
        !OidIsValid(model) && OidIsValid(parents_space)
            ? psprintf(" TABLESPACE %s", quote_identifier(get_tablespace_name(parents_space)))
            : clauses_like(model);
    run_sql(
        psprintf("CREATE %sTABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING "
                 "GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s",
                 OidIsValid(model) ? persistence_like(model) : "", qualified_name(name),
                 qualified_name(parent), clauses));
    copies_.push_back({model, RangeVarGetRelid(name, NoLock, false)});
    if (OidIsValid(model))
        create_subpartitions(model, id(), parent, copies_);
    // The newest partition is the likeliest to be exchanged by someone whom we are to wait for.
    for (const Oid member : models)
        UnlockRelationOid(member, AccessShareLock);
    // Index builds run a table's expressions as its owner, who must not be a mightier caller.
    for (const Copy &copy : copies_)
        give_to(owner_of(parent), copy.table);
    create_indexes();
}

// ATTACH would make them under its locks, and before 17 wait for the disk once for each.
void NewPartition::create_indexes() const
{
    Relation parent = table_open(parent_, NoLock);
    Relation table = table_open(id(), NoLock);
    const AttrMap *columns =
        build_attrmap_by_name(RelationGetDescr(table), RelationGetDescr(parent));
    table_close(table, NoLock);
    for (const Oid relid : each_oid(RelationGetIndexList(parent))) {
        Relation index = index_open(relid, AccessShareLock);
        compat::define_index(id(), generateClonedIndexStmt(nullptr, index, columns, nullptr));
        index_close(index, AccessShareLock);
        CommandCounterIncrement();
    }
    table_close(parent, NoLock);

    for (const Copy &copy : copies_) {
        if (get_rel_relkind(copy.table) != RELKIND_RELATION)
            continue;
        Relation leaf = table_open(copy.table, NoLock);
        Vector<IndexJob> jobs;
        for (Relation index : open_indexes(leaf))
            jobs.push_back({index, index});
        build_indexes(leaf, jobs, is_heap(leaf) ? HeapState::settled : HeapState::in_use);
        for (const IndexJob &job : jobs)
            index_close(job.index, NoLock);
        table_close(leaf, NoLock);
    }
}

void NewPartition::attach(const char *bound) const
{
    const auto run = [&] {
        run_sql(psprintf("ALTER TABLE %s ATTACH PARTITION %s %s", qualified_name(parent_),
                         qualified_name(id()), bound));
    };
    // ATTACH evaluates the table's checks and index expressions.
    if (owner_of(parent_) == GetUserId())
        run();
    else
        run_as(owner_of(parent_), run);
    for (const Copy &copy : copies_)
        copy_ownership(copy.model, copy.table, parent_);
}

} // namespace restock
