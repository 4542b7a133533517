#include "load/set_aside.h"

#include "check/session_rows.h"
#include "pg/function.h"
#include "pg/sql.h"

namespace restock {
namespace {

constexpr std::array<Oid, 10> column_types{INT8OID,  INT4OID,     TEXTOID,      INT8OID,
                                           BOOLOID,  REGCLASSOID, TEXTARRAYOID, TEXTARRAYOID,
                                           BYTEAOID, INT4OID};

SessionRows records;
uint64 latest_load = 0;

} // namespace

SetAside::SetAside() : load_(++latest_load)
{
    TupleDesc row_type = CreateTemplateTupleDesc(column_types.size());
    for (size_t i = 0; i < column_types.size(); i++)
        TupleDescInitEntry(row_type, static_cast<AttrNumber>(i + 1), nullptr, column_types[i], -1,
                           0);
    records.begin(row_type);
}

void SetAside::add(const core::Record &record, const char *file, int table_number, Oid target,
                   std::span<const Violation> violations) const
{
    if (load_ != latest_load)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a load with a bad file or a discard file cannot run another load"));
    const bool discarded = !OidIsValid(target);
    const std::array<Datum, column_types.size()> values{
        record.number,
        Int32GetDatum(record.file + 1),
        CStringGetTextDatum(file),
        Int64GetDatum(record.line),
        BoolGetDatum(discarded),
        ObjectIdGetDatum(target),
        violation_texts(violations, &Violation::constraint),
        violation_texts(violations, &Violation::reason),
        PointerGetDatum(
            cstring_to_text_with_len(record.bytes.data(), static_cast<int>(record.bytes.size()))),
        Int32GetDatum(table_number)};
    const std::array<bool, column_types.size()> nulls{false,     false, false, false, false,
                                                      discarded, false, false, false, discarded};
    records.add(values.data(), nulls.data());
}

RESTOCK_FUNCTION(set_aside_records)
{
    begin_result(fcinfo);
    const auto *result = reinterpret_cast<ReturnSetInfo *>(fcinfo->resultinfo);
    if (Tuplestorestate *rows = records.read())
        for_each_stored_row(rows, records.row_type(), [&](Datum *values, bool *nulls) {
            tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
        });
    return 0;
}

} // namespace restock
