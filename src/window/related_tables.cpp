#include "window/related_tables.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
}

namespace restock {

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

} // namespace restock
