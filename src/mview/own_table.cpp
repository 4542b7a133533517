#include "mview/own_table.h"

extern "C" {
#include "commands/sequence.h"
}

namespace restock {

int32 next_mview_id()
{
    return static_cast<int32>(nextval_internal(own_relation("mview_ids"), false));
}

std::optional<Datum> OwnRow::optional(int column) const
{
    bool is_null = false;
    const Datum value = heap_getattr(tuple_, column + 1, RelationGetDescr(table_), &is_null);
    return is_null ? std::nullopt : std::optional(value);
}

Relation detail::open_own_table(const char *name, LOCKMODE mode)
{
    const Oid relid = own_relation(name);
    if (!OidIsValid(relid))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("table \"restock.%s\" of extension pg_restock does not exist", name));
    return table_open(relid, mode);
}

SysScanDesc detail::begin_own_scan(Relation table, std::optional<Datum> key, Snapshot snapshot)
{
    if (!key.has_value())
        return systable_beginscan(table, InvalidOid, false, snapshot, 0, nullptr);
    const bool by_oid = TupleDescAttr(RelationGetDescr(table), 0)->atttypid != INT4OID;
    ScanKeyData condition;
    ScanKeyInit(&condition, 1, BTEqualStrategyNumber, by_oid ? F_OIDEQ : F_INT4EQ, *key);
    List *indexes = RelationGetIndexList(table);
    const Oid index = linitial_oid(indexes);
    list_free(indexes);
    return systable_beginscan(table, index, true, snapshot, 1, &condition);
}

void insert_own_row(const char *name, std::initializer_list<std::optional<Datum>> values)
{
    std::array<Datum, 16> datums{};
    std::array<bool, 16> nulls{};
    Relation table = detail::open_own_table(name, RowExclusiveLock);
    if (RelationGetNumberOfAttributes(table) != static_cast<int>(values.size()))
        elog(ERROR, "table \"%s\" does not match the library", name);
    size_t column = 0;
    for (const std::optional<Datum> &value : values) {
        datums[column] = value.value_or(0);
        nulls[column++] = !value.has_value();
    }
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), datums.data(), nulls.data());
    CatalogTupleInsert(table, tuple);
    heap_freetuple(tuple);
    table_close(table, NoLock);
}

Datum int8_array(std::span<const int64> values)
{
    Vector<Datum> elements;
    for (const int64 value : values)
        elements.push_back(Int64GetDatum(value));
    return PointerGetDatum(construct_array(elements.data(), static_cast<int>(elements.size()),
                                           INT8OID, sizeof(int64), FLOAT8PASSBYVAL,
                                           TYPALIGN_DOUBLE));
}

std::span<int64> copy_int8_array(Datum array)
{
    ArrayType *copy = DatumGetArrayTypePCopy(array);
    return {reinterpret_cast<int64 *>(ARR_DATA_PTR(copy)),
            static_cast<size_t>(ArrayGetNItems(ARR_NDIM(copy), ARR_DIMS(copy)))};
}

} // namespace restock
