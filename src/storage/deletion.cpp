#include "storage/deletion.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/sql.h"
#include "pg/wal_writer.h"
#include "storage/heap_scan.h"

extern "C" {
#include "access/heapam.h"
}

namespace restock {
namespace {

void delete_by_statement(Oid relid, std::span<ItemPointerData> tids)
{
    Vector<Datum> elements;
    for (ItemPointerData &tid : tids)
        elements.push_back(PointerGetDatum(&tid));
    ArrayType *array = construct_array(elements.data(), static_cast<int>(elements.size()), TIDOID,
                                       sizeof(ItemPointerData), false, TYPALIGN_SHORT);

    // A transaction snapshot may be too old to see the rows that we read under the lock.
    Snapshot latest = register_latest_snapshot();
    const uint64 removed =
        run_sql(psprintf("DELETE FROM ONLY %s WHERE ctid OPERATOR(pg_catalog.=) ANY ($1)",
                         qualified_name(relid)),
                {{TIDARRAYOID, PointerGetDatum(array)}}, {.snapshot = latest})
            .processed;
    UnregisterSnapshot(latest);
    if (removed != tids.size())
        ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
                errmsg("a trigger or rule on \"%s\" changed the rows to be removed",
                       get_rel_name(relid)));
    pfree(array);
    pfree(elements.data());
}

} // namespace

void delete_rows(Oid relid, std::span<ItemPointerData> tids)
{
    Relation table = table_open(relid, NoLock);
    const bool watched =
        table->trigdesc != nullptr || table->rd_rules != nullptr || is_logically_replicated(table);
    // With nobody to tell, a DELETE statement would only add its overhead.
    if (!watched) {
        for (ItemPointerData &tid : tids) {
            CHECK_FOR_INTERRUPTS();
            simple_heap_delete(table, &tid);
            wake_wal_writer();
        }
        CommandCounterIncrement();
    }
    table_close(table, NoLock);
    if (watched)
        delete_by_statement(relid, tids);
}

} // namespace restock
