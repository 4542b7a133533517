#include "window/new_partition.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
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

HeapTuple class_row(Oid relid)
{
    return copy_catalog_row(RELOID, ObjectIdGetDatum(relid));
}

void append_options(StringInfo list, Oid relid, const char *prefix)
{
    if (!OidIsValid(relid))
        return;
    const Datum options = class_column(class_row(relid), Anum_pg_class_reloptions).value_or(0);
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
    const auto *table = form_of<Form_pg_class>(class_row(model));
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

// Puts the model's privileges in place of those that the table or column was created with.
void copy_acl(Oid catalog, HeapTuple from, HeapTuple to, int cache, AttrNumber column,
              const ObjectAddress &object, Oid owner)
{
    std::array<std::optional<Datum>, 2> acls;
    std::array<Oid *, 2> roles{};
    std::array<int, 2> counts{};
    for (size_t i = 0; i < 2; i++) {
        bool is_null = false;
        const Datum acl = SysCacheGetAttr(cache, i == 0 ? to : from, column, &is_null);
        if (is_null)
            continue;
        acls[i] = PointerGetDatum(DatumGetAclPCopy(acl));
        counts[i] = aclmembers(DatumGetAclP(*acls[i]), &roles[i]);
    }
    if (!acls[0].has_value() && !acls[1].has_value())
        return;
    update_catalog_row(catalog, change_catalog_row(catalog, to, {{column, acls[1]}}));
    updateAclDependencies(object.classId, object.objectId, object.objectSubId, owner, counts[0],
                          roles[0], counts[1], roles[1]);
    CommandCounterIncrement();
}

void copy_grants(Oid model, Oid table, Oid owner)
{
    copy_acl(RelationRelationId, class_row(model), class_row(table), RELOID, Anum_pg_class_relacl,
             {RelationRelationId, table, 0}, owner);
    const AttrNumber columns = form_of<Form_pg_class>(class_row(table))->relnatts;
    for (AttrNumber column = 1; column <= columns; column++) {
        HeapTuple to = copy_catalog_row(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(column));
        if (HeapTuple from =
                SearchSysCacheCopyAttName(model, NameStr(form_of<Form_pg_attribute>(to)->attname)))
            copy_acl(AttributeRelationId, from, to, ATTNUM, Anum_pg_attribute_attacl,
                     {RelationRelationId, table, column}, owner);
    }
}

// The model's grants are safe only together with its row security.
void copy_row_security(Oid model, Oid table)
{
    const auto *like = form_of<Form_pg_class>(class_row(model));
    if (!like->relrowsecurity)
        return;
    run_sql(psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY%s", qualified_name(table),
                     like->relforcerowsecurity ? ", FORCE ROW LEVEL SECURITY" : ""));
    const SqlResult policies =
        run_sql("SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', policyname, $2, "
                "permissive, cmd, "
                "              (SELECT string_agg(quote_ident(r), ', ') FROM unnest(roles) r)) "
                "       || coalesce(' USING (' || qual || ')', '') "
                "       || coalesce(' WITH CHECK (' || with_check || ')', '') "
                "FROM pg_policies WHERE format('%I.%I', schemaname, tablename) = $1",
                {{TEXTOID, CStringGetTextDatum(qualified_name(model))},
                 {TEXTOID, CStringGetTextDatum(qualified_name(table))}});
    for (size_t i = 0; i < policies.rows.size(); i++)
        run_sql(TextDatumGetCString(policies.value(i, 0).value_or(0)));
}

void give_to(Oid owner, Oid table)
{
    if (owner_of(table) != owner)
        run_sql(psprintf("ALTER TABLE %s OWNER TO %s", qualified_name(table),
                         quote_identifier(GetUserNameFromId(owner, false))));
}

// The caller may own the parent and not the model, so ownership is given away last.
void copy_ownership(Oid model, Oid table, Oid parent)
{
    const auto *like = form_of<Form_pg_class>(class_row(OidIsValid(model) ? model : parent));
    if (like->relreplident == REPLICA_IDENTITY_FULL)
        run_sql(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", qualified_name(table)));
    if (OidIsValid(model))
        copy_row_security(model, table);
    give_to(like->relowner, table);
    if (OidIsValid(model))
        copy_grants(model, table, like->relowner);
}

const char *persistence_like(Oid table)
{
    const char persistence = get_rel_persistence(table);
    return persistence == RELPERSISTENCE_UNLOGGED ? "UNLOGGED " : "";
}

// sales_2024_east becomes sales_2025_east.
char *name_like(Oid model_child, Oid model, Oid table)
{
    const std::string_view prefix = get_rel_name(model);
    const char *suffix = get_rel_name(model_child);
    if (std::string_view(suffix).starts_with(prefix) && suffix[prefix.size()] == '_')
        suffix += prefix.size() + 1;
    for (int attempt = 1;; attempt++) {
        char *name = makeObjectName(get_rel_name(table), suffix,
                                    attempt > 1 ? psprintf("%d", attempt) : nullptr);
        if (!is_name_taken(get_rel_namespace(table), name))
            return name;
    }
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
            pg_get_expr, class_column(class_row(child), Anum_pg_class_relpartbound).value_or(0),
            ObjectIdGetDatum(child));
        const bool is_foreign = get_rel_relkind(child) == RELKIND_FOREIGN_TABLE;
        const Oid copy = create(is_foreign ? InvalidOid : child, name_like(child, model, table),
                                TextDatumGetCString(bound));
        create_subpartitions(child, copy, root, copies);
    }
}

} // namespace

bool is_name_taken(Oid schema, const char *name)
{
    return OidIsValid(get_relname_relid(name, schema)) ||
           SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema));
}

Vector<Oid> tables_related_by_keys(Oid table, bool referenced, bool referencing, bool only_own)
{
    Vector<Oid> related;
    const auto add = [&](Oid other) {
        for (const Oid member : each_oid(find_all_inheritors(other, NoLock, nullptr)))
            if (!related.contains(member))
                related.push_back(member);
    };
    if (referenced)
        scan_catalog(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
                     Anum_pg_constraint_conrelid, table, [&](HeapTuple row, TupleDesc) {
                         const auto *key = form_of<Form_pg_constraint>(row);
                         if (key->contype == CONSTRAINT_FOREIGN &&
                             !(only_own && OidIsValid(key->conparentid)))
                             add(key->confrelid);
                     });
    if (referencing)
        scan_catalog(
            ConstraintRelationId, InvalidOid, Anum_pg_constraint_confrelid, table,
            [&](HeapTuple row, TupleDesc) { add(form_of<Form_pg_constraint>(row)->conrelid); });
    return related;
}

// A foreign table has no row security, so under that it gets none of the grants.
void copy_rights_to_foreign_table(Oid model, Oid table)
{
    const auto *like = form_of<Form_pg_class>(class_row(model));
    give_to(like->relowner, table);
    if (!like->relrowsecurity)
        copy_grants(model, table, like->relowner);
}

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
    const List *models = OidIsValid(model) ? find_all_inheritors(model, NoLock, nullptr) : NIL;
    for (const Oid member : each_oid(models))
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
    for (const Oid member : each_oid(models))
        UnlockRelationOid(member, AccessShareLock);
    // Index builds run a table's expressions as its owner, who must not be a mightier caller.
    for (const Copy &copy : copies_)
        give_to(owner_of(parent), copy.table);
}

void NewPartition::create_indexes()
{
    if (std::exchange(has_indexes_, true))
        return;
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
