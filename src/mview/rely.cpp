#include "mview/rely.h"

#include "mview/own_table.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/locks.h"
#include "pg/roles.h"

extern "C" {
#include "catalog/pg_constraint.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

const char *const relied_keys = "relied_keys";

bool names(const OwnRow &row, const char *constraint)
{
    return strcmp(TextDatumGetCString(row[1]), constraint) == 0;
}

void set_reliance(Oid table, const char *constraint, bool rely)
{
    remove_own_rows(relied_keys, ObjectIdGetDatum(table), InvalidSnapshot,
                    [&](const OwnRow &row) { return names(row, constraint); });
    if (rely)
        insert_own_row(relied_keys, {ObjectIdGetDatum(table), CStringGetTextDatum(constraint)});
    // Plans were made with the old declaration.
    CacheInvalidateRelcacheByRelid(table);
    CommandCounterIncrement();
}

} // namespace

bool is_relied_on(Oid table, const char *constraint, Snapshot snapshot)
{
    bool found = false;
    scan_own_rows(relied_keys, ObjectIdGetDatum(table), snapshot,
                  [&](const OwnRow &row) { found |= names(row, constraint); });
    return found;
}

void forget_dropped_keys()
{
    const auto is_gone = [](const OwnRow &row) {
        return !OidIsValid(get_relation_constraint_oid(DatumGetObjectId(row[0]),
                                                       TextDatumGetCString(row[1]), true));
    };
    // Most drops concern no key, and then keep no lock.
    bool any = false;
    scan_own_rows(relied_keys, std::nullopt, InvalidSnapshot,
                  [&](const OwnRow &row) { any |= is_gone(row); });
    if (any)
        remove_own_rows(relied_keys, std::nullopt, InvalidSnapshot, is_gone);
}

void follow_renamed_key(const Node *statement)
{
    if (!IsA(statement, RenameStmt))
        return;
    const auto *rename = reinterpret_cast<const RenameStmt *>(statement);
    if (rename->renameType != OBJECT_TABCONSTRAINT)
        return;
    const Oid table = RangeVarGetRelid(rename->relation, NoLock, true);
    if (!is_relied_on(table, rename->subname, InvalidSnapshot))
        return;
    set_reliance(table, rename->subname, false);
    set_reliance(table, rename->newname, true);
}

RESTOCK_FUNCTION(rely)
{
    require_writable("restock.rely()");
    const Oid table = relation_arg(fcinfo, 0);
    const char *name = text_arg(fcinfo, 1);
    const bool rely = bool_arg(fcinfo, 2);
    require_owner(table);
    // Keeps the constraint in place, and other callers out.
    Relation rel = LockBudget::from_setting().open(table, ShareUpdateExclusiveLock);
    require_table(rel);
    if (rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot rely on a constraint of a temporary table"));
    const auto *constraint = form_of<Form_pg_constraint>(copy_catalog_row(
        CONSTROID, ObjectIdGetDatum(get_relation_constraint_oid(table, name, false))));
    if (constraint->contype != CONSTRAINT_FOREIGN)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("constraint \"%s\" of table \"%s\" is not a foreign key", name,
                       RelationGetRelationName(rel)));
    set_reliance(table, NameStr(constraint->conname), rely);
    table_close(rel, NoLock);
    PG_RETURN_VOID();
}

} // namespace restock
