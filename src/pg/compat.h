// Every difference between server versions belongs here. Included by pg/server.h.
#pragma once

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 160000
#error "pg_restock supports PostgreSQL 15"
#endif

extern "C" {
#include "catalog/catalog.h"
#include "catalog/storage.h"
#include "commands/defrem.h"
#include "storage/proc.h"
#include "storage/sinvaladt.h"
#include "storage/sync.h"
}

namespace restock::compat {

using FileLocator = RelFileNode;

// The server declares its tree callbacks without parameters.
template <typename Result>
auto tree_callback(Result (*callback)(Node *, void *))
{
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
}

// The columns that a query reads from one of its tables, offset as in a permission check.
inline const Bitmapset *columns_read(const RangeTblEntry *table)
{
    return table->selectedCols;
}

inline bool may_read(RangeTblEntry *table, bool raise)
{
    return ExecCheckRTPerms(list_make1(table), raise);
}

// For a table that is read on the strength of the rights on its parent.
inline void waive_rights(RangeTblEntry *table, Oid check_row_security_as)
{
    table->requiredPerms = 0;
    table->checkAsUser = check_row_security_as;
}

inline Oid file_number(const FormData_pg_class *relation)
{
    return relation->relfilenode;
}

inline Oid file_number(const FileLocator &file)
{
    return file.relNode;
}

// An empty file that an abort removes.
inline FileLocator create_file_for(Relation rel, Oid tablespace)
{
    const char persistence = rel->rd_rel->relpersistence;
    const FileLocator file{tablespace, MyDatabaseId,
                           GetNewRelFileNode(tablespace, nullptr, persistence)};
    RelationCreateStorage(file, persistence, true);
    return file;
}

// Without a check of rights or a notice, as ATTACH PARTITION does it.
inline void define_index(Oid table, IndexStmt *index)
{
    DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid, false, false, false, false, true);
}

inline FileLocator &file_of(Relation rel)
{
    return rel->rd_node;
}

inline bool file_skips_wal(Relation rel)
{
    return RelFileNodeSkippingWAL(rel->rd_node);
}

// Asks the next checkpoint to sync the fork; false if its queue is full.
inline bool request_sync(Relation rel, ForkNumber fork, BlockNumber blocks)
{
    FileTag segment{SYNC_HANDLER_MD, static_cast<int16>(fork), rel->rd_node, 0};
    for (; uint64{segment.segno} * RELSEG_SIZE < blocks; segment.segno++)
        if (!RegisterSyncRequest(&segment, SYNC_REQUEST, false))
            return false;
    return true;
}

inline bool owns_relation(Oid relid, Oid role)
{
    return pg_class_ownercheck(relid, role);
}

inline bool may_execute(Oid function, Oid role)
{
    return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
}

// nullptr for a prepared transaction, or one that has just ended.
inline const PGPROC *process_of(VirtualTransactionId transaction)
{
    return BackendIdGetProc(transaction.backendId);
}

inline int pid_of(VirtualTransactionId transaction)
{
    const PGPROC *process = process_of(transaction);
    return process != nullptr ? process->pid : 0;
}

// The server's copyObject() needs typeof, which C++ lacks.
template <typename T>
T *copy_node(const T *node)
{
    return static_cast<T *>(copyObjectImpl(node));
}

// Before 16, the server declares the callback without its parameters.
inline Node *mutate_expression(Node *node, Node *(*mutator)(Node *, void *), void *context)
{
    return expression_tree_mutator(
        node, reinterpret_cast<Node *(*)()>(reinterpret_cast<void (*)()>(mutator)), context);
}

} // namespace restock::compat
