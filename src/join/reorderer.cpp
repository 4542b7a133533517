#include "join/reorderer.h"

#include "join/input.h"
#include "pg/trees.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock::join {
namespace {

// The first `count` outputs, with room for more columns.
TupleDesc output_type(const JoinLayout &layout, int count, int extra_columns)
{
    TupleDesc type = CreateTemplateTupleDesc(count + extra_columns);
    for (int i = 0; i < type->natts; i++) {
        const auto number = static_cast<AttrNumber>(i + 1);
        if (i >= count || layout.outputs[i] == always_null)
            TupleDescInitEntry(type, number, nullptr, BOOLOID, -1, 0);
        else
            TupleDescCopyEntry(type, number, layout.definition->columns[layout.outputs[i].side],
                               static_cast<AttrNumber>(layout.outputs[i].index + 1));
    }
    return type;
}

ExprState *compile_over_outputs(Node *expression, const JoinLayout &layout)
{
    expression = replace_nodes(expression, [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        Var *var = compat::copy_node(castNode(Var, node));
        const ColumnRef column{static_cast<Side>(var->varno - 1), var->varattno - 1};
        const ColumnRef *output = std::find(layout.outputs.begin(), layout.outputs.end(), column);
        var->varattno = static_cast<AttrNumber>(output - layout.outputs.begin() + 1);
        return as_node(var);
    });
    return ExecInitExpr(expression_planner(as_expr(expression)), nullptr);
}

} // namespace

Reorderer::Reorderer(const JoinLayout &layout, Filler &filler, size_t memory)
    : filler_(&filler), width_(layout.result_width), bounded_(layout.definition->bounded),
      filled_(MakeSingleTupleTableSlot(
          output_type(layout, static_cast<int>(layout.outputs.size()), 0), &TTSOpsVirtual)),
      expression_context_(CreateStandaloneExprContext()), row_(allocate<Cell>(width_)),
      has_more_(filler.next())
{
    const Query *query = layout.definition->query;
    List *order = layout.order_reads_sparse ? query->sortClause : NIL;
    TupleDesc columns = output_type(layout, width_, list_length(order) + 2);
    sort_ = make<RowSort>(columns);
    for (auto *clause : each<SortGroupClause>(order)) {
        Node *expression = get_sortgroupclause_expr(clause, query->targetList);
        const int column = width_ + 1 + static_cast<int>(order_.size());
        TupleDescInitEntry(columns, static_cast<AttrNumber>(column + 1), nullptr,
                           exprType(expression), exprTypmod(expression), 0);
        sort_->add_key(column, clause->sortop, exprCollation(expression), clause->nulls_first);
        order_.push_back(compile_over_outputs(expression, layout));
    }
    sort_->begin(memory);
    sorted_ = sort_->make_output_slot();
    expression_context_->ecxt_scantuple = filled_;

    for (int i = 0; i < width_; i++)
        if (layout.definition->carried.contains(layout.outputs[i]))
            carried_.push_back({i, *TupleDescAttr(columns, i)});
}

void Reorderer::put_row()
{
    CHECK_FOR_INTERRUPTS();
    ExecClearTuple(filled_);
    filler_->store(filled_->tts_values, filled_->tts_isnull);
    ExecStoreVirtualTuple(filled_);

    Datum *values = std::copy_n(filled_->tts_values, width_, sort_->values());
    bool *nulls = std::copy_n(filled_->tts_isnull, width_, sort_->nulls());
    *values++ = BoolGetDatum(filler_->is_match());
    *nulls++ = false;
    for (ExprState *expression : order_)
        *values++ = ExecEvalExprSwitchContext(expression, expression_context_, nulls++);
    sort_->put();
    ResetExprContext(expression_context_);
    rows_left_++;
    matches_left_ += static_cast<uint64>(filler_->is_match());
}

bool Reorderer::load_partition()
{
    if (!has_more_)
        return false;
    ExecClearTuple(sorted_);
    tuplesort_reset(sort_->state());
    rows_left_ = matches_left_ = 0;
    has_matched_ = false;
    for (CarriedValue &carried : carried_)
        carried.clear(row_);

    const uint64 partition = filler_->partitions();
    read_only([&] {
        do {
            put_row();
            has_more_ = filler_->next();
        } while (has_more_ && filler_->partitions() == partition);
    });
    tuplesort_performsort(sort_->state());
    return true;
}

bool Reorderer::next(Datum *values, bool *nulls)
{
    do {
        while (rows_left_ == 0 || (bounded_ && matches_left_ == 0))
            if (!load_partition())
                return false;
        rows_left_--;
        tuplesort_gettupleslot(sort_->state(), true, false, sorted_, nullptr);
        slot_getallattrs(sorted_);
        if (DatumGetBool(sorted_->tts_values[width_])) {
            has_matched_ = true;
            matches_left_--;
        }
    } while (bounded_ && !has_matched_);

    for (int i = 0; i < width_; i++)
        row_[i] = {sorted_->tts_values[i], sorted_->tts_isnull[i]};
    for (CarriedValue &carried : carried_)
        carried.apply(row_);
    for (int i = 0; i < width_; i++) {
        values[i] = row_[i].value;
        nulls[i] = row_[i].is_null;
    }
    return true;
}

void Reorderer::close()
{
    tuplesort_end(sort_->state());
    FreeExprContext(expression_context_, true);
}

} // namespace restock::join
