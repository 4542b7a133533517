#include "pg/locks.h"

#include "pg/catalog.h"
#include "pg/lock_queue.h"
#include "pg/subtransaction.h"

#include "core/hash.h"

extern "C" {
#include "access/parallel.h"
#include "access/subtrans.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

// The server locks no relation as an object.
enum class Purpose : uint16 { turn, reservation };

LOCKTAG turn_tag(Oid relid, Purpose purpose = Purpose::turn)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, static_cast<uint16>(purpose));
    return tag;
}

// The server locks only the subobject 0 of a schema.
LOCKTAG turn_tag(const RangeVar *name)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, NamespaceRelationId, RangeVarGetCreationNamespace(name),
                       static_cast<uint16>(core::hash_bytes(name->relname) | 1));
    return tag;
}

bool try_turn(const LOCKTAG &tag, LOCKMODE mode)
{
    const bool taken = LockAcquire(&tag, mode, false, true) != LOCKACQUIRE_NOT_AVAIL;
    AcceptInvalidationMessages();
    return taken;
}

// Another transaction that has replaced a table's row in pg_class and is still running, if any.
TransactionId class_row_writer(Oid relid)
{
    TransactionId writer = InvalidTransactionId;
    if (get_rel_relkind(relid) != RELKIND_INDEX)
        scan_catalog(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relid,
                     [&](HeapTuple row, TupleDesc) {
                         // Catalog rows are not locked by several at once.
                         if ((row->t_data->t_infomask & (HEAP_XMAX_INVALID | HEAP_XMAX_IS_MULTI)) ==
                             0)
                             writer = HeapTupleHeaderGetRawXmax(row->t_data);
                     });
    return TransactionIdIsValid(writer) && !TransactionIdIsCurrentTransactionId(writer) &&
                   TransactionIdIsInProgress(writer)
               ? writer
               : InvalidTransactionId;
}

} // namespace

int lock_wait_setting = 60 * 1000;

void give_up(const LOCKTAG &tag, LOCKMODE mode, const char *name)
{
    int count = 0;
    const VirtualTransactionId *holders = GetLockConflicts(&tag, mode, &count);
    StringInfoData blockers;
    initStringInfo(&blockers);
    for (int i = 0; i < count; i++) {
        const int pid = compat::pid_of(holders[i]);
        appendStringInfo(&blockers, "%s%s", i > 0 ? ", " : "",
                         pid != 0 ? psprintf("process %d", pid) : "a prepared transaction");
    }
    ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
            errmsg("could not lock relation \"%s\" within lock_wait: blocked by %s",
                   name != nullptr ? name : "?", count > 0 ? blockers.data : "a waiting request"),
            errdetail("The call needs %s.", GetLockmodeName(DEFAULT_LOCKMETHOD, mode)),
            errhint("Try again when that transaction has ended, or raise lock_wait."));
}

void set_lock_timeout(int64 microseconds)
{
    const int64 wait_ms = std::clamp<int64>(microseconds / usecs_per_ms + 1, 1, INT_MAX);
    set_for_now("lock_timeout", psprintf(INT64_FORMAT, wait_ms));
}

LockBudget LockBudget::from_setting()
{
    return LockBudget(lock_wait_setting * usecs_per_ms);
}

LockBudget LockBudget::from_interval(Datum lock_wait)
{
    const double seconds =
        DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"), lock_wait));
    if (seconds < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("lock_wait must not be negative"));
    return LockBudget(static_cast<int64>(std::min(seconds, SECS_PER_YEAR * 1.0) * USECS_PER_SEC));
}

void LockBudget::wait_for(const LOCKTAG &tag, LOCKMODE mode, const char *name)
{
    const TimestampTz start = GetCurrentTimestamp();
    // The lock is the caller's, as one granted at once would be, so that the caller can release it.
    ResourceOwner caller = CurrentResourceOwner;
    ErrorData *error = try_in_subtransaction([&] {
        ResourceOwner own = std::exchange(CurrentResourceOwner, caller);
        queue_until(start + remaining_, [&] { LockAcquire(&tag, mode, false, false); });
        CurrentResourceOwner = own;
    });
    if (error != nullptr) {
        if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
            give_up(tag, mode, name);
        ReThrowError(error);
    }
    charge_since(start);
    AcceptInvalidationMessages();
}

