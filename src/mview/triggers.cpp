#include "mview/triggers.h"

#include "mview/change_log.h"
#include "mview/own_table.h"
#include "mview/registry.h"
#include "mview/watches.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/sql.h"

extern "C" {
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "parser/parser.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

constexpr int all_events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;

Oid tracking_function()
{
    return own_function("track", {});
}

// Names may clash and change, so a trigger's two arguments say which set it belongs to.
std::optional<TriggerSet> set_of(HeapTuple row, TupleDesc columns, Oid function)
{
    const auto *trigger = form_of<Form_pg_trigger>(row);
    if (trigger->tgfoid != function || trigger->tgnargs != 2)
        return std::nullopt;
    bool is_null = false;
    const char *first =
        VARDATA_ANY(DatumGetByteaPP(heap_getattr(row, Anum_pg_trigger_tgargs, columns, &is_null)));
    return TriggerSet{static_cast<int32>(strtol(first, nullptr, 10)),
                      static_cast<int32>(strtol(first + strlen(first) + 1, nullptr, 10))};
}

template <typename Visit>
void for_each_trigger(Oid relid, TriggerSet wanted, Visit &&visit)
{
    const Oid function = tracking_function();
    scan_catalog(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid,
                 [&](HeapTuple row, TupleDesc columns) {
                     const std::optional<TriggerSet> set = set_of(row, columns, function);
                     if (set && set->mview_id == wanted.mview_id && set->tag == wanted.tag)
                         visit(row, form_of<Form_pg_trigger>(row));
                 });
}

int events_tracked(Oid relid, TriggerSet set, bool only_enabled)
{
    int events = 0;
    for_each_trigger(relid, set, [&](HeapTuple, Form_pg_trigger trigger) {
        if (!only_enabled || trigger->tgenabled == TRIGGER_FIRES_ALWAYS)
            events |= trigger->tgtype & all_events;
    });
    return events;
}

char *column_list(const BaseTable &table, const char *row, std::span<const AttrNumber> columns)
{
    StringInfoData list;
    initStringInfo(&list);
    for (const AttrNumber column : columns)
        appendStringInfo(&list, "%s%s.%s", list.len > 0 ? ", " : "", row,
                         quote_identifier(get_attname(table.relid, column, false)));
    return list.data;
}

char *note_call(const BaseTable &table, TriggerSet set, const char *row)
{
    if (set.mview_id == 0)
        return psprintf("restock.note_write(%s.tableoid)", row);
    if (table.key.empty())
        return psprintf("restock.note_row(%s.tableoid, %d, %d)", row, set.mview_id, set.tag);
    return psprintf("restock.note_key(%s.tableoid, %d, %d, %s)", row, set.mview_id, set.tag,
                    column_list(table, row, table.key));
}

const char *update_condition(const BaseTable &table, TriggerSet set)
{
    const char *note = note_call(table, set, "old");
    if (set.mview_id == 0)
        return note;
    if (!table.key.empty())
        note = psprintf("%s OR %s", note, note_call(table, set, "new"));
    const Vector<AttrNumber> columns = columns_read(table);
    if (columns.contains(0))
        return note;
    // Compares bytes: it needs no operator, and 1.0 differs from 1.00, as it would in the view.
    return psprintf("CASE WHEN record_image_ne(ROW(%s), ROW(%s)) THEN %s END",
                    column_list(table, "old", columns), column_list(table, "new", columns), note);
}

// As a superuser, because the right on a table must do for its partitions. No user's code runs.
void create_trigger(Oid relid, TriggerSet set, int32 number, const char *event,
                    const char *condition)
{
    const char *sql =
        psprintf("CREATE TRIGGER restock_%d_%s AFTER %s ON %s FOR EACH ROW WHEN (%s) "
                 "EXECUTE FUNCTION restock.track(%d, %d)",
                 number, event, event, qualified_name(relid), condition, set.mview_id, set.tag);
    Node *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
    run_as(BOOTSTRAP_SUPERUSERID, [&] {
        with_pinned_settings([&] {
            CreateTriggerFiringOn(castNode(CreateTrigStmt, statement), sql, relid, InvalidOid,
                                  InvalidOid, InvalidOid, InvalidOid, InvalidOid, nullptr, false,
                                  false, TRIGGER_FIRES_ALWAYS);
        });
    });
    CommandCounterIncrement();
}

bool create_missing_triggers(Oid relid, const BaseTable &table, TriggerSet set)
{
    const int missing = all_events & ~events_tracked(relid, set, false);
    const int32 number = missing != 0 ? next_mview_id() : 0;
    if ((missing & TRIGGER_TYPE_INSERT) != 0)
        create_trigger(relid, set, number, "insert", note_call(table, set, "new"));
    if ((missing & TRIGGER_TYPE_UPDATE) != 0)
        create_trigger(relid, set, number, "update", update_condition(table, set));
    if ((missing & TRIGGER_TYPE_DELETE) != 0)
        create_trigger(relid, set, number, "delete", note_call(table, set, "old"));
    return missing != 0;
}

// ENABLE TRIGGER ALL leaves a trigger silent under logical replication.
bool enable_always(Oid relid, TriggerSet set)
{
    bool changed = false;
    for_each_trigger(relid, set, [&](HeapTuple row, Form_pg_trigger trigger) {
        if (trigger->tgenabled == TRIGGER_FIRES_ALWAYS)
            return;
        HeapTuple copy = heap_copytuple(row);
        form_of<Form_pg_trigger>(copy)->tgenabled = TRIGGER_FIRES_ALWAYS;
        update_catalog_row(TriggerRelationId, copy);
        CacheInvalidateRelcacheByRelid(relid);
        changed = true;
    });
    return changed;
}

bool can_have_triggers(Oid relid)
{
    const char kind = get_rel_relkind(relid);
    return (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
           relid >= FirstNormalObjectId && get_rel_namespace(relid) != own_schema();
}

bool track_tree(int32 mview_id, Oid root, const BaseTable &table, std::span<const Oid> leaves,
                LockBudget &locks)
{
    const TriggerSet set = TriggerSet::of(mview_id, table);
    const bool every_write = set.mview_id == 0;
    // A leaf gets the triggers when it is attached.
    const auto is_tracked = [&](Oid relid) {
        return events_tracked(relid, set, true) == all_events || !is_within(relid, root);
    };
    if (!can_have_triggers(root) || !has_privilege(root, ACL_TRIGGER) ||
        (is_watched(root, mview_id, every_write) && is_tracked(root) &&
         std::ranges::all_of(leaves, is_tracked)))
        return false;

    // Waits for the writers that would not know of us.
    const Vector<Oid> members = locks.lock_tree(root, ShareRowExclusiveLock);
    bool changed = create_missing_triggers(root, table, set);
    for (const Oid member : members)
        changed |= enable_always(member, set);
    CommandCounterIncrement();
    if (is_watched(root, mview_id, every_write))
        return changed;
    add_watch(root, mview_id, every_write);
    log_writes_anew();
    return true;
}

template <typename Test>
void drop_triggers(LockBudget &locks, Test &&is_unwanted)
{
    const Oid function = tracking_function();
    ObjectAddresses *triggers = new_object_addresses();
    Vector<Oid> tables;
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        const auto *trigger = form_of<Form_pg_trigger>(row);
        const std::optional<TriggerSet> set = set_of(row, RelationGetDescr(catalog), function);
        if (!set.has_value() || OidIsValid(trigger->tgparentid))
            continue;
        if (is_unwanted(trigger->tgrelid, *set)) {
            const ObjectAddress address{TriggerRelationId, trigger->oid, 0};
            add_exact_object_address(&address, triggers);
            if (!tables.contains(trigger->tgrelid))
                tables.push_back(trigger->tgrelid);
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);

    Vector<Oid> members;
    for (const Oid table : tables)
        for (const Oid member : self_and_descendants(table))
            members.push_back(member);
    locks.lock_exclusively(members);
    performMultipleDeletions(triggers, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

} // namespace

RESTOCK_FUNCTION(track)
{
    if (!CALLED_AS_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function \"track\" was not called by the trigger manager"));
    return PointerGetDatum(nullptr);
}

LeafPrint fingerprint_leaf(Oid leaf, TriggerSet set)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(leaf));
    if (!HeapTupleIsValid(row))
        return {0, "a table was dropped"};
    const auto *relation = form_of<Form_pg_class>(row);
    LeafPrint print{hash_bytes_uint32_extended(compat::file_number(relation), 0), nullptr};

    // Disabling a trigger and enabling it again leaves a new version of its row. Its place tells
    // the versions of one transaction apart; cmin would also change with an update rolled back.
    int events = 0;
    for_each_trigger(leaf, set, [&](HeapTuple version, Form_pg_trigger trigger) {
        const uint64 place = static_cast<uint64>(ItemPointerGetBlockNumber(&version->t_self))
                                 << 16 |
                             ItemPointerGetOffsetNumber(&version->t_self);
        print.fingerprint += hash_bytes_uint32_extended(
            trigger->oid,
            hash_bytes_uint32_extended(HeapTupleHeaderGetRawXmin(version->t_data), place));
        if (trigger->tgenabled == TRIGGER_FIRES_ALWAYS)
            events |= trigger->tgtype & all_events;
    });

    const char *problem = nullptr;
    if (relation->relkind == RELKIND_FOREIGN_TABLE)
        problem = "\"%s\" is a foreign table, whose changes cannot be seen";
    else if (!can_have_triggers(leaf))
        problem = "\"%s\" cannot have triggers";
    else if (relation->relpersistence != RELPERSISTENCE_PERMANENT)
        problem = "\"%s\" is unlogged, and a crash would empty it unseen";
    else if (events != all_events)
        problem = "\"%s\" has no working tracking triggers";
    if (problem != nullptr)
        print.untracked = psprintf(problem, NameStr(relation->relname));
    ReleaseSysCache(row);
    return print;
}

