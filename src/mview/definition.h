// A view's query, taken apart: its fact table, and how the other tables join to that.
#pragma once

#include "mview/determinism.h"
#include "mview/registry.h"

namespace restock {

// One mention of a table in the query.
struct BaseTable {
    RangeTblEntry *entry;
    const Query *owner; // of the entry
    Oid relid;
    Index position = 0;     // in the range table, if the top query joins it plainly
    bool preserved = false; // never filled in with NULLs by an outer join

    // A dimension: a row matters only if its key equals parent_key in a row of table `parent` that
    // matters. Parents come before their children, and the first is the fact table.
    int parent = -1;
    Vector<AttrNumber> key;
    Vector<AttrNumber> parent_key;

    // Stands for the key and the columns read, in the log and in the triggers. any_write for a
    // fact.
    int32 tag = 0;
};

// Bit i stands for the join of a definition's tables[i] to its parent.
using JoinSet = uint64;
constexpr JoinSet all_joins = ~JoinSet{0};

constexpr JoinSet join_bit(size_t table)
{
    return table < 64 ? JoinSet{1} << table : 0;
}

struct Definition {
    Query *query; // with plain views expanded and row security applied
    Vector<BaseTable> tables;
    bool has_fact = false; // tables[0] is mentioned once, and each of its rows counts on its own
    bool row_security = false;
    // Why only the executor can read the tables, and only as they are; it follows "the query".
    const char *opaque = nullptr;
    Determinism determinism;
    uint64 fingerprint = 0;

    bool is_fact(size_t table) const { return has_fact && table == 0; }
    bool has_partitioned_fact() const
    {
        return has_fact && tables[0].entry->relkind == RELKIND_PARTITIONED_TABLE &&
               tables[0].entry->inh;
    }
};

// Locks the tables that the query names, but none of their partitions.
Definition analyze_definition(const Query *query);

// The same, for a view's stored query.
Definition read_definition(const Mview &mview);

// Every table in the query, in an order that is the same for a copy. Only the first three fields
// are set.
Vector<BaseTable> tables_in(Query *query);

// A table or view of the query that the current role may not read, or InvalidOid.
Oid unreadable_table(Query *query, bool raise);

Vector<TargetEntry *> output_columns(const Query *query);

// The numbers of the columns that the query reads; 0 stands for the whole row.
Vector<AttrNumber> columns_read(const BaseTable &table);

} // namespace restock
