// Creates a partition in the image of an existing one.
#pragma once

#include "pg/locks.h"

namespace restock {

// It gets the model's owner, grants, storage options, tablespace, replica identity and
// subpartitions; with no model, the parent's owner. It is built apart, with its indexes, and then
// attached, so the parent's readers and writers carry on. Use it under pinned settings.
class NewPartition {
public:
    struct Copy {
        Oid model;
        Oid table;
    };

    NewPartition(Oid parent, const RangeVar *name, Oid model, LockBudget &locks);

    Oid id() const { return copies_[0].table; }

    // The caller holds SHARE ROW EXCLUSIVE on the tables related to the parent by keys, and ACCESS
    // EXCLUSIVE on the default partition.
    void attach(const char *bound) const;

private:
    void create_indexes() const;

    Oid parent_;
    Vector<Copy> copies_;
};

// The same result for a caller that has the parent to itself anyway, and no rows to put in. This
// reads the bounds of all the other partitions once less than ATTACH does.
bool can_create_in_place(Oid parent, Oid model);
void create_in_place(Oid parent, const RangeVar *name, const char *bound, Oid model);

} // namespace restock
