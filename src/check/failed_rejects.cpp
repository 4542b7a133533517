#include "check/failed_rejects.h"

#include "check/rejects_table.h"
#include "check/session_rows.h"
#include "pg/function.h"
#include "pg/sql.h"

namespace restock {
namespace {

SessionRows failed_rejects;
const char *failed_rejects_table = nullptr; // set once they are all there

} // namespace

void keep_failed_rejects(const char *table, TupleDesc row_type, Tuplestorestate *rows)
{
    forget_failed_rejects();
    failed_rejects.begin(row_type);
    for_each_stored_row(rows, row_type, [](const Datum *values, const bool *nulls) {
        failed_rejects.add(values, nulls);
    });
    failed_rejects_table = MemoryContextStrdup(failed_rejects.memory(), table);
}

uint64 save_failed_rejects()
{
    Tuplestorestate *rows = failed_rejects_table != nullptr ? failed_rejects.read() : nullptr;
    if (rows == nullptr)
        return 0;
    // The table's triggers could make another call fail, which would forget the rows under us.
    SessionRows saving = std::exchange(failed_rejects, {});
    const char *table = std::exchange(failed_rejects_table, nullptr);
    PG_TRY();
    {
        LockBudget locks = LockBudget::from_setting();
        insert_rejects(prepare_rejects_table(table, saving.row_type(), locks), saving.row_type(),
                       rows);
    }
    PG_CATCH();
    {
        forget_failed_rejects();
        failed_rejects = saving;
        failed_rejects_table = table;
        PG_RE_THROW();
    }
    PG_END_TRY();
    const uint64 count = tuplestore_tuple_count(rows);
    saving.forget();
    return count;
}

void forget_failed_rejects()
{
    failed_rejects_table = nullptr;
    failed_rejects.forget();
}

RESTOCK_FUNCTION(save_failed_rejects)
{
    (void)fcinfo;
    require_writable("restock.save_failed_rejects()");
    return Int64GetDatum(static_cast<int64>(save_failed_rejects()));
}

} // namespace restock
