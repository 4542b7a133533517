// SET TABLESPACE in two steps, so that readers wait for the catalog change and not for the copy.
#pragma once

#include "pg/locks.h"

namespace restock {

class TablespaceMove {
public:
    // Copies the files of the tables, their indexes and their TOAST tables. The caller's locks stop
    // the tables' writers.
    TablespaceMove(std::span<const Oid> tables, Oid tablespace, LockBudget &locks);

    // Switches to the copies. The caller holds ACCESS EXCLUSIVE on the tables.
    void finish();

private:
    struct Copy {
        Oid relid;
        Oid file;
    };

    void copy(Oid relid);

    Oid tablespace_;
    LockBudget *locks_;
    Vector<Copy> copies_;
};

} // namespace restock
