// Walks the dense rows once for each partition, and merges in that partition's matches.
#pragma once

#include "join/dense.h"
#include "join/groups.h"

namespace restock::join {

class Filler {
public:
    Filler(const Layout &layout, DenseRows &dense, Groups &groups);

    // Within a gap, only the dense row changes.
    bool next()
    {
        if (gap_left_ == 0)
            return advance();
        gap_left_--;
        rows_[dense_side] += dense_width_;
        return true;
    }

    // Every column is stored each time, as the reader of a slot may overwrite it.
    void store(Datum *__restrict values, bool *__restrict nulls) const
    {
        for (const ColumnRef output : outputs_) {
            const Cell &cell = rows_[output.side][output.index];
            *values++ = cell.value;
            *nulls++ = cell.is_null;
        }
    }

    bool rewind();

    bool is_match() const { return is_match_; }
    uint64 partitions() const { return partitions_; }

private:
    bool advance();
    bool next_partition();
    Position move_to(Position position);

    Position gap_left_ = 0;
    size_t dense_width_;
    std::array<const Cell *, 2> rows_{};
    std::span<const ColumnRef> outputs_; // as cells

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
