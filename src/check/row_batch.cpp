#include "check/row_batch.h"

#include "pg/arrays.h"
#include "pg/names.h"
#include "storage/layout.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace restock {

Violation value_violation(TupleDesc columns, int column, int sqlstate, const char *reason)
{
    return {Violation::Kind::conversion, sqlstate,
            psprintf("%s%s", column_name(columns, column), value_constraint_suffix), reason};
}

Datum violation_texts(std::span<const Violation> violations, const char *Violation::*member)
{
    Vector<const char *> texts;
    for (const Violation &violation : violations)
        texts.push_back(violation.*member);
    return text_array(texts);
}

RowView::RowView(TupleBatch &tuples, TupleDesc row_type)
    : tuples_(&tuples), row_type_(CreateTupleDescCopy(row_type)),
      origins_(allocate<Origin>(row_type->natts)),
      slot_(MakeSingleTupleTableSlot(row_type_, &TTSOpsVirtual)),
      source_values_(allocate<Datum>(tuples.row_type()->natts)),
      source_nulls_(allocate<bool>(tuples.row_type()->natts)),
      output_functions_(allocate_zeroed<FmgrInfo>(row_type->natts))
{
    for (int i = 0; i < row_type->natts; i++)
        take_from_source(i, i);
    ExecStoreAllNullTuple(slot_);
}

Column &RowView::compute(int index)
{
    auto *column = make<Column>();
    column->nulls.fill(true);
    origins_[index] = {-1, column};
    return *column;
}

bool RowView::is_source() const
{
    for (int i = 0; i < row_type_->natts; i++)
        if (origins_[i].computed != nullptr && !TupleDescAttr(row_type_, i)->attisdropped)
            return false;
    return same_layout(tuples_->row_type(), row_type_);
}

void RowView::load_row(int row, Datum *values, bool *nulls) const
{
    tuples_->deform_row(row, source_values_, source_nulls_);
    for (int i = 0; i < row_type_->natts; i++) {
        const Origin &origin = origins_[i];
        values[i] = origin.computed ? origin.computed->values[row] : source_values_[origin.source];
        nulls[i] = origin.computed ? origin.computed->nulls[row] : source_nulls_[origin.source];
    }
}

TupleTableSlot *RowView::slot(int row, std::span<const int> columns) const
{
    for (const int index : columns) {
        const Column &values = column(index);
        slot_->tts_values[index] = values.values[row];
        slot_->tts_isnull[index] = values.nulls[row];
    }
    return slot_;
}

char *RowView::value_text(int index, Datum value) const
{
    FmgrInfo &function = output_functions_[index];
    if (function.fn_addr == nullptr) {
        Oid output = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(TupleDescAttr(row_type_, index)->atttypid, &output, &is_varlena);
        fmgr_info_cxt(output, &function, GetMemoryChunkContext(output_functions_));
    }
    return OutputFunctionCall(&function, value);
}

const char *RowView::describe(int row, std::span<const int> columns) const
{
    StringInfoData text;
    initStringInfo(&text);
    const auto add_list = [&](auto &&item) {
        for (size_t i = 0; i < columns.size(); i++) {
            appendStringInfoString(&text, i == 0 ? "(" : ", ");
            appendStringInfoString(&text, item(columns[i]));
        }
        appendStringInfoString(&text, columns.empty() ? "()" : ")");
    };
    add_list([&](int index) { return column_name(row_type_, index); });
    appendStringInfoChar(&text, '=');
    add_list([&](int index) {
        const Column &values = column(index);
        return values.nulls[row] ? "null" : clipped(value_text(index, values.values[row]));
    });
    return text.data;
}

RowBatch::RowBatch(TupleDesc source_type, Relation target_table)
    : tuples(source_type), source(tuples, source_type),
      target(tuples, RelationGetDescr(target_table)), memory_(new_context("restock batch"))
{
}

void RowBatch::begin()
{
    MemoryContextReset(memory_);
    if (std::exchange(rejected_count_, 0) > 0)
        violations_.fill(nullptr);
    if (std::exchange(any_unknown_, false))
        unknown_.fill(nullptr);
}

void RowBatch::reject(int row, const Violation &violation)
{
    if (violations_[row] == nullptr) {
        in_context(memory_, [&] { violations_[row] = make<Vector<Violation>>(); });
        rejected_count_++;
    }
    Vector<Violation> &list = *violations_[row];
    // The stage may have a constraint of the target's again, and a key is computed more than once.
    for (const Violation &known : list)
        if (strcmp(known.constraint, violation.constraint) == 0 &&
            strcmp(known.reason, violation.reason) == 0)
            return;
    list.push_back(violation);
    for (size_t i = list.size() - 1; i > 0 && list[i].kind < list[i - 1].kind; i--)
        std::swap(list[i], list[i - 1]);
}

void RowBatch::reject_record(int row, const char *reason)
{
    reject(row, record_violation(reason));
    for (int column = 0; column < target.row_type()->natts; column++)
        mark_unknown(row, column);
}

void RowBatch::reject_value(int row, int column, int sqlstate, const char *reason)
{
    mark_unknown(row, column);
    reject(row, value_violation(target.row_type(), column, sqlstate, reason));
}

void RowBatch::mark_unknown(int row, int column)
{
    in_context(memory_, [&] { unknown_[row] = bms_add_member(unknown_[row], column); });
    any_unknown_ = true;
}

Rows RowBatch::known(const RowView &view, Rows rows, std::span<const int> columns,
                     Selection &scratch) const
{
    if (!any_unknown_ || &view != &target)
        return rows;
    scratch.assign(rows, [&](int row) {
        return std::ranges::none_of(
            columns, [&](int column) { return bms_is_member(column, unknown_[row]); });
    });
    return scratch.rows();
}

Vector<int> members_of(const Bitmapset *columns)
{
    Vector<int> members;
    for (int i = bms_next_member(columns, -1); i >= 0; i = bms_next_member(columns, i))
        members.push_back(i);
    return members;
}

const char *clipped(const char *text)
{
    constexpr int longest = 200;
    if (strnlen(text, longest + 1) <= longest)
        return text;
    return psprintf("%.*s...", pg_mbcliplen(text, longest + 1, longest), text);
}

} // namespace restock
