// Which tables are materialized views, and in what order they depend on each other.
#pragma once

#include "mview/query_settings.h"
#include "pg/catalog.h"
#include "pg/roles.h"

namespace restock {

struct Mview {
    int32 id;
    Oid table;
    Oid definition; // a plain view of the query, which follows renames and holds the dependencies
    bool prebuilt;
    bool rewrite;
    bool keep_history;
    ArrayType *settings;
    // For each column of the query, its position from 0 among the table's undropped columns.
    std::span<int64> column_positions;
};

// In order of creation, as last committed.
Vector<Mview> all_mviews();
Vector<Mview> callers_mviews();
std::optional<Mview> find_mview(Oid table);
std::optional<Mview> find_mview_by_id(int32 id);
// Raises 42809 for another relation, and 42501 for another role's view.
Mview callers_mview(Oid table);
void register_mview(const Mview &mview);

// Why the view's definition must not be read on behalf of its owner, or nullptr.
const char *why_untrusted(const Mview &mview);

// Runs body as the view's owner, under the settings with which the view was created.
template <typename Body>
void run_as_view_owner(const Mview &mview, Body &&body)
{
    run_as(owner_of(mview.table), [&] {
        apply_query_settings(mview.settings);
        body();
    });
}

// The relation and every table that it inherits from.
Vector<Oid> with_ancestors(Oid relid);

// The tables that the view's query names, also through plain views. Takes no lock.
Vector<Oid> tables_named_by(const Mview &mview);

// Whether the view reads the table, a part of it, or a table that it is part of.
bool reads_table(const Mview &mview, Oid relid);

// The views among `all` that `wanted` read, directly or not, and `wanted`; each after its bases.
Vector<Mview> in_dependency_order(std::span<const Mview> wanted, std::span<const Mview> all);

// The caller's views that read the table, directly or through each other; bases first.
Vector<Mview> callers_readers_of(Oid table);

} // namespace restock
