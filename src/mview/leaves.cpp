#include "mview/leaves.h"

#include "mview/spans.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
}

namespace restock {

const LeafChange *PendingChanges::find(Oid leaf) const
{
    for (const LeafChange &change : changes_)
        if (change.leaf == leaf)
            return &change;
    return nullptr;
}

Oid PendingChanges::rows_of(Oid leaf) const
{
    const LeafChange *change = find(leaf);
    return change != nullptr && OidIsValid(change->new_rows) ? change->new_rows : leaf;
}

Vector<Oid> PendingChanges::children_of(Oid table) const
{
    Vector<Oid> children;
    for (const Oid child : each_oid(find_inheritance_children(table, NoLock)))
        if (!drops(child))
            children.push_back(child);
    for (const Attachment &attachment : attachments_)
        if (attachment.parent == table && !drops(attachment.table) &&
            !children.contains(attachment.table))
            children.push_back(attachment.table);
    return children;
}

void PendingChanges::add_attachment(const Attachment &attachment)
{
    attachments_.push_back(attachment);
    if (!get_rel_relispartition(attachment.table))
        add_leaves(attachment.table, attached_leaves_);
}

PartitionBoundSpec *PendingChanges::bound_of(Oid partition) const
{
    for (const Attachment &attachment : attachments_)
        if (attachment.table == partition)
            return attachment.bound;
    return bound_of_partition(partition);
}

void PendingChanges::add_leaves(Oid table, Vector<Oid> &leaves) const
{
    check_stack_depth();
    const char kind = get_rel_relkind(table);
    if (kind == '\0' || (get_rel_persistence(table) == RELPERSISTENCE_TEMP &&
                         isOtherTempNamespace(get_rel_namespace(table))))
        return;
    // With multiple inheritance, a child is met twice.
    if (kind != RELKIND_PARTITIONED_TABLE &&
        (get_rel_relispartition(table) || !leaves.contains(table)))
        leaves.push_back(table);
    for (const Oid child : children_of(table))
        add_leaves(child, leaves);
}

Vector<Oid> PendingChanges::leaves_of(Oid table, bool with_children) const
{
    Vector<Oid> leaves;
    if (with_children)
        add_leaves(table, leaves);
    else if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE)
        leaves.push_back(table);
    return leaves;
}

bool PendingChanges::has_rows(Oid leaf, Snapshot snapshot) const
{
    const Oid table = rows_of(leaf);
    if (get_rel_relkind(table) != RELKIND_RELATION ||
        !ConditionalLockRelationOid(table, AccessShareLock))
        return true;
    bool found = true;
    if (Relation rel = try_table_open(table, NoLock)) {
        // A standby cannot read an unlogged table.
        if (RelationIsPermanent(rel) || !RecoveryInProgress()) {
            TupleTableSlot *row = table_slot_create(rel, nullptr);
            TableScanDesc scan = table_beginscan(rel, snapshot, 0, nullptr);
            found = table_scan_getnextslot(scan, ForwardScanDirection, row);
            table_endscan(scan);
            ExecDropSingleTupleTableSlot(row);
        }
        table_close(rel, NoLock);
    }
    UnlockRelationOid(table, AccessShareLock);
    return found;
}

} // namespace restock
