#include "storage/statistics.h"

#include "pg/catalog.h"
#include "pg/names.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_statistic_ext_data.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

std::optional<Datum> cached_column(int cache, HeapTuple row, AttrNumber column)
{
    bool is_null = false;
    const Datum value = SysCacheGetAttr(cache, row, column, &is_null);
    return is_null ? std::nullopt : std::optional(value);
}

Vector<HeapTuple> catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value)
{
    Vector<HeapTuple> rows;
    scan_catalog(catalog, index, column, value,
                 [&](HeapTuple row, TupleDesc) { rows.push_back(heap_copytuple(row)); });
    return rows;
}

// A list of rows to delete from a catalog and of rows to insert in their place.
class CatalogEdit {
public:
    explicit CatalogEdit(Oid catalog) : catalog_(catalog) {}

    void remove(HeapTuple row) { removed_.push_back(row); }
    void insert(HeapTuple row, std::initializer_list<ColumnChange> changes)
    {
        inserted_.push_back(change_catalog_row(catalog_, row, changes));
    }

    void apply() const
    {
        Relation catalog = table_open(catalog_, RowExclusiveLock);
        for (HeapTuple row : removed_)
            CatalogTupleDelete(catalog, &row->t_self);
        CatalogIndexState indexes = CatalogOpenIndexes(catalog);
        for (HeapTuple row : inserted_)
            CatalogTupleInsertWithInfo(catalog, row, indexes);
        CatalogCloseIndexes(indexes);
        table_close(catalog, RowExclusiveLock);
    }

private:
    Oid catalog_;
    Vector<HeapTuple> removed_;
    Vector<HeapTuple> inserted_;
};

// The column of `to` that the statistics of a column of `from` describe, or -1.
int counterpart(Relation from, int index, Relation to)
{
    const FormData_pg_attribute &column = *TupleDescAttr(RelationGetDescr(from), index);
    const int other = from->rd_index != nullptr
                          ? index
                          : find_column(RelationGetDescr(to), NameStr(column.attname));
    if (other < 0)
        return -1;
    // Stored values name their type, and a column does not keep another's domain from being
    // dropped.
    const Oid type = TupleDescAttr(RelationGetDescr(to), other)->atttypid;
    return type == column.atttypid || getBaseType(type) == column.atttypid ? other : -1;
}

void move_column_statistics(Relation from, Relation to, CatalogEdit &edit)
{
    for (HeapTuple row : catalog_rows(StatisticRelationId, StatisticRelidAttnumInhIndexId,
                                      Anum_pg_statistic_starelid, RelationGetRelid(from))) {
        edit.remove(row);
        const int other = counterpart(from, form_of<Form_pg_statistic>(row)->staattnum - 1, to);
        if (other >= 0)
            edit.insert(row, {{Anum_pg_statistic_starelid, ObjectIdGetDatum(RelationGetRelid(to))},
                              {Anum_pg_statistic_staattnum, Int16GetDatum(other + 1)}});
    }
}

Vector<HeapTuple> extended_statistics(Relation table)
{
    Vector<HeapTuple> objects;
    for (const Oid object : each_oid(RelationGetStatExtList(table)))
        objects.push_back(copy_catalog_row(STATEXTOID, ObjectIdGetDatum(object)));
    return objects;
}

bool same_definition(HeapTuple a, HeapTuple b)
{
    const auto same = [&](AttrNumber column) {
        const auto first = cached_column(STATEXTOID, a, column);
        const auto second = cached_column(STATEXTOID, b, column);
        if (!first || !second)
            return first.has_value() == second.has_value();
        if (column == Anum_pg_statistic_ext_stxexprs)
            return equal(stringToNode(TextDatumGetCString(*first)),
                         stringToNode(TextDatumGetCString(*second)));
        return datum_image_eq(*first, *second, false, -1);
    };
    return same(Anum_pg_statistic_ext_stxkeys) && same(Anum_pg_statistic_ext_stxkind) &&
           same(Anum_pg_statistic_ext_stxexprs);
}

// Extended statistics refer to columns by number and type.
bool same_columns(Relation a, Relation b)
{
    const int count = RelationGetNumberOfAttributes(a);
    for (int i = 0; i < count; i++)
        if (!TupleDescAttr(RelationGetDescr(a), i)->attisdropped && counterpart(a, i, b) != i)
            return false;
    return true;
}