void LockBudget::lock(Oid relid, LOCKMODE mode)
{
    Assert(mode != AccessExclusiveLock);
    // A worker takes only what its leader holds, and is let past any queue.
    if (IsParallelWorker())
        LockRelationOid(relid, mode);
    else if (!ConditionalLockRelationOid(relid, mode))
        wait_for(relation_tag(relid), mode, get_rel_name(relid));
}

Relation LockBudget::open(Oid relid, LOCKMODE mode)
{
    lock(relid, mode);
    Relation relation = try_relation_open(relid, NoLock);
    if (relation == nullptr)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    if (RELATION_IS_OTHER_TEMP(relation))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary tables of other sessions"));
    return relation;
}

void LockBudget::lock_ancestors(Oid relid)
{
    List *chain = self_and_ancestors(relid);
    for (int i = list_length(chain) - 1; i > 0; i--)
        lock(list_nth_oid(chain, i), AccessShareLock);
}

Relation LockBudget::open_with_ancestors(Oid relid, LOCKMODE mode)
{
    lock_ancestors(relid);
    return open(relid, mode);
}

Vector<Oid> LockBudget::lock_tree(Oid relid, LOCKMODE mode)
{
    relation_close(open(relid, mode), NoLock);
    // A child may come or go while we wait, so repeat until the locked set is the tree.
    List *locked = list_make1_oid(relid);
    for (;;) {
        List *tree = find_all_inheritors(relid, NoLock, nullptr);
        if (equal(tree, locked))
            break;
        for (const Oid member : each_oid(tree))
            lock(member, mode);
        locked = tree;
    }
    Vector<Oid> members;
    for (const Oid member : each_oid(locked))
        members.push_back(member);
    return members;
}

Vector<Oid> LockBudget::lock_with_partitions(Oid relid, LOCKMODE mode)
{
    if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
        return lock_tree(relid, mode);
    relation_close(open(relid, mode), NoLock);
    Vector<Oid> alone;
    alone.push_back(relid);
    return alone;
}

template <typename Wait>
void LockBudget::wait_for_end_of(int pid, Wait &&wait)
{
    const TimestampTz start = GetCurrentTimestamp();
    ErrorData *error = try_in_subtransaction([&] { queue_until(start + remaining_, wait); });
    if (error != nullptr && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
        ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                errmsg("%s did not end within lock_wait",
                       pid != 0 ? psprintf("the transaction of process %d", pid)
                                : "a prepared transaction"),
                errhint("Try again when that transaction has ended, or raise lock_wait."));
    if (error != nullptr)
        ReThrowError(error);
    charge_since(start);
}

void LockBudget::wait_for_transaction_of(const PGPROC &process)
{
    const int pid = process.pid;
    VirtualTransactionId transaction;
    GET_VXID_FROM_PGPROC(transaction, process);
    if (VirtualTransactionIdIsValid(transaction))
        wait_for_end_of(pid, [&] { VirtualXactLock(transaction, true); });
}

bool LockBudget::has_uncommitted_grant(Oid relid)
{
    return TransactionIdIsValid(class_row_writer(relid));
}

void LockBudget::wait_for_grants(Oid relid)
{
    for (TransactionId writer = 0; TransactionIdIsValid(writer = class_row_writer(relid));) {
        wait_for_end_of(BackendXidGetPid(SubTransGetTopmostTransaction(writer)),
                        [&] { XactLockTableWait(writer, nullptr, nullptr, XLTW_None); });
        AcceptInvalidationMessages();
    }
}

void LockBudget::take_turn(const LOCKTAG &tag, LOCKMODE mode, const char *name)
{
    if (!try_turn(tag, mode))
        wait_for(tag, mode, name);
}

void LockBudget::take_turn(Oid relid)
{
    take_turn(turn_tag(relid), ExclusiveLock, get_rel_name(relid));
}

void LockBudget::share_turn(Oid relid)
{
    take_turn(turn_tag(relid), ShareLock, get_rel_name(relid));
}

bool LockBudget::reserve_if_free(Oid relid)
{
    return try_turn(turn_tag(relid, Purpose::reservation), ExclusiveLock);
}

void LockBudget::take_turn(const RangeVar *name)
{
    take_turn(turn_tag(name), ExclusiveLock, name->relname);
}

bool LockBudget::take_turn_if_free(const RangeVar *name)
{
    return try_turn(turn_tag(name), ExclusiveLock);
}

} // namespace restock
