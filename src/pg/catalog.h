// Small catalog look-ups.
#pragma once

#include "pg/memory.h"

namespace restock {

// Visits a catalog's rows whose OID column equals the value. With no index, scans the catalog.
template <typename Visit>
void scan_catalog(Oid catalog, Oid index, AttrNumber column, Oid value, Visit &&visit,
                  Snapshot snapshot = nullptr)
{
    Relation rel = table_open(catalog, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    SysScanDesc scan = systable_beginscan(rel, index, OidIsValid(index), snapshot, 1, &key);
    while (HeapTuple tuple = systable_getnext(scan))
        visit(tuple, RelationGetDescr(rel));
    systable_endscan(scan);
    table_close(rel, AccessShareLock);
}

template <typename Form>
Form form_of(HeapTuple tuple)
{
    return reinterpret_cast<Form>(GETSTRUCT(tuple));
}

// A modifiable copy of a cached catalog row, which must exist.
HeapTuple copy_catalog_row(int cache, Datum key1, Datum key2 = 0);
void update_catalog_row(Oid catalog, HeapTuple row);

struct ColumnChange {
    AttrNumber column;
    std::optional<Datum> value;
};
HeapTuple change_catalog_row(Oid catalog, HeapTuple row,
                             std::initializer_list<ColumnChange> changes);

// These take no lock. The owner of a relation that is gone is InvalidOid.
bool relation_exists(Oid relid);
Oid owner_of(Oid relid);

// The extension's schema and its objects, or InvalidOid. These need no right on the schema.
Oid own_schema();
Oid own_relation(const char *name);
Oid own_function(const char *name, std::initializer_list<Oid> argument_types);

inline bool is_partitioned(Relation table)
{
    return table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
}

// Raises 42809 unless the relation is a user's plain or partitioned table.
void require_table(Relation table);

bool is_heap(Relation table);

// Whether this transaction has created, truncated or swapped it, so that an older snapshot no
// longer finds its old rows.
bool has_new_file(Relation table);

// The size of its rows' pages, and of their TOAST.
uint64 stored_bytes(Relation table);

// Whether it is in a publication, and whether that also sends its changes to subscribers.
bool is_published(Relation table);
bool is_logically_replicated(Relation table);

// The sequence behind an identity column of the table or of an ancestor, or InvalidOid.
Oid identity_sequence(Relation table, const char *column);

// Upwards, through partitions only.
List *self_and_ancestors(Oid relid);

// Downwards, through partitions and other inheritors, with no lock.
Vector<Oid> self_and_descendants(Oid relid);

// The table's default partition with its subpartitions, which attaching needs to itself.
Vector<Oid> default_tables_of(Oid table);

// Whether a table or index is the other, or a partition of it at any depth.
bool is_within(Oid relid, Oid ancestor);

std::span<const Trigger> triggers_of(Relation table);

// The triggers that carry out foreign keys which refer to the table; a key has several.
Vector<Trigger> referencing_triggers(Relation table);

// Whether the tree, or one of its partitions, has a foreign key to the table.
bool is_referenced_from(Relation table, Oid tree);

// Whether one is enabled whose type has all these bits, besides ours and those of constraints.
bool has_user_trigger(Relation table, int type_bits);

} // namespace restock
