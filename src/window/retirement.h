// Takes a partition out of its table, and to where it ends up.
#pragma once

#include "window/registry.h"
#include "window/remote_copy.h"
#include "window/rows.h"
#include "window/tablespace_move.h"

namespace restock {

struct Archive {
    enum class Kind { schema, tablespace, server };

    // Reads "[SCHEMA | TABLESPACE | SERVER] name", and checks the caller's right to use it.
    static Archive named(const char *text);
    char *text() const;

    Kind kind;
    Oid id;
    const char *name;
};

// What DETACH or DROP would queue for without a limit, in the order in which readers lock.
// `referencing` is what tables_related_by_keys() gives for the parent.
Vector<Oid> tables_to_lock_for_removal(Oid parent, Oid partition, std::span<const Oid> referencing,
                                       bool drop);

// Needs those locks. A row that refers to the partition raises 23503.
void drop_attached(Oid parent, Oid partition, bool is_referenced);

class Departure {
public:
    // Does the slow work of archiving, while the partition's readers carry on.
    Departure(const Window &window, Oid partition, LockBudget &locks);

    // Needs tables_to_lock_for_removal().
    void finish(bool is_referenced);

    // Whether the local table goes.
    static bool drops(const Window &window);

private:
    Oid parent_;
    Oid partition_;
    Retirement how_;
    Archive archive_{};
    TablespaceMove *files_ = nullptr;
    RemoteCopy *remote_ = nullptr;
};

} // namespace restock