void move_extended_statistics(Relation from, Relation to, CatalogEdit &edit)
{
    Vector<HeapTuple> receivers = extended_statistics(to);
    for (HeapTuple object : extended_statistics(from)) {
        HeapTuple *receiver = std::ranges::find_if(receivers, [&](HeapTuple other) {
            return other != nullptr && same_definition(object, other) && same_columns(from, to);
        });
        HeapTuple chosen =
            receiver != receivers.end() ? std::exchange(*receiver, nullptr) : nullptr;
        for (HeapTuple data : catalog_rows(
                 StatisticExtDataRelationId, StatisticExtDataStxoidInhIndexId,
                 Anum_pg_statistic_ext_data_stxoid, form_of<Form_pg_statistic_ext>(object)->oid)) {
            edit.remove(data);
            if (chosen != nullptr)
                edit.insert(data,
                            {{Anum_pg_statistic_ext_data_stxoid,
                              ObjectIdGetDatum(form_of<Form_pg_statistic_ext>(chosen)->oid)}});
        }
    }
}

void copy_extended_statistics(Relation model, Relation table)
{
    for (HeapTuple object : extended_statistics(model)) {
        Relation catalog = table_open(StatisticExtRelationId, RowExclusiveLock);
        const Oid id =
            GetNewOidWithIndex(catalog, StatisticExtOidIndexId, Anum_pg_statistic_ext_oid);
        NameData name;
        namestrcpy(&name, psprintf("%s_%u", RelationGetRelationName(table), id));
        CatalogTupleInsert(catalog,
                           change_catalog_row(StatisticExtRelationId, object,
                                              {{Anum_pg_statistic_ext_oid, ObjectIdGetDatum(id)},
                                               {Anum_pg_statistic_ext_stxname, NameGetDatum(&name)},
                                               {Anum_pg_statistic_ext_stxrelid,
                                                ObjectIdGetDatum(RelationGetRelid(table))}}));
        table_close(catalog, RowExclusiveLock);

        const ObjectAddress copy{StatisticExtRelationId, id, 0};
        const ObjectAddress owner{RelationRelationId, RelationGetRelid(table), 0};
        recordDependencyOn(&copy, &owner, DEPENDENCY_AUTO);
        CacheInvalidateRelcache(table);
    }
}

HeapTuple statistics_row(Oid relid, const VacAttrStats &stats, TupleDesc row_type)
{
    std::array<Datum, Natts_pg_statistic> values{};
    std::array<bool, Natts_pg_statistic> nulls{};
    nulls.fill(true);
    const auto set = [&](int column, Datum value) {
        values[column - 1] = value;
        nulls[column - 1] = false;
    };
    set(Anum_pg_statistic_starelid, ObjectIdGetDatum(relid));
    set(Anum_pg_statistic_staattnum, Int16GetDatum(stats.tupattnum));
    set(Anum_pg_statistic_stainherit, BoolGetDatum(false));
    set(Anum_pg_statistic_stanullfrac, Float4GetDatum(stats.stanullfrac));
    set(Anum_pg_statistic_stawidth, Int32GetDatum(stats.stawidth));
    set(Anum_pg_statistic_stadistinct, Float4GetDatum(stats.stadistinct));
    for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++) {
        set(Anum_pg_statistic_stakind1 + slot, Int16GetDatum(stats.stakind[slot]));
        set(Anum_pg_statistic_staop1 + slot, ObjectIdGetDatum(stats.staop[slot]));
        set(Anum_pg_statistic_stacoll1 + slot, ObjectIdGetDatum(stats.stacoll[slot]));
        if (const int count = stats.numnumbers[slot]; count > 0) {
            Datum *numbers = allocate<Datum>(count);
            std::transform(stats.stanumbers[slot], stats.stanumbers[slot] + count, numbers,
                           Float4GetDatum);
            set(Anum_pg_statistic_stanumbers1 + slot,
                PointerGetDatum(construct_array(numbers, count, FLOAT4OID, sizeof(float4), true,
                                                TYPALIGN_INT)));
        }
        if (const int count = stats.numvalues[slot]; count > 0)
            set(Anum_pg_statistic_stavalues1 + slot,
                PointerGetDatum(construct_array(stats.stavalues[slot], count, stats.statypid[slot],
                                                stats.statyplen[slot], stats.statypbyval[slot],
                                                stats.statypalign[slot])));
    }
    return heap_form_tuple(row_type, values.data(), nulls.data());
}

} // namespace