void renew_fingerprint(Oid leaf)
{
    const Oid function = tracking_function();
    scan_catalog(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, leaf,
                 [&](HeapTuple row, TupleDesc columns) {
                     // One trigger of each set will do.
                     if (set_of(row, columns, function).has_value() &&
                         TRIGGER_FOR_INSERT(form_of<Form_pg_trigger>(row)->tgtype))
                         update_catalog_row(TriggerRelationId, heap_copytuple(row));
                 });
}

const char *why_untrackable(int32 mview_id, const BaseTable &table)
{
    if (!can_have_triggers(table.relid) || has_privilege(table.relid, ACL_TRIGGER) ||
        is_watched(table.relid, mview_id, table.tag == any_write))
        return nullptr;
    return psprintf("the view's owner lacks the TRIGGER privilege on \"%s\"",
                    get_rel_name(table.relid));
}

bool ensure_tracking(int32 mview_id, const BaseTable &table, std::span<const Oid> leaves,
                     LockBudget &locks)
{
    if (get_rel_relkind(table.relid) == RELKIND_PARTITIONED_TABLE)
        return track_tree(mview_id, table.relid, table, leaves, locks);
    // Children by plain inheritance get no triggers from their parent.
    bool changed = false;
    for (const Oid leaf : leaves)
        changed |= track_tree(mview_id, leaf, table, {}, locks);
    return changed;
}

void remove_outdated_triggers(int32 mview_id, const Definition &definition, LockBudget &locks)
{
    drop_triggers(locks, [&](Oid, TriggerSet set) {
        return set.mview_id == mview_id &&
               std::ranges::none_of(definition.tables,
                                    [&](const BaseTable &table) { return table.tag == set.tag; });
    });
}

void remove_tracking(int32 mview_id, Oid mview_table, LockBudget &locks)
{
    Vector<Oid> bases = remove_watches(mview_id);
    bases.push_back(mview_table);
    drop_triggers(locks, [&](Oid table, TriggerSet set) {
        return set.mview_id == mview_id ||
               (set.mview_id == 0 && bases.contains(table) && !needs_shared_triggers(table));
    });
}

} // namespace restock
