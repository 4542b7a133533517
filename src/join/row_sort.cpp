#include "join/row_sort.h"

extern "C" {
#include "catalog/pg_operator.h"
}

namespace restock::join {

RowSort::RowSort(TupleDesc columns)
{
    TupleDescInitEntry(columns, static_cast<AttrNumber>(columns->natts), "arrival", INT8OID, -1, 0);
    input_ = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
}

void RowSort::add_key(int column, Oid less, Oid collation, bool nulls_first)
{
    columns_.push_back(static_cast<AttrNumber>(column + 1));
    operators_.push_back(less);
    collations_.push_back(collation);
    nulls_first_.push_back(nulls_first);
}

void RowSort::begin(size_t memory)
{
    TupleDesc columns = input_->tts_tupleDescriptor;
    add_key(columns->natts - 1, Int8LessOperator, InvalidOid, false);
    sort_ = tuplesort_begin_heap(columns, static_cast<int>(columns_.size()), columns_.data(),
                                 operators_.data(), collations_.data(), nulls_first_.data(),
                                 kilobytes(memory), nullptr, TUPLESORT_NONE);
}

void RowSort::put()
{
    const int last = input_->tts_tupleDescriptor->natts - 1;
    values()[last] = Int64GetDatum(arrivals_++);
    nulls()[last] = false;
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
    ExecClearTuple(input_);
}

TupleTableSlot *RowSort::make_output_slot() const
{
    return MakeSingleTupleTableSlot(input_->tts_tupleDescriptor, &TTSOpsMinimalTuple);
}

} // namespace restock::join
