// The server's sort, filled through a virtual slot.
#pragma once

#include "join/cell.h"

extern "C" {
#include "utils/tuplesort.h"
}

namespace restock::join {

class RowSort {
public:
    // Rows that tie keep their order of arrival, for which this uses the last column.
    explicit RowSort(TupleDesc columns);

    void add_key(int column, Oid less, Oid collation, bool nulls_first);
    void begin(size_t memory);

    // Fill these, but for the last column, and then put().
    Datum *values() const { return input_->tts_values; }
    bool *nulls() const { return input_->tts_isnull; }
    void put();

    Tuplesortstate *state() const { return sort_; }
    TupleTableSlot *make_output_slot() const;

private:
    TupleTableSlot *input_;
    Vector<AttrNumber> columns_;
    Vector<Oid> operators_;
    Vector<Oid> collations_;
    Vector<bool> nulls_first_;
    Tuplesortstate *sort_ = nullptr;
    int64 arrivals_ = 0;
};

} // namespace restock::join
