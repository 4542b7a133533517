// Walks the dense rows once for each partition, and merges in that partition's matches.
#pragma once

#include "join/dense.h"
#include "join/groups.h"

namespace restock::join {

class Filler {
public:
    Filler(const JoinLayout &layout, DenseRows &dense, Groups &groups);

    bool next() { return next_in_gap() || advance(); }

    // Within a gap, only the dense row changes.
    bool next_in_gap()
    {
        if (gap_left_ == 0)
            return false;
        gap_left_--;
        rows_[dense_side] += dense_width_;
        return true;
    }

    // Every column is stored each time, as the reader of a slot may overwrite it.
    void store(Datum *__restrict values, bool *__restrict nulls) const
    {
        const Output *outputs = outputs_.data();
        for (size_t i = outputs_.size(); i-- > 0;) {
            const auto *row = reinterpret_cast<const char *>(rows_[outputs[i].side]);
            const auto *cell = reinterpret_cast<const Cell *>(row + outputs[i].offset);
            values[i] = cell->value;
            nulls[i] = cell->is_null;
        }
    }

    bool rewind();

    bool is_match() const { return is_match_; }
    uint64 partitions() const { return partitions_; }

private:
    struct Output {
        Side side;
        int offset; // of its cell, in bytes
    };

    bool advance();
    bool next_partition();
    Position move_to(Position position);

    Position gap_left_ = 0;
    size_t dense_width_;
    std::array<const Cell *, 2> rows_{};
    Vector<Output> outputs_;

    DenseRows *dense_;
    Groups *groups_;
    Cell *sparse_;
    Vector<CarriedValue> carried_;
    Vector<Cell *> nulled_; // in a gap
    bool bounded_;
    bool is_match_ = false;
    Position next_; // the first dense row that the partition has not had
    uint64 partitions_ = 0;
};

} // namespace restock::join
