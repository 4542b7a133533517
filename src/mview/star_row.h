// The one row on which all of a star query's expressions are evaluated. It has a place for each
// column that they read, each grouping expression and each aggregate.
#pragma once

#include "mview/survey.h"
#include "storage/heap_scan.h"

namespace restock {

struct Formula {
    ExprState *state = nullptr;
    int place = -1; // if the formula only names one
    Vector<int> reads;
};

class StarRow {
public:
    struct Input {
        size_t table; // of the definition
        AttrNumber column;
        int place;
    };

    int add_place(const Node *holding);
    int place_of(size_t table, const Var *column);
    Node *variable(int place) const;
    // Call it after the last place is added.
    void seal();

    // These take expressions over variable()s.
    static Formula compile(Node *expression);
    static Formula compile_filter(List *conditions);

    std::span<const Input> inputs() const { return inputs_; }
    size_t size() const { return contents_.size(); }
    const FormData_pg_attribute &type(int place) const { return *TupleDescAttr(types_, place); }

    void set(int place, Datum value, bool is_null)
    {
        values[place] = value;
        nulls[place] = is_null;
    }

    // Takes what the formula reads from a row of a batch. Columns are by place.
    void fetch(const Formula &formula, const Column *const *columns, int row)
    {
        for (const int place : formula.reads)
            set(place, columns[place]->values[row], columns[place]->nulls[row]);
    }

    // The value lasts until reset().
    Datum evaluate(const Formula &formula, bool *is_null) const
    {
        if (formula.place < 0)
            return ExecEvalExprSwitchContext(formula.state, context_, is_null);
        *is_null = nulls[formula.place];
        return values[formula.place];
    }

    bool passes(const Formula &filter) const { return ExecQual(filter.state, context_); }
    Rows passing(const Formula &filter, const Column *const *columns, Rows rows, Selection &passed);

    MemoryContext scratch() const { return context_->ecxt_per_tuple_memory; }
    void reset() const { ResetExprContext(context_); }

    Datum *values = nullptr;
    bool *nulls = nullptr;

private:
    Vector<const Node *> contents_;
    Vector<Input> inputs_;
    TupleDesc types_ = nullptr;
    ExprContext *context_ = nullptr;
};

// Calls visit(columns by place, rows) for each batch of one of the definition's tables, until that
// returns false. Returns whether it reached the end. The leaves are heaps, and locked.
template <typename Visit>
bool scan_inputs(const Survey &survey, const StarRow &row, size_t table,
                 std::span<const Oid> leaves, Visit &&visit)
{
    auto *columns = allocate_zeroed<const Column *>(row.size());
    int *indexes = allocate<int>(row.size());
    bool going = true;
    for (size_t i = 0; going && i < leaves.size(); i++) {
        const Oid parent = survey.definition.tables[table].relid;
        for (const StarRow::Input &input : row.inputs())
            if (input.table == table)
                indexes[input.place] =
                    get_attnum(leaves[i], get_attname(parent, input.column, false)) - 1;
        Relation heap = table_open(leaves[i], NoLock);
        in_scratch_context("pg_restock batches", [&] {
            scan_heap(heap, survey.snapshot, [&](TupleBatch &batch) {
                for (const StarRow::Input &input : row.inputs())
                    if (input.table == table)
                        columns[input.place] = &batch.column(indexes[input.place]);
                return going = visit(columns, all_rows(batch.size()));
            });
        });
        table_close(heap, NoLock);
    }
    return going;
}

} // namespace restock
