#include "storage/toaster.h"

#include "pg/catalog.h"
#include "storage/toast_writer.h"

extern "C" {
#include "access/detoast.h"
#include "access/heaptoast.h"
#include "catalog/dependency.h"
}

namespace restock {

Toaster::Toaster(Relation heap)
{
    const int columns = RelationGetNumberOfAttributes(heap);
    row_.ttc_rel = heap;
    row_.ttc_values = allocate<Datum>(columns);
    row_.ttc_isnull = allocate<bool>(columns);
    row_.ttc_attr = allocate_zeroed<ToastAttrInfo>(columns);
    if (OidIsValid(heap->rd_rel->reltoastrelid))
        writer_ = make<ToastWriter>(heap->rd_rel->reltoastrelid);
}

// The pointer does not tell its column, so this goes by all those of its table.
bool Toaster::was_offered_compression(Oid toast_table)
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

// The server would try again with each value that did not compress in its source. We try a few,
// since the source's storage may have been another when it got them.
void Toaster::compress(int column)
{
    constexpr uint64 one_in = 101; // a prime, so that it meets each column
    ToastAttrInfo &value = row_.ttc_attr[column];
    bool has_failed = false;
    if (value.tai_oldexternal != nullptr && VARATT_IS_EXTERNAL_ONDISK(value.tai_oldexternal)) {
        varatt_external pointer;
        VARATT_EXTERNAL_GET_POINTER(pointer, value.tai_oldexternal);
        has_failed = trusts_sources_ && was_offered_compression(pointer.va_toastrelid);
    }
    if (has_failed && failed_before_++ % one_in != 0) {
        value.tai_colflags |= TOASTCOL_INCOMPRESSIBLE;
        return;
    }
    toast_tuple_try_compression(&row_, column);
    if (has_failed && (value.tai_colflags & TOASTCOL_INCOMPRESSIBLE) == 0)
        trusts_sources_ = false;
}

bool Toaster::is_longer_than(size_t limit) const
{
    TupleDesc columns = RelationGetDescr(row_.ttc_rel);
    // The sum of the sizes may be more than the server will compute.
    for (int i = 0; i < columns->natts; i++)
        if (!row_.ttc_isnull[i] && TupleDescAttr(columns, i)->attlen == -1 &&
            VARSIZE_ANY(row_.ttc_values[i]) > BLCKSZ)
            return true;
    return header_size_ + heap_compute_data_size(columns, row_.ttc_values, row_.ttc_isnull) > limit;
}

// The column to deal with next, or -1 if there is none or the row fits.
int Toaster::largest(bool to_compress, bool of_main_storage, size_t limit)
{
    return (to_compress || writer_ != nullptr) && is_longer_than(limit)
               ? toast_tuple_find_biggest_attribute(&row_, to_compress, of_main_storage)
               : -1;
}

void Toaster::move_out(int column)
{
    auto *value = reinterpret_cast<varlena *>(DatumGetPointer(row_.ttc_values[column]));
    row_.ttc_values[column] = PointerGetDatum(writer_->add(value));
    uint8 &flags = row_.ttc_attr[column].tai_colflags;
    if ((flags & TOASTCOL_NEEDS_FREE) != 0)
        pfree(value);
    flags |= TOASTCOL_NEEDS_FREE | TOASTCOL_IGNORE;
    row_.ttc_flags |= TOAST_NEEDS_FREE;
}

// The order of the steps is the heap's, which cannot be given another writer.
HeapTuple Toaster::shrink(HeapTuple tuple)
{
    TupleDesc columns = RelationGetDescr(row_.ttc_rel);
    heap_deform_tuple(tuple, columns, row_.ttc_values, row_.ttc_isnull);
    header_size_ = tuple->t_data->t_hoff;
    toast_tuple_init(&row_);

    const size_t target = RelationGetToastTupleTarget(row_.ttc_rel, TOAST_TUPLE_TARGET);
    for (int column = 0; (column = largest(true, false, target)) >= 0;) {
        if (TupleDescAttr(columns, column)->attstorage == TYPSTORAGE_EXTENDED)
            compress(column);
        else
            row_.ttc_attr[column].tai_colflags |= TOASTCOL_INCOMPRESSIBLE;
        // That may spare the others their compression.
        if (writer_ != nullptr && header_size_ + row_.ttc_attr[column].tai_size > target)
            move_out(column);
    }
    for (int column = 0; (column = largest(false, false, target)) >= 0;)
        move_out(column);
    for (int column = 0; (column = largest(true, true, target)) >= 0;)
        toast_tuple_try_compression(&row_, column);
    for (int column = 0; (column = largest(false, true, TOAST_TUPLE_TARGET_MAIN)) >= 0;)
        move_out(column);

    HeapTuple stored = heap_form_tuple(columns, row_.ttc_values, row_.ttc_isnull);
    toast_tuple_cleanup(&row_);
    return stored;
}

void Toaster::copy_values_of(HeapTupleHeader header, uint32 length)
{
    TupleDesc columns = RelationGetDescr(row_.ttc_rel);
    HeapTupleData tuple{length, {}, InvalidOid, header};
    heap_deform_tuple(&tuple, columns, row_.ttc_values, row_.ttc_isnull);
    for (int i = 0; writer_ != nullptr && i < columns->natts; i++) {
        auto *pointer = reinterpret_cast<varlena *>(DatumGetPointer(row_.ttc_values[i]));
        if (row_.ttc_isnull[i] || TupleDescAttr(columns, i)->attlen != -1 ||
            !VARATT_IS_EXTERNAL(pointer))
            continue;
        varlena *value = detoast_external_attr(pointer);
        varlena *copy = writer_->add(value);
        memcpy(pointer, copy, TOAST_POINTER_SIZE);
        pfree(copy);
        pfree(value);
    }
}

void Toaster::finish()
{
    if (writer_ != nullptr)
        writer_->finish();
}

} // namespace restock
