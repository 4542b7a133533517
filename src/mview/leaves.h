// The leaves of a table, and their rows, as they will be once a pending swap is applied.
#pragma once

#include "storage/router.h"
#include "storage/row_scan.h"

namespace restock {

struct LeafChange {
    Oid leaf;
    // The transient table that becomes the leaf's whole content when the plan is applied.
    // InvalidOid if rows were inserted into the leaf itself, and its AFTER ROW triggers fired.
    Oid new_rows;
};

class PendingChanges {
public:
    void add(const LeafChange &change) { changes_.push_back(change); }
    void add_attachment(const Attachment &attachment);
    void add_drop(Oid table) { drops_.push_back(table); }

    bool changes(Oid leaf) const { return find(leaf) != nullptr; }
    bool replaces(Oid leaf) const { return rows_of(leaf) != leaf; }
    bool drops(Oid table) const { return drops_.contains(table); }
    // Such a leaf gets its tracking triggers only when it is attached.
    bool attaches(Oid leaf) const { return attached_leaves_.contains(leaf); }
    // The table to read the leaf's rows from.
    Oid rows_of(Oid leaf) const;

    // None of these takes a lock.
    Vector<Oid> children_of(Oid table) const;
    PartitionBoundSpec *bound_of(Oid partition) const;
    // The tables with rows of their own under this one, itself included.
    Vector<Oid> leaves_of(Oid table, bool with_children = true) const;

    // Errs towards true. Neither waits for a lock nor keeps one.
    bool has_rows(Oid leaf, Snapshot snapshot) const;

private:
    const LeafChange *find(Oid leaf) const;
    void add_leaves(Oid table, Vector<Oid> &leaves) const;

    Vector<LeafChange> changes_;
    Vector<Oid> drops_;
    Vector<Attachment> attachments_;
    Vector<Oid> attached_leaves_;
};

} // namespace restock
