// drop_mview, and following other DDL on a view.
#include "mview/refresh.h"
#include "mview/rely.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/sql.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/dependency.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
}

namespace restock {
namespace {

void forget(const Mview &mview, LockBudget &locks)
{
    for (const char *table :
         {"mview_catalog", "mview_history", "mview_log", "mview_states", "mview_keys"})
        remove_own_rows(table, Int32GetDatum(mview.id), InvalidSnapshot,
                        [](const OwnRow &) { return true; });
    forget_partials(mview.id);
    remove_tracking(mview.id, mview.table, locks);
    if (relation_exists(mview.definition)) {
        locks.lock_exclusively({&mview.definition, 1});
        const ObjectAddress definition{RelationRelationId, mview.definition, 0};
        performDeletion(&definition, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    }
}

void require_event_trigger(FunctionCallInfo fcinfo)
{
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function was not called by the event trigger manager"));
}

} // namespace

RESTOCK_FUNCTION(drop_mview)
{
    require_writable("restock.drop_mview()");
    const Oid table = relation_arg(fcinfo, 0);
    LockBudget locks = LockBudget::from_setting();
    lock_whole_mview(callers_mview(table), locks);
    const Mview mview = callers_mview(table);
    locks.lock_exclusively(self_and_descendants(table));
    forget(mview, locks);
    if (!mview.prebuilt)
        run_sql(psprintf("DROP TABLE %s", qualified_name(table)));
    PG_RETURN_VOID();
}

// A table outlives its query, as a plain table: it may hold history that exists nowhere else.
RESTOCK_FUNCTION(forget_dropped_mviews)
{
    require_event_trigger(fcinfo);
    forget_dropped_keys();
    LockBudget locks = LockBudget::from_setting();
    for (const Mview &mview : all_mviews()) {
        if (relation_exists(mview.table) && relation_exists(mview.definition))
            continue;
        if (relation_exists(mview.table))
            ereport(NOTICE,
                    errmsg("\"%s\" is no longer a materialized view", get_rel_name(mview.table)),
                    errdetail("Its query was dropped. The table and its rows remain."));
        forget(mview, locks);
    }
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(follow_mview_owners)
{
    require_event_trigger(fcinfo);
    follow_renamed_key(reinterpret_cast<EventTriggerData *>(fcinfo->context)->parsetree);
    for (const Mview &mview : all_mviews()) {
        const Oid owner = owner_of(mview.table);
        const Oid previous = owner_of(mview.definition);
        if (owner == previous || !OidIsValid(owner) || !OidIsValid(previous))
            continue;
        ATExecChangeOwner(mview.definition, owner, true, AccessExclusiveLock);
        for (const Oid member : self_and_descendants(mview.table))
            if (owner_of(member) == previous)
                ATExecChangeOwner(member, owner, true, AccessExclusiveLock);
        CommandCounterIncrement();
    }
    PG_RETURN_VOID();
}

} // namespace restock
