#include "pg/dependencies.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/pg_depend.h"
}

namespace restock {

Vector<Oid> dependencies_of(Oid catalog, Oid object, Oid of_catalog)
{
    Vector<Oid> found;
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(keys.data(), Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(catalog));
    ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(object));
    Relation rel = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(rel, DependDependerIndexId, true, nullptr, 2, keys.data());
    while (HeapTuple row = systable_getnext(scan))
        if (form_of<Form_pg_depend>(row)->refclassid == of_catalog)
            found.push_back(form_of<Form_pg_depend>(row)->refobjid);
    systable_endscan(scan);
    table_close(rel, AccessShareLock);
    return found;
}

} // namespace restock