void record_size(Relation rel, double tuples, BlockNumber all_visible)
{
    HeapTuple row = copy_catalog_row(RELOID, ObjectIdGetDatum(RelationGetRelid(rel)));
    auto *form = form_of<Form_pg_class>(row);
    form->relpages = static_cast<int32>(RelationGetNumberOfBlocks(rel));
    form->reltuples = static_cast<float4>(tuples);
    for (const auto count : compat::visibility_counts)
        form->*count = static_cast<int32>(all_visible);
    update_catalog_row(RelationRelationId, row);
    CommandCounterIncrement();
}

int statistics_target(Oid relid, AttrNumber column)
{
    HeapTuple row = copy_catalog_row(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(column));
    return DatumGetInt32(
        cached_column(ATTNUM, row, Anum_pg_attribute_attstattarget).value_or(Int32GetDatum(-1)));
}

void copy_statistics_settings(Oid model, AttrNumber from, Oid table, AttrNumber to)
{
    HeapTuple wanted = copy_catalog_row(ATTNUM, ObjectIdGetDatum(model), Int16GetDatum(from));
    const auto target = cached_column(ATTNUM, wanted, Anum_pg_attribute_attstattarget);
    // Those that begin with pg_ are the server's, and describe that one column.
    List *chosen = NIL;
    for (DefElem *option : each<DefElem>(untransformRelOptions(
             cached_column(ATTNUM, wanted, Anum_pg_attribute_attoptions).value_or(0))))
        if (!std::string_view(option->defname).starts_with("pg_"))
            chosen = lappend(chosen, option);
    if (chosen == NIL && statistics_target(model, from) < 0)
        return;
    HeapTuple present = copy_catalog_row(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(to));
    std::optional<Datum> options = cached_column(ATTNUM, present, Anum_pg_attribute_attoptions);
    if (chosen != NIL)
        options = transformRelOptions(options.value_or(0), chosen, nullptr, nullptr, false, false);
    update_catalog_row(AttributeRelationId,
                       change_catalog_row(AttributeRelationId, present,
                                          {{Anum_pg_attribute_attstattarget, target},
                                           {Anum_pg_attribute_attoptions, options}}));
}

void copy_statistics_settings(Relation model, Relation table)
{
    for (AttrNumber column = 1; column <= RelationGetNumberOfAttributes(model); column++)
        copy_statistics_settings(RelationGetRelid(model), column, RelationGetRelid(table), column);
    copy_extended_statistics(model, table);
    CommandCounterIncrement();
}

void store_statistics(Oid relid, std::span<VacAttrStats *const> columns)
{
    Relation catalog = table_open(StatisticRelationId, RowExclusiveLock);
    CatalogIndexState indexes = CatalogOpenIndexes(catalog);
    for (const VacAttrStats *stats : columns) {
        if (!stats->stats_valid)
            continue;
        HeapTuple row = statistics_row(relid, *stats, RelationGetDescr(catalog));
        if (HeapTuple old =
                SearchSysCacheCopy3(STATRELATTINH, ObjectIdGetDatum(relid),
                                    Int16GetDatum(stats->tupattnum), BoolGetDatum(false)))
            CatalogTupleUpdateWithInfo(catalog, &old->t_self, row, indexes);
        else
            CatalogTupleInsertWithInfo(catalog, row, indexes);
    }
    CatalogCloseIndexes(indexes);
    table_close(catalog, RowExclusiveLock);
}

void trade_statistics(Relation a, Relation b)
{
    CatalogEdit columns(StatisticRelationId);
    move_column_statistics(a, b, columns);
    move_column_statistics(b, a, columns);
    columns.apply();
    if (a->rd_index != nullptr)
        return;
    CatalogEdit extended(StatisticExtDataRelationId);
    move_extended_statistics(a, b, extended);
    move_extended_statistics(b, a, extended);
    extended.apply();
}

} // namespace restock
