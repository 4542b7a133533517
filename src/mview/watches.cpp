#include "mview/watches.h"

extern "C" {
#include "commands/extension.h"
#include "utils/inval.h"
}

namespace restock {

bool is_watched(Oid base, int32 mview_id, bool every_write)
{
    bool found = false;
    scan_own_rows("mview_watches", ObjectIdGetDatum(base), InvalidSnapshot, [&](const OwnRow &row) {
        found |= DatumGetInt32(row[1]) == mview_id && DatumGetBool(row[2]) == every_write;
    });
    return found;
}

bool needs_shared_triggers(Oid base)
{
    bool needed = false;
    scan_own_rows("mview_watches", ObjectIdGetDatum(base), InvalidSnapshot,
                  [&](const OwnRow &row) { needed |= DatumGetBool(row[2]); });
    return needed;
}

Vector<int32> views_watching(Oid table)
{
    Relation rel = table_open(table, NoLock);
    const bool has_triggers = rel->trigdesc != nullptr;
    table_close(rel, NoLock);
    Vector<int32> views;
    // Where the library is preloaded and the extension absent, anyone may own these names.
    if (has_triggers && OidIsValid(own_relation("mview_watches")) && !creating_extension &&
        OidIsValid(get_extension_oid("pg_restock", true)))
        scan_own_rows("mview_watches", ObjectIdGetDatum(table), InvalidSnapshot,
                      [&](const OwnRow &row) { views.push_back(DatumGetInt32(row[1])); });
    return views;
}

void add_watch(Oid base, int32 mview_id, bool every_write)
{
    insert_own_row("mview_watches",
                   {ObjectIdGetDatum(base), Int32GetDatum(mview_id), BoolGetDatum(every_write)});
    // Cached plans on the table have a new view to consider.
    CacheInvalidateRelcacheByRelid(base);
    CommandCounterIncrement();
}

Vector<Oid> remove_watches(int32 mview_id)
{
    Vector<Oid> bases;
    remove_own_rows("mview_watches", std::nullopt, InvalidSnapshot, [&](const OwnRow &row) {
        const bool ours = DatumGetInt32(row[1]) == mview_id;
        if (ours)
            bases.push_back(DatumGetObjectId(row[0]));
        return ours;
    });
    return bases;
}

} // namespace restock
