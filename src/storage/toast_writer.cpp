#include "storage/toast_writer.h"

#include "pg/types.h"

extern "C" {
#include "access/detoast.h"
#include "access/heaptoast.h"
}

namespace restock {

ToastWriter::ToastWriter(Oid toast_table)
    : table_(table_open(toast_table, RowExclusiveLock)),
      index_(index_open(linitial_oid(RelationGetIndexList(table_)), RowExclusiveLock)),
      chunks_(table_)
{
}

// All the table's values are ours, so an id is free until the server's counter comes round.
Oid ToastWriter::next_value_id()
{
    const Oid id = GetNewObjectId();
    if (!OidIsValid(first_id_))
        first_id_ = id;
    else if (id - first_id_ <= last_id_ - first_id_)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the server's OID counter came round while large values were being written"),
                errhint("Load fewer rows in one call."));
    return last_id_ = id;
}

varlena *ToastWriter::add(varlena *value)
{
    std::string_view bytes = varlena_bytes(PointerGetDatum(value));
    varatt_external place{};
    place.va_rawsize = static_cast<int32>(toast_raw_datum_size(PointerGetDatum(value)));
    place.va_extinfo = bytes.size();
    if (VARATT_IS_COMPRESSED(value))
        VARATT_EXTERNAL_SET_SIZE_AND_COMPRESS_METHOD(place, bytes.size(),
                                                     VARDATA_COMPRESSED_GET_COMPRESS_METHOD(value));
    place.va_valueid = next_value_id();
    place.va_toastrelid = RelationGetRelid(table_);

    PGAlignedBlock chunk;
    std::array<Datum, 3> row{ObjectIdGetDatum(place.va_valueid), 0, PointerGetDatum(chunk.data)};
    std::array<bool, 3> nulls{};
    for (int32 number = 0; !bytes.empty(); number++) {
        const size_t size = bytes.copy(VARDATA(chunk.data), TOAST_MAX_CHUNK_SIZE);
        bytes.remove_prefix(size);
        SET_VARSIZE(chunk.data, VARHDRSZ + size);
        row[1] = Int32GetDatum(number);
        chunks_.add(row.data(), nulls.data());
        // A check for duplicates could read pages that are not written yet.
        ItemPointerData tid = chunks_.last_place();
        index_insert(index_, row.data(), nulls.data(), &tid, table_, UNIQUE_CHECK_NO, false,
                     nullptr);
    }

    auto *pointer = static_cast<varlena *>(palloc(TOAST_POINTER_SIZE));
    SET_VARTAG_EXTERNAL(pointer, VARTAG_ONDISK);
    memcpy(VARDATA_EXTERNAL(pointer), &place, sizeof place);
    return pointer;
}

void ToastWriter::finish()
{
    if (chunks_.rows() > 0)
        chunks_.finish();
    index_close(index_, NoLock);
    table_close(table_, NoLock);
}

} // namespace restock
