#include "mview/star_row.h"

#include "pg/trees.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

Vector<int> places_in(Node *expression)
{
    Vector<int> places;
    for_each_node(expression, [&](Node *node) {
        if (IsA(node, Var) && !places.contains(castNode(Var, node)->varattno - 1))
            places.push_back(castNode(Var, node)->varattno - 1);
    });
    return places;
}

Node *planned(Node *expression)
{
    return as_node(expression_planner(as_expr(expression)));
}

} // namespace

int StarRow::add_place(const Node *holding)
{
    contents_.push_back(holding);
    return static_cast<int>(contents_.size()) - 1;
}

int StarRow::place_of(size_t table, const Var *column)
{
    for (const Input &input : inputs_)
        if (input.table == table && input.column == column->varattno)
            return input.place;
    const int place = add_place(reinterpret_cast<const Node *>(column));
    return inputs_.push_back({table, column->varattno, place}).place;
}

Node *StarRow::variable(int place) const
{
    const Node *content = contents_[place];
    return as_node(makeVar(1, static_cast<AttrNumber>(place + 1), exprType(content),
                           exprTypmod(content), exprCollation(content), 0));
}

void StarRow::seal()
{
    types_ = CreateTemplateTupleDesc(static_cast<int>(size()));
    for (size_t i = 0; i < size(); i++)
        TupleDescInitEntry(types_, static_cast<AttrNumber>(i + 1), nullptr, exprType(contents_[i]),
                           exprTypmod(contents_[i]), 0);
    TupleTableSlot *slot = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(types_, &TTSOpsVirtual));
    values = slot->tts_values;
    nulls = slot->tts_isnull;
    context_ = CreateStandaloneExprContext();
    context_->ecxt_scantuple = slot;
}

Formula StarRow::compile(Node *expression)
{
    expression = without_relabeling(planned(expression));
    if (IsA(expression, Var))
        return {nullptr, castNode(Var, expression)->varattno - 1, places_in(expression)};
    return {ExecInitExpr(as_expr(expression), nullptr), -1, places_in(expression)};
}

Formula StarRow::compile_filter(List *conditions)
{
    Node *simplified = planned(as_node(conditions));
    return {ExecInitQual(reinterpret_cast<List *>(simplified), nullptr), -1, places_in(simplified)};
}

Rows StarRow::passing(const Formula &filter, const Column *const *columns, Rows rows,
                      Selection &passed)
{
    if (filter.state == nullptr)
        return rows;
    passed.assign(rows, [&](int row) {
        reset();
        fetch(filter, columns, row);
        return passes(filter);
    });
    return passed.rows();
}

} // namespace restock
