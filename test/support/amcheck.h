// The server's own verdict on pages that we wrote.
#pragma once

#include "support/connection.h"

namespace restock::test {

// Throws unless the heap and every B-tree of the table, or of each of its leaves, are sound. The
// extension amcheck must be on the search_path.
inline void amcheck(Connection &db, const std::string &table)
{
    const char *const leaves = "SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND "
                               "(oid = $1::regclass OR oid IN (SELECT relid FROM "
                               "pg_partition_tree($1::regclass)))";
    for (const std::string &leaf : db.exec(leaves, {table}).lines()) {
        const Result faults =
            db.exec("SELECT $1::regclass, * FROM verify_heapam($1, check_toast => true)", {leaf});
        if (faults.rows() > 0)
            throw std::runtime_error("verify_heapam: " + faults.lines().front());
        db.exec(R"(SELECT bt_index_parent_check(indexrelid, heapallindexed => true)
                   FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                   JOIN pg_am a ON a.oid = relam
                   WHERE indrelid = $1::regclass AND amname = 'btree')",
                {leaf});
    }
}

} // namespace restock::test
