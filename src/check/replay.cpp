#include "check/replay.h"

#include "check/rejects_table.h"
#include "pg/arrays.h"
#include "pg/names.h"

namespace restock {
namespace {

// A malformed record left no values, and is no row of NULLs.
void reject_if_still_empty(RowBatch &batch, int row)
{
    TupleDesc source = batch.source.row_type();
    for (int i = 0; i < source->natts; i++)
        if (!is_reject_column(column_name(source, i)) && !batch.source.column(i).nulls[row])
            return;
    batch.reject_record(row, "The record was malformed, and its columns are still null.");
}

void reject_if_still_null(RowBatch &batch, int row, const char *column)
{
    TupleDesc target = batch.target.row_type();
    const int to = find_column(target, column);
    const int from = find_column(batch.source.row_type(), column);
    if (to >= 0 && from >= 0 && TupleDescAttr(target, to)->attgenerated == '\0' &&
        batch.source.column(from).nulls[row])
        batch.reject_value(
            row, to, ERRCODE_INVALID_TEXT_REPRESENTATION,
            psprintf("The value in column \"%s\" did not convert and is still null.", column));
}

} // namespace

bool is_replay(TupleDesc source, TupleDesc target)
{
    return is_rejects_table(source) && !is_rejects_table(target);
}

void reject_uncorrected(RowBatch &batch)
{
    const Column &broken = batch.source.column(
        find_column(batch.source.row_type(), reject_column_name(RejectColumn::constraints)));
    for (int row = 0; row < batch.size(); row++) {
        if (broken.nulls[row])
            continue;
        for (const std::string_view name : text_elements(broken.values[row])) {
            if (name == record_format_constraint)
                reject_if_still_empty(batch, row);
            else if (name.ends_with(value_constraint_suffix))
                reject_if_still_null(
                    batch, row,
                    pnstrdup(name.data(), name.size() - strlen(value_constraint_suffix)));
        }
    }
}

} // namespace restock
