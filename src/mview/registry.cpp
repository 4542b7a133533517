#include "mview/registry.h"

#include "mview/own_table.h"
#include "pg/dependencies.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "catalog/pg_rewrite.h"
#include "rewrite/rewriteSupport.h"
}

namespace restock {
namespace {

void add_tables_named_by(Oid view, Vector<Oid> &views, Vector<Oid> &tables)
{
    views.push_back(view);
    const Oid rule = get_rewrite_oid(view, ViewSelectRuleName, true);
    for (const Oid relid : dependencies_of(RewriteRelationId, rule, RelationRelationId)) {
        if (views.contains(relid) || tables.contains(relid))
            continue;
        if (get_rel_relkind(relid) == RELKIND_VIEW)
            add_tables_named_by(relid, views, tables);
        else
            tables.push_back(relid);
    }
}

void add_after_bases(const Mview &mview, std::span<const Mview> all, Vector<int32> &visited,
                     Vector<Mview> &ordered)
{
    if (visited.contains(mview.id))
        return;
    visited.push_back(mview.id);
    for (const Oid named : tables_named_by(mview)) {
        const Vector<Oid> lineage = with_ancestors(named);
        for (const Mview &other : all)
            if (lineage.contains(other.table))
                add_after_bases(other, all, visited, ordered);
    }
    ordered.push_back(mview);
}

Mview read_mview(const OwnRow &row)
{
    return {DatumGetInt32(row[0]),          DatumGetObjectId(row[1]), DatumGetObjectId(row[2]),
            DatumGetBool(row[3]),           DatumGetBool(row[4]),     DatumGetBool(row[5]),
            DatumGetArrayTypePCopy(row[6]), copy_int8_array(row[7])};
}

} // namespace

Vector<Mview> all_mviews()
{
    Vector<Mview> mviews;
    scan_own_rows("mview_catalog", std::nullopt, InvalidSnapshot,
                  [&](const OwnRow &row) { mviews.push_back(read_mview(row)); });
    std::sort(mviews.begin(), mviews.end(),
              [](const Mview &a, const Mview &b) { return a.id < b.id; });
    return mviews;
}

Vector<Mview> callers_mviews()
{
    Vector<Mview> owned;
    for (const Mview &mview : all_mviews())
        if (relation_exists(mview.table) && is_owner(mview.table))
            owned.push_back(mview);
    return owned;
}

std::optional<Mview> find_mview(Oid table)
{
    std::optional<Mview> found;
    scan_own_rows("mview_catalog", std::nullopt, InvalidSnapshot, [&](const OwnRow &row) {
        if (DatumGetObjectId(row[1]) == table)
            found = read_mview(row);
    });
    return found;
}

std::optional<Mview> find_mview_by_id(int32 id)
{
    std::optional<Mview> found;
    scan_own_rows("mview_catalog", Int32GetDatum(id), InvalidSnapshot,
                  [&](const OwnRow &row) { found = read_mview(row); });
    return found;
}

Mview callers_mview(Oid table)
{
    require_owner(table);
    const std::optional<Mview> mview = find_mview(table);
    if (!mview.has_value())
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a materialized view of pg_restock", get_rel_name(table)),
                errhint("Create one with restock.create_mview()."));
    return *mview;
}

void register_mview(const Mview &mview)
{
    insert_own_row("mview_catalog",
                   {Int32GetDatum(mview.id), ObjectIdGetDatum(mview.table),
                    ObjectIdGetDatum(mview.definition), BoolGetDatum(mview.prebuilt),
                    BoolGetDatum(mview.rewrite), BoolGetDatum(mview.keep_history),
                    PointerGetDatum(mview.settings), int8_array(mview.column_positions)});
    CommandCounterIncrement();
}

const char *why_untrusted(const Mview &mview)
{
    if (!relation_exists(mview.definition))
        return "the view's definition was dropped";
    // Whoever owns the definition can replace it with code of their own.
    if (!has_privs_of_role(owner_of(mview.definition), owner_of(mview.table)))
        return "the view and its definition have different owners";
    return nullptr;
}

Vector<Oid> with_ancestors(Oid relid)
{
    Vector<Oid> lineage;
    lineage.push_back(relid);
    for (size_t i = 0; i < lineage.size(); i++)
        scan_catalog(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid,
                     lineage[i], [&](HeapTuple row, TupleDesc) {
                         lineage.push_back(form_of<Form_pg_inherits>(row)->inhparent);
                     });
    return lineage;
}

Vector<Oid> tables_named_by(const Mview &mview)
{
    Vector<Oid> views;
    Vector<Oid> tables;
    add_tables_named_by(mview.definition, views, tables);
    return tables;
}

bool reads_table(const Mview &mview, Oid relid)
{
    const Vector<Oid> lineage = with_ancestors(relid);
    const Vector<Oid> tables = tables_named_by(mview);
    return std::ranges::any_of(tables, [&](Oid named) {
        return lineage.contains(named) || with_ancestors(named).contains(relid);
    });
}

Vector<Mview> in_dependency_order(std::span<const Mview> wanted, std::span<const Mview> all)
{
    Vector<int32> visited;
    Vector<Mview> ordered;
    for (const Mview &mview : wanted)
        add_after_bases(mview, all, visited, ordered);
    return ordered;
}

Vector<Mview> callers_readers_of(Oid table)
{
    const Vector<Mview> owned = callers_mviews();
    Vector<Mview> readers;
    for (const Mview &mview : in_dependency_order(owned, owned))
        if (reads_table(mview, table) || std::ranges::any_of(readers, [&](const Mview &base) {
                return reads_table(mview, base.table);
            }))
            readers.push_back(mview);
    return readers;
}

} // namespace restock
