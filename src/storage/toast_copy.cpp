#include "storage/toast_copy.h"

#include "pg/catalog.h"
#include "pg/wal_writer.h"

extern "C" {
#include "access/detoast.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/toast_internals.h"
#include "catalog/dependency.h"
}

namespace restock {

ToastCopier::ToastCopier(Relation to)
    : to_(to), values_(allocate<Datum>(RelationGetNumberOfAttributes(to))),
      nulls_(allocate<bool>(RelationGetNumberOfAttributes(to)))
{
}

// Calls visit(column, pointer).
template <typename Visit>
void ToastCopier::for_each_pointer(HeapTupleData tuple, Visit &&visit)
{
    TupleDesc columns = RelationGetDescr(to_);
    heap_deform_tuple(&tuple, columns, values_, nulls_);
    for (int i = 0; i < columns->natts; i++) {
        auto *value = reinterpret_cast<varlena *>(DatumGetPointer(values_[i]));
        if (!nulls_[i] && TupleDescAttr(columns, i)->attlen == -1 && VARATT_IS_EXTERNAL(value))
            visit(*TupleDescAttr(columns, i), value);
    }
}

// The pointer does not tell its column, so this goes by all those of its table.
bool ToastCopier::was_offered_compression(Oid toast_table)
{
    if (std::exchange(last_toast_table_, toast_table) == toast_table)
        return last_compresses_;
    Oid owner = InvalidOid;
    int32 no_column = 0;
    last_compresses_ = sequenceIsOwned(toast_table, DEPENDENCY_INTERNAL, &owner, &no_column);
    for (AttrNumber number = 1; last_compresses_; number++) {
        HeapTuple row = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(owner), Int16GetDatum(number));
        if (row == nullptr)
            break;
        last_compresses_ = form_of<Form_pg_attribute>(row)->attstorage != TYPSTORAGE_EXTERNAL;
    }
    return last_compresses_;
}

bool ToastCopier::stores_alike(HeapTuple tuple)
{
    bool alike = OidIsValid(to_->rd_rel->reltoastrelid) && tuple->t_len <= TOAST_TUPLE_THRESHOLD;
    for_each_pointer(*tuple, [&](const FormData_pg_attribute &column, varlena *value) {
        varatt_external pointer;
        alike &= VARATT_IS_EXTERNAL_ONDISK(value) && column.attstorage != TYPSTORAGE_PLAIN &&
                 column.attstorage != TYPSTORAGE_MAIN;
        if (!alike)
            return;
        VARATT_EXTERNAL_GET_POINTER(pointer, value);
        // A short value may fit here, beside fewer columns.
        alike = VARATT_EXTERNAL_GET_EXTSIZE(pointer) > TOAST_TUPLE_THRESHOLD &&
                (VARATT_EXTERNAL_IS_COMPRESSED(pointer) ||
                 was_offered_compression(pointer.va_toastrelid));
    });
    return alike;
}

// A TOAST pointer has a fixed size. Its rows need no freezing: whoever can see the tuple can see
// them.
void ToastCopier::copy_values_of(HeapTupleHeader header, uint32 length)
{
    for_each_pointer({length, {}, InvalidOid, header}, [&](const FormData_pg_attribute & /*column*/,
                                                           varlena *pointer) {
        varlena *value = detoast_external_attr(pointer);
        const Datum copy = toast_save_datum(to_, PointerGetDatum(value), nullptr,
                                            HEAP_INSERT_SKIP_FSM | HEAP_INSERT_NO_LOGICAL);
        memcpy(pointer, DatumGetPointer(copy), TOAST_POINTER_SIZE);
        pfree(DatumGetPointer(copy));
        pfree(value);
        wake_wal_writer();
    });
}

} // namespace restock
