#include "storage/layout.h"

#include "pg/names.h"

namespace restock {

bool same_layout(TupleDesc a, TupleDesc b)
{
    if (a->natts != b->natts)
        return false;
    for (int i = 0; i < a->natts; i++) {
        const FormData_pg_attribute &first = *TupleDescAttr(a, i);
        const FormData_pg_attribute &second = *TupleDescAttr(b, i);
        // Old tuples still hold a dropped column's values, to be stepped over.
        if (first.attisdropped != second.attisdropped || first.attlen != second.attlen ||
            first.attalign != second.attalign ||
            (!first.attisdropped && strcmp(column_name(a, i), column_name(b, i)) != 0))
            return false;
    }
    return true;
}

RowLayout::RowLayout(TupleDesc from, TupleDesc to)
    : same_(same_layout(from, to)), input_values_(allocate<Datum>(from->natts)),
      input_nulls_(allocate<bool>(from->natts)), values_(allocate<Datum>(to->natts)),
      nulls_(allocate<bool>(to->natts))
{
    for (int i = 0; i < to->natts; i++) {
        const bool dropped = TupleDescAttr(to, i)->attisdropped;
        inputs_.push_back(dropped ? -1 : (same_ ? i : find_column(from, column_name(to, i))));
    }
}

void RowLayout::convert()
{
    for (size_t i = 0; i < inputs_.size(); i++) {
        nulls_[i] = inputs_[i] < 0 || input_nulls_[inputs_[i]];
        values_[i] = nulls_[i] ? 0 : input_values_[inputs_[i]];
    }
}

} // namespace restock
