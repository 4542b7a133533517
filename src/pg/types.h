// What the fast paths know about built-in types. Anything else goes to the server's functions.
#pragma once

#include "pg/server.h"

namespace restock {

// Types whose Datum, read as a signed 64-bit number, orders and equates as the type does.
// Members of one family compare with each other in the same way.
enum class IntegerFamily { none, number, date, timestamp, timestamptz, time };

inline IntegerFamily integer_family(Oid type)
{
    static_assert(SIZEOF_DATUM == 8, "pg_restock needs a 64-bit platform");
    switch (type) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return IntegerFamily::number;
    case DATEOID:
        return IntegerFamily::date;
    case TIMESTAMPOID:
        return IntegerFamily::timestamp;
    case TIMESTAMPTZOID:
        return IntegerFamily::timestamptz;
    case TIMEOID:
        return IntegerFamily::time;
    default:
        return IntegerFamily::none;
    }
}

inline bool same_integer_family(Oid a, Oid b)
{
    return integer_family(a) != IntegerFamily::none && integer_family(a) == integer_family(b);
}

// Users can define operators and operator classes of their own on a built-in type.
inline bool is_builtin(Oid object)
{
    return object < FirstGenbkiObjectId;
}

// A function may return a narrow value with anything in the Datum's upper bytes. This gives the
// form that reading it from a tuple would, which as_integer() and value_image() need.
inline Datum as_stored(Datum value, int length)
{
    const int unused_bits = 8 * (SIZEOF_DATUM - length);
    return static_cast<Datum>(static_cast<int64>(value << unused_bits) >> unused_bits);
}

inline int64 as_integer(Datum value)
{
    return static_cast<int64>(value);
}

// Whether a varlena's bytes can be read where they are.
inline bool is_plain_varlena(Datum value)
{
    const char *pointer = DatumGetPointer(value);
    return VARATT_IS_4B_U(pointer) || (VARATT_IS_1B(pointer) && !VARATT_IS_1B_E(pointer));
}

inline std::string_view varlena_bytes(Datum value)
{
    const char *pointer = DatumGetPointer(value);
    return {VARDATA_ANY(pointer), VARSIZE_ANY_EXHDR(pointer)};
}

// The bytes that make up a value; equal bytes mean equal values. The view of a by-value type points
// at the argument. A toasted value is fetched into the current memory context.
inline std::string_view value_image(const Datum &value, const FormData_pg_attribute &column)
{
    if (column.attbyval)
        return {reinterpret_cast<const char *>(&value), sizeof value};
    if (column.attlen > 0)
        return {DatumGetPointer(value), static_cast<size_t>(column.attlen)};
    return varlena_bytes(is_plain_varlena(value) ? value
                                                 : PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)));
}

inline bool has_varlena_column(TupleDesc columns)
{
    for (int i = 0; i < columns->natts; i++)
        if (TupleDescAttr(columns, i)->attlen == -1)
            return true;
    return false;
}

inline char *value_text(Datum value, Oid type)
{
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &function, &is_varlena);
    return OidOutputFunctionCall(function, value);
}

// A null pointer gives NULL.
inline std::optional<Datum> optional_text(const char *string)
{
    return string != nullptr ? std::optional(CStringGetTextDatum(string)) : std::nullopt;
}

} // namespace restock
