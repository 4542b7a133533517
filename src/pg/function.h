// Arguments and results of SQL-callable functions.
#pragma once

#include "pg/memory.h"

// Defines the C-linkage function restock_NAME.
#define RESTOCK_FUNCTION(name)                                                                     \
    extern "C" {                                                                                   \
    PG_FUNCTION_INFO_V1(restock_##name);                                                           \
    }                                                                                              \
    extern "C" Datum restock_##name(PG_FUNCTION_ARGS)

namespace restock {

// Functions are not STRICT: a NULL from a failed look-up must not turn a load into a no-op.
// These raise 22004 for a NULL, naming the argument.
Datum required_arg(FunctionCallInfo fcinfo, int number);
Oid relation_arg(FunctionCallInfo fcinfo, int number);
bool bool_arg(FunctionCallInfo fcinfo, int number);
char *text_arg(FunctionCallInfo fcinfo, int number);

// nullptr for NULL.
char *optional_text_arg(FunctionCallInfo fcinfo, int number);

// The position of the argument's text among the choices; anything else raises 22023.
int choice_arg(FunctionCallInfo fcinfo, int number, std::initializer_list<const char *> choices);

// The values of a VARIADIC "any" argument. An untyped literal has type UNKNOWNOID and is a cstring.
struct AnyValue {
    Datum value;
    Oid type;
    bool is_null;
};
Vector<AnyValue> variadic_args(FunctionCallInfo fcinfo, int first);

// Converts as an assignment would, or reads a string; any other type raises 42804.
Datum convert_value(const AnyValue &value, Oid type, int32 typmod = -1);

// Adds a row to the result of a RETURNS TABLE function. One that may return no row calls
// begin_result() first.
using ResultValue = std::optional<Datum>;
void begin_result(FunctionCallInfo fcinfo);
void return_row(FunctionCallInfo fcinfo, std::initializer_list<ResultValue> values);

Datum regclass_array(std::span<const Oid> relations);

// Raises 25006 or 25000 in a read-only transaction, on a standby and in parallel mode.
void require_writable(const char *call);

} // namespace restock
