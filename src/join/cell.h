// The values that a join passes around.
#pragma once

#include "pg/memory.h"

namespace restock::join {

struct Cell {
    Datum value;
    bool is_null;
};
inline constexpr Cell null_cell{0, true};

// Dense rows are numbered from 0 in their output order. A sparse row that matches none has
// no_match, which sorts last.
using Position = int32;
inline constexpr Position no_match = PG_INT32_MAX;

// A column's last value that was not NULL.
class CarriedValue {
public:
    CarriedValue(int cell, const FormData_pg_attribute &column)
        : cell_(cell), length_(column.attlen), by_value_(column.attbyval)
    {
    }

    void apply(Cell *row)
    {
        Cell &cell = row[cell_];
        if (!cell.is_null) {
            forget();
            last_ = cell;
            if (!by_value_)
                in_context(context_, [&] { last_.value = datumCopy(cell.value, false, length_); });
        }
        cell = last_;
    }

    void clear(Cell *row)
    {
        forget();
        row[cell_] = null_cell;
    }

private:
    void forget()
    {
        if (!by_value_ && !last_.is_null)
            pfree(DatumGetPointer(last_.value));
        last_ = null_cell;
    }

    MemoryContext context_ = CurrentMemoryContext;
    Cell last_ = null_cell;
    int cell_;
    int16 length_;
    bool by_value_;
};

// For the server's sorts and stores, which count in kilobytes.
inline int kilobytes(size_t bytes)
{
    return static_cast<int>(std::max<size_t>(bytes / 1024, 64));
}

} // namespace restock::join
