// Archives a partition on another PostgreSQL server.
#pragma once

#include "pg/server.h"

namespace restock {

class RemoteCopy {
public:
    // Copies the rows over a connection of its own, commits them there, and counts them again. The
    // caller's locks stop the partition's writers. A repeat replaces the earlier copy.
    RemoteCopy(Oid partition, const char *server);

    // Leaves a foreign table with the partition's name, owner and grants.
    template <typename Drop>
    void replace_local(Drop &&drop_partition)
    {
        const Oid stand_in = create_foreign_table();
        drop_partition();
        take_name(stand_in);
    }

private:
    void copy();
    void choose_remote_name(const char *mark);
    uint64 send_rows(const char *table);
    Oid create_foreign_table() const;
    void take_name(Oid foreign_table) const;

    Oid partition_;
    const char *server_;
    const char *schema_;
    const char *name_;
    const char *remote_name_;
    TupleDesc columns_;
};

} // namespace restock
