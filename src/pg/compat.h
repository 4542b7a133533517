// Every difference between server versions belongs here. Included by pg/server.h.
#pragma once

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 160000
#error "pg_restock supports PostgreSQL 15"
#endif

extern "C" {
#include "catalog/storage.h"
#include "storage/proc.h"
#include "storage/sinvaladt.h"
}

namespace restock::compat {

using FileLocator = RelFileNode;

inline FileLocator &file_of(Relation rel)
{
    return rel->rd_node;
}

inline bool file_skips_wal(Relation rel)
{
    return RelFileNodeSkippingWAL(rel->rd_node);
}

inline bool owns_relation(Oid relid, Oid role)
{
    return pg_class_ownercheck(relid, role);
}

// 0 for a prepared transaction, or one that has just ended.
inline int pid_of(VirtualTransactionId transaction)
{
    const PGPROC *proc = BackendIdGetProc(transaction.backendId);
    return proc != nullptr ? proc->pid : 0;
}

// The server's copyObject() needs typeof, which C++ lacks.
template <typename T>
T *copy_node(const T *node)
{
    return static_cast<T *>(copyObjectImpl(node));
}

} // namespace restock::compat
