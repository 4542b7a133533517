// Rows of one table in the layout of another that has the same columns, by name.
#pragma once

#include "pg/memory.h"

namespace restock {

// Whether a tuple of one reads the same under the other, given that columns of one name have one
// base type.
bool same_layout(TupleDesc a, TupleDesc b);

class RowLayout {
public:
    // `from` may have more columns.
    RowLayout(TupleDesc from, TupleDesc to);

    bool is_same() const { return same_; }

    // Fill these, call convert(), and read the result.
    Datum *input_values() const { return input_values_; }
    bool *input_nulls() const { return input_nulls_; }
    void convert();
    Datum *values() const { return values_; }
    bool *nulls() const { return nulls_; }

private:
    bool same_;
    Vector<int> inputs_; // -1 for a dropped column
    Datum *input_values_;
    bool *input_nulls_;
    Datum *values_;
    bool *nulls_;
};

} // namespace restock
