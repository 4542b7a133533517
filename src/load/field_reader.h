// Reads a field as a value of a type: common spellings directly, others by the input function.
#pragma once

#include "load/layout.h"

#include "core/date_mask.h"

namespace restock {

inline bool is_date_type(Oid type)
{
    return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

inline bool is_number_type(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID ||
           type == FLOAT4OID || type == FLOAT8OID;
}

struct FieldTarget {
    const char *column; // for messages
    Oid type;           // not a domain
    int32 typmod;
    Oid role; // that runs the input function

    static FieldTarget column_of(Relation table, int index);
};

struct Spelling {
    // An Oracle mask, for dates and timestamps. Without one, 01/02/2024 is a fault.
    const char *date_format = nullptr;
    char decimal_mark = '.';
    char group_mark = '\0';
    // Whether a fault's reason may name the arguments of restock.load().
    bool suggests_options = false;
    // Oracle's NUMBER has no NaN and no infinity.
    bool finite_numerics = false;
};

// As of today. Raises 22007 for an invalid mask.
const core::DateMask *compile_date_mask(const char *text);

// The encoding must outlive the reader.
ValueReader *make_field_reader(int field, const FieldTarget &target, const Encoding &encoding,
                               const Spelling &spelling = {});

} // namespace restock
