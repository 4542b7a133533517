// One run of a partition join, for the custom scan and the plain function alike.
//
// The dense rows are read and numbered in their order. Each sparse row is paired with the positions
// that it matches, by a look-up or else by a join that the server plans. The pairs are grouped by
// key, and the result streams out as a merge of each group with the dense rows.
#pragma once

#include "join/input.h"
#include "join/reorderer.h"

namespace restock::join {

class Join {
public:
    // Starts the inputs, and reads nothing yet. Allocates in the current context from here on.
    Join(const JoinDefinition &definition, std::span<const ColumnRef> result,
         const Surroundings &surroundings);

    // The values last until the next call.
    bool next(Datum *values, bool *nulls)
    {
        if (unlikely(stream_ == nullptr))
            return next_slowly(values, nulls);
        if (!stream_->next())
            return false;
        stream_->store(values, nulls);
        return true;
    }

    // Once there has been a row, the source of the others, if they need no further step.
    Filler *stream() const { return stream_; }

    // Goes back to the first row without reading the inputs again, if that is possible.
    bool rewind();

    void explain(ExplainState *state) const;
    void close();

private:
    bool next_slowly(Datum *values, bool *nulls);
    void start_sparse_input(double dense_rows);
    void read_dense();
    void read_sparse(size_t memory);
    void prepare();

    Filler *stream_ = nullptr; // if its rows are final
    MemoryContext context_ = CurrentMemoryContext;
    JoinLayout layout_;
    Surroundings surroundings_;
    size_t memory_;
    bool uses_lookup_;
    bool prepared_ = false;

    // The matched columns of the dense rows, with their positions.
    TupleDesc store_type_;
    Tuplestorestate *store_;
    QueryEnvironment *stores_;

    Input *dense_input_;
    Input *sparse_input_ = nullptr;
    DenseRows *dense_ = nullptr;
    Groups *groups_ = nullptr;
    Filler *filler_ = nullptr;
    Reorderer *reorderer_ = nullptr;
};

} // namespace restock::join
