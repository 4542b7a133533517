// Puts the query's rows into the layout of the view's table, and leaves out those in its history.
#pragma once

#include "mview/compute.h"
#include "mview/grouping.h"
#include "mview/history.h"

extern "C" {
#include "access/tupconvert.h"
}

namespace restock {

class TableSink : public RowSink {
public:
    void add(const Datum *values, const bool *nulls) final
    {
        ExecClearTuple(row_);
        for (size_t i = 0; i < survey_.columns.size(); i++) {
            row_->tts_values[survey_.columns[i] - 1] = values[i];
            row_->tts_isnull[survey_.columns[i] - 1] = nulls[i];
        }
        ExecStoreVirtualTuple(row_);
        if (history_ == nullptr || !history_->holds(row_))
            add_computed(row_, has_masks_ ? DatumGetInt32(values[survey_.columns.size()]) : 0);
    }

protected:
    TableSink(const Survey &survey, const History *history)
        : survey_(survey), history_(history), view_(table_open(survey.mview.table, NoLock)),
          has_masks_(records_groupings(survey.definition.query)), row_(virtual_row(view_))
    {
    }
    ~TableSink() = default;

    static TupleTableSlot *virtual_row(Relation table)
    {
        TupleTableSlot *row =
            MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(table)), &TTSOpsVirtual);
        std::fill_n(row->tts_isnull, RelationGetNumberOfAttributes(table), true);
        return row;
    }

    virtual void add_computed(TupleTableSlot *row, int32 mask) = 0;

    // Visits the rows that a leaf of the view had, in the view's layout, with whether they are
    // history.
    template <typename Visit>
    void scan_stored(Oid leaf, Visit &&visit)
    {
        Relation table = table_open(leaf, NoLock);
        AttrMap *columns = build_attrmap_by_name(RelationGetDescr(table), RelationGetDescr(view_));
        table_close(table, NoLock);
        TupleTableSlot *row = virtual_row(view_);
        scan_rows(leaf, survey_.snapshot, [&](TupleTableSlot *stored) {
            execute_attr_map_slot(columns, stored, row);
            visit(row, history_ != nullptr && history_->holds(row));
        });
    }

    const Survey &survey_;
    const History *history_;
    Relation view_;
    bool has_masks_;

private:
    TupleTableSlot *row_;
};

} // namespace restock
