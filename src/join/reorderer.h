// Sorts each filled partition, then bounds it and carries values forward. This is for an order_by
// that reads the sparse side, and for carrying a dense column; the Filler does the rest as it goes.
#pragma once

#include "join/filler.h"
#include "join/row_sort.h"

namespace restock::join {

class Reorderer {
public:
    Reorderer(const JoinLayout &layout, Filler &filler, size_t memory);

    bool next(Datum *values, bool *nulls);
    void close();

private:
    bool load_partition();
    void put_row();

    Filler *filler_;
    int width_;
    bool bounded_;
    TupleTableSlot *filled_;
    ExprContext *expression_context_;
    Vector<ExprState *> order_;
    // Its rows are the result's columns, whether the row is a match, and the values of order_.
    RowSort *sort_;
    TupleTableSlot *sorted_;
    Cell *row_;
    Vector<CarriedValue> carried_;

    bool has_more_;
    uint64 rows_left_ = 0;
    uint64 matches_left_ = 0;
    bool has_matched_ = false;
};

} // namespace restock::join
