#include "publish/leaf_route.h"

#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "storage/replacement.h"

extern "C" {
#include "catalog/pg_trigger.h"
}

namespace restock {
namespace {

bool is_plainly_ours(Relation table, PublishMode mode)
{
    return is_owner(RelationGetRelid(table)) && !has_user_trigger(table, TRIGGER_TYPE_INSERT) &&
           !(mode == PublishMode::replace && has_user_trigger(table, TRIGGER_TYPE_DELETE));
}

// A leaf may generate a column that its parent does not.
bool generates_other_columns(Relation leaf, Relation target)
{
    TupleDesc columns = RelationGetDescr(leaf);
    for (int i = 0; i < columns->natts; i++) {
        if (TupleDescAttr(columns, i)->attisdropped ||
            TupleDescAttr(columns, i)->attgenerated == '\0')
            continue;
        const int above = find_column(RelationGetDescr(target), column_name(columns, i));
        if (TupleDescAttr(RelationGetDescr(target), above)->attgenerated == '\0')
            return true;
    }
    return false;
}

LeafRoute route_of(Relation leaf, Relation target, PublishMode mode)
{
    if (row_security_applies(RelationGetRelid(target)) || target->rd_rules != nullptr ||
        generates_other_columns(leaf, target) ||
        has_user_trigger(leaf, TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT))
        return LeafRoute::insert_with_last_word;
    const bool direct = can_bypass_executor(target, mode) &&
                        leaf->rd_rel->relkind == RELKIND_RELATION && is_heap(leaf) &&
                        is_plainly_ours(leaf, mode) &&
                        (mode != PublishMode::replace || Replacement::possible(leaf));
    return direct ? LeafRoute::direct : LeafRoute::insert;
}

struct Needs {
    LeafRoute route;
    bool stop_writers;
    bool operator==(const Needs &) const = default;
};

// Lets go of its lock again: one held during our wait would keep the holder from its swap.
Needs needs_of(Oid leaf_id, Oid target_id, PublishMode mode, LockBudget &locks)
{
    Relation leaf = locks.open(leaf_id, AccessShareLock);
    Relation target = table_open(target_id, NoLock);
    Needs needs{route_of(leaf, target, mode), false};
    // An append stops only writers whose rows could conflict with ours, and an INSERT stops none
    // unless the caller could do so with LOCK TABLE.
    if (needs.route == LeafRoute::direct)
        needs.stop_writers = mode != PublishMode::append || has_conflicting_index(leaf_id);
    else
        needs.stop_writers = mode != PublishMode::append &&
                             has_privilege(target_id, ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE);
    table_close(target, NoLock);
    table_close(leaf, AccessShareLock);
    return needs;
}

} // namespace

bool can_bypass_executor(Relation target, PublishMode mode)
{
    return is_plainly_ours(target, mode) && target->rd_rules == nullptr &&
           !row_security_applies(RelationGetRelid(target));
}

LeafRoute lock_leaf(Oid leaf, Oid target, PublishMode mode, LockBudget &locks)
{
    // Triggers and indexes can be added until we hold a writer's lock, so ask again under it.
    for (Needs needs = needs_of(leaf, target, mode, locks);;) {
        if (needs.route == LeafRoute::direct && mode != PublishMode::append) {
            table_close(open_for_swap(leaf, ShareRowExclusiveLock, locks), NoLock);
        } else {
            if (!needs.stop_writers && mode != PublishMode::append)
                locks.take_turn(leaf);
            locks.lock(leaf, needs.stop_writers ? ShareRowExclusiveLock : RowExclusiveLock);
        }
        const Needs before = std::exchange(needs, needs_of(leaf, target, mode, locks));
        if (needs == before)
            return needs.route;
    }
}

} // namespace restock
