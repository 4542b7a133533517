#include "pg/sql.h"

#include "pg/memory.h"

namespace restock {
namespace {

void register_rows(const SqlOptions &options)
{
    auto *rows = make<EphemeralNamedRelationData>();
    rows->md.name = pstrdup("restock_rows");
    rows->md.tupdesc = options.row_type;
    rows->md.enrtype = ENR_NAMED_TUPLESTORE;
    rows->md.enrtuples = static_cast<double>(tuplestore_tuple_count(options.rows));
    rows->reldata = options.rows;
    if (SPI_register_relation(rows) != SPI_OK_REL_REGISTER)
        elog(ERROR, "could not register rows with SPI");
}

SqlResult copy_result()
{
    SqlResult result;
    result.processed = SPI_processed;
    if (SPI_tuptable != nullptr) {
        result.columns = CreateTupleDescCopy(SPI_tuptable->tupdesc);
        result.rows = {allocate<HeapTuple>(SPI_tuptable->numvals), SPI_tuptable->numvals};
        for (size_t i = 0; i < result.rows.size(); i++)
            result.rows[i] = heap_copytuple(SPI_tuptable->vals[i]);
    }
    return result;
}

} // namespace

std::optional<Datum> SqlResult::value(size_t row, int column) const
{
    bool is_null = false;
    const Datum datum = heap_getattr(rows[row], column + 1, columns, &is_null);
    return is_null ? std::nullopt : std::optional(datum);
}

SqlResult run_sql(const char *sql, std::initializer_list<SqlParameter> parameters,
                  const SqlOptions &options)
{
    MemoryContext caller = CurrentMemoryContext;
    SPI_connect();
    if (options.rows != nullptr)
        register_rows(options);

    Vector<Oid> types;
    Vector<Datum> values;
    Vector<char> nulls;
    for (const SqlParameter &parameter : parameters) {
        types.push_back(parameter.type);
        values.push_back(parameter.value);
        nulls.push_back(parameter.is_null ? 'n' : ' ');
    }
    SPIPlanPtr plan = options.kept_plan != nullptr ? *options.kept_plan : nullptr;
    if (plan == nullptr) {
        plan = SPI_prepare(sql, static_cast<int>(types.size()), types.data());
        if (options.kept_plan != nullptr && SPI_keepplan(plan) == 0)
            *options.kept_plan = plan;
    }
    const int status =
        plan == nullptr ? SPI_result
                        : SPI_execute_snapshot(plan, values.data(), nulls.data(), options.snapshot,
                                               InvalidSnapshot, false, true, 0);
    if (status < 0)
        elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));

    SqlResult result;
    in_context(caller, [&] { result = copy_result(); });
    SPI_finish();
    return result;
}

} // namespace restock
