#include "window/ownership.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/sql.h"

extern "C" {
#include "catalog/dependency.h"
}

namespace restock {
namespace {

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
        const Acl *copy = DatumGetAclPCopy(acl);
        acls[i] = PointerGetDatum(copy);
        counts[i] = aclmembers(copy, &roles[i]);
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
    copy_acl(RelationRelationId, copy_catalog_row(RELOID, model), copy_catalog_row(RELOID, table),
             RELOID, Anum_pg_class_relacl, {RelationRelationId, table, 0}, owner);
    const AttrNumber columns = form_of<Form_pg_class>(copy_catalog_row(RELOID, table))->relnatts;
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
    const auto *like = form_of<Form_pg_class>(copy_catalog_row(RELOID, model));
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

} // namespace

void give_to(Oid owner, Oid table)
{
    if (owner_of(table) != owner)
        run_sql(psprintf("ALTER TABLE %s OWNER TO %s", qualified_name(table),
                         quote_identifier(GetUserNameFromId(owner, false))));
}

// The caller may own the parent and not the model, so ownership is given away last.
void copy_ownership(Oid model, Oid table, Oid parent)
{
    const auto *like =
        form_of<Form_pg_class>(copy_catalog_row(RELOID, OidIsValid(model) ? model : parent));
    if (like->relreplident == REPLICA_IDENTITY_FULL)
        run_sql(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", qualified_name(table)));
    if (OidIsValid(model))
        copy_row_security(model, table);
    give_to(like->relowner, table);
    if (OidIsValid(model))
        copy_grants(model, table, like->relowner);
}

// A foreign table has no row security, so under that it gets none of the grants.
void copy_rights_to_foreign_table(Oid model, Oid table)
{
    const auto *like = form_of<Form_pg_class>(copy_catalog_row(RELOID, model));
    give_to(like->relowner, table);
    if (!like->relrowsecurity)
        copy_grants(model, table, like->relowner);
}

} // namespace restock
