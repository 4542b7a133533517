#include "window/related_tables.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
}

namespace restock {
namespace {

// pg_constraint has no index for this, and rows for every partition. But a key depends on the
// columns that it refers to.
Vector<Oid> tables_referring_to(Oid table)
{
    std::array<ScanKeyData, 3> keys;
    ScanKeyInit(keys.data(), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));
    ScanKeyInit(&keys[2], Anum_pg_depend_refobjsubid, BTGreaterStrategyNumber, F_INT4GT,
                Int32GetDatum(0));
    Vector<Oid> tables;
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, DependReferenceIndexId, true, nullptr,
                                          keys.size(), keys.data());
    while (HeapTuple row = systable_getnext(scan)) {
        const auto *dependency = form_of<Form_pg_depend>(row);
        HeapTuple key = dependency->classid == ConstraintRelationId
                            ? SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(dependency->objid))
                            : nullptr;
        if (key != nullptr && form_of<Form_pg_constraint>(key)->confrelid == table)
            tables.push_back(form_of<Form_pg_constraint>(key)->conrelid);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return tables;
}

} // namespace

Vector<Oid> tables_related_by_keys(Oid table, bool referenced, bool referencing, bool only_own)
{
    Vector<Oid> related;
    const auto add = [&](Oid other) {
        for (const Oid member : self_and_descendants(other))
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
        for (const Oid other : tables_referring_to(table))
            add(other);
    return related;
}

} // namespace restock
