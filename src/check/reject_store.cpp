#include "check/reject_store.h"

#include "pg/types.h"

namespace restock {
namespace {

// Each violation is followed by its strings.
Datum pack_violations(const Vector<Violation> &violations)
{
    StringInfoData bytes;
    initStringInfo(&bytes);
    appendStringInfoSpaces(&bytes, VARHDRSZ);
    for (const Violation &violation : violations) {
        appendBinaryStringInfo(&bytes, reinterpret_cast<const char *>(&violation),
                               sizeof violation);
        for (const char *string : {violation.constraint, violation.reason})
            appendBinaryStringInfo(&bytes, string, static_cast<int>(strlen(string)) + 1);
    }
    SET_VARSIZE(bytes.data, bytes.len);
    return PointerGetDatum(bytes.data);
}

Vector<Violation> unpack_violations(std::string_view bytes)
{
    Vector<Violation> violations;
    for (const char *next = bytes.data(); next < bytes.data() + bytes.size();) {
        Violation &violation = violations.push_back({});
        memcpy(&violation, next, sizeof violation);
        violation.constraint = next + sizeof violation;
        violation.reason = violation.constraint + strlen(violation.constraint) + 1;
        next = violation.reason + strlen(violation.reason) + 1;
    }
    return violations;
}

// The record is followed by its bytes.
std::optional<Datum> pack_origin(const core::Record &record)
{
    if (record.bytes.empty())
        return std::nullopt;
    const size_t size = VARHDRSZ + sizeof record + record.bytes.size();
    char *packed = allocate<char>(size);
    SET_VARSIZE(packed, size);
    memcpy(VARDATA(packed), &record, sizeof record);
    record.bytes.copy(VARDATA(packed) + sizeof record, record.bytes.size());
    return PointerGetDatum(packed);
}

core::Record unpack_origin(std::optional<Datum> packed)
{
    core::Record record;
    if (!packed)
        return record;
    memcpy(&record, varlena_bytes(*packed).data(), sizeof record);
    record.bytes = varlena_bytes(*packed).substr(sizeof record);
    record.fault = nullptr;
    return record;
}

} // namespace

TupleDesc RejectRow::row_type_for(TupleDesc target)
{
    TupleDesc row_type = CreateTemplateTupleDesc(target->natts + extras);
    AttrNumber count = 0;
    const auto add_column = [&](Oid type, int32 typmod) {
        const char *name = psprintf("c%d", count);
        TupleDescInitEntry(row_type, ++count, name, type, typmod, 0);
    };
    for (int i = 0; i < target->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(target, i);
        int32 typmod = column.attisdropped ? -1 : column.atttypmod;
        const Oid type =
            column.attisdropped ? INT4OID : getBaseTypeAndTypmod(column.atttypid, &typmod);
        add_column(type, typmod);
    }
    for (const Oid type : {INT4OID, INT8OID, TEXTOID, INT8OID, TEXTOID, BYTEAOID, BYTEAOID})
        add_column(type, -1);
    return row_type;
}

RejectRow::RejectRow(TupleDesc row_type)
    : slot_(MakeSingleTupleTableSlot(row_type, &TTSOpsMinimalTuple)),
      target_columns_(row_type->natts - extras)
{
}

MinimalTuple RejectRow::form(int tag, const Reject &reject) const
{
    Datum *values = allocate<Datum>(target_columns_ + extras);
    bool *nulls = allocate<bool>(target_columns_ + extras);
    std::copy_n(reject.values, target_columns_, values);
    std::copy_n(reject.nulls, target_columns_, nulls);
    const auto set = [&](Extra column, std::optional<Datum> value) {
        values[target_columns_ + column] = value.value_or(0);
        nulls[target_columns_ + column] = !value;
    };
    set(tag_number, Int32GetDatum(tag));
    set(id, reject.id);
    set(source, optional_text(reject.source));
    set(line, reject.line);
    set(record, optional_text(reject.record));
    set(violations, pack_violations(reject.violations));
    set(origin, pack_origin(reject.origin));
    return heap_form_minimal_tuple(slot_->tts_tupleDescriptor, values, nulls);
}

std::optional<Datum> RejectRow::extra(Extra column) const
{
    bool is_null = false;
    const Datum value = slot_getattr(slot_, target_columns_ + column + 1, &is_null);
    return is_null ? std::nullopt : std::optional(value);
}

int RejectRow::tag() const
{
    return DatumGetInt32(never_null(tag_number));
}

Reject RejectRow::read() const
{
    slot_getallattrs(slot_);
    const auto string = [&](Extra column) {
        const std::optional<Datum> value = extra(column);
        return value ? TextDatumGetCString(*value) : nullptr;
    };
    return {never_null(id),    slot_->tts_values,
            slot_->tts_isnull, unpack_violations(varlena_bytes(never_null(violations))),
            string(source),    extra(line),
            string(record),    unpack_origin(extra(origin))};
}

RejectStore::RejectStore(TupleDesc row_type)
    : rows_(tuplestore_begin_heap(false, false, spool_memory_kb())), row_(row_type)
{
}

void RejectStore::add(int tag, const Reject &reject)
{
    tuplestore_puttupleslot(rows_,
                            ExecStoreMinimalTuple(row_.form(tag, reject), row_.slot(), false));
}

// A statement that reads the store leaves a read pointer of its own selected.
void RejectStore::rewind()
{
    tuplestore_select_read_pointer(rows_, 0);
    tuplestore_rescan(rows_);
}

bool RejectStore::next()
{
    CHECK_FOR_INTERRUPTS();
    bool found = false;
    in_context(row_.slot()->tts_mcxt,
               [&] { found = tuplestore_gettupleslot(rows_, true, true, row_.slot()); });
    return found;
}

} // namespace restock
