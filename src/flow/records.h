// Reading and writing the tables of flows and models, to which users have no write access.
#pragma once

#include "pg/memory.h"
#include "pg/sql.h"

namespace restock {

// Read the values before the transaction ends: they may be stored out of line.
struct Records : SqlResult {
    // These give nullptr, zero or false for NULL.
    char *string(size_t row, int column) const;
    int32 integer(size_t row, int column) const { return DatumGetInt32(datum(row, column)); }
    int64 bigint(size_t row, int column) const { return DatumGetInt64(datum(row, column)); }
    bool boolean(size_t row, int column) const { return DatumGetBool(datum(row, column)); }
    Datum datum(size_t row, int column) const { return value(row, column).value_or(0); }
};

// Runs a statement of ours as the tables' owner. It sees all that is committed, at any isolation
// level. Its plan is kept, so its text must hold no value.
Records record_sql(const char *sql, std::initializer_list<SqlParameter> parameters);

// nullptr and nullopt are NULL.
SqlParameter text_value(const char *text);
SqlParameter text_array_value(std::span<const char *const> texts);
SqlParameter integer_value(int32 number);
SqlParameter bigint_value(std::optional<int64> number);
SqlParameter boolean_value(bool truth);
SqlParameter time_value(std::optional<TimestampTz> time);
SqlParameter caller_value(); // the current role

// Raises 22004 for a NULL, or a NULL element.
Datum array_arg(FunctionCallInfo fcinfo, int number);

} // namespace restock
