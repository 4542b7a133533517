#include "join/filler.h"

namespace restock::join {

Filler::Filler(const JoinLayout &layout, DenseRows &dense, Groups &groups)
    : dense_width_(layout.width(dense_side)), dense_(&dense), groups_(&groups),
      bounded_(layout.definition->bounded && !layout.order_reads_sparse), next_(dense.size())
{
    // The cell before the row is always_null's.
    const int width = layout.width(sparse_side);
    Cell *cells = allocate<Cell>(width + 1);
    std::fill_n(cells, width + 1, null_cell);
    rows_[sparse_side] = sparse_ = cells + 1;

    for (const ColumnRef column : layout.outputs) {
        const int cell = column == always_null ? -1 : layout.cell_of(column);
        outputs_.push_back({column.side, cell * static_cast<int>(sizeof(Cell))});
    }

    for (int i = layout.key_count(); i < width; i++) {
        const ColumnRef column{sparse_side, layout.cells[sparse_side][i]};
        if (!layout.reordered && layout.definition->carried.contains(column))
            carried_.push_back({i, layout.definition->attribute(column)});
        else
            nulled_.push_back(sparse_ + i);
    }
}

// Gives the end of the rows that follow it in memory.
Position Filler::move_to(Position position)
{
    const DenseRows::Block &block = dense_->block_at(position);
    rows_[dense_side] = block.cells + (position - block.first) * dense_width_;
    return block.end;
}

bool Filler::advance()
{
    do {
        const Position match = groups_->position();
        // A match before next_ is a further one for the row just given.
        is_match_ = match <= next_;
        if (is_match_) {
            groups_->take(sparse_);
            for (CarriedValue &carried : carried_)
                carried.apply(sparse_);
            move_to(match);
            next_ = match + 1;
            return true;
        }
        const Position gap_end = match != no_match ? match : bounded_ ? 0 : dense_->size();
        if (next_ < gap_end) {
            for (Cell *cell : nulled_)
                *cell = null_cell;
            const Position end = std::min(gap_end, move_to(next_));
            gap_left_ = end - next_ - 1;
            next_ = end;
            return true;
        }
    } while (next_partition());
    return false;
}

bool Filler::rewind()
{
    if (!groups_->rewind())
        return false;
    gap_left_ = 0;
    next_ = dense_->size();
    partitions_ = 0;
    return true;
}

bool Filler::next_partition()
{
    CHECK_FOR_INTERRUPTS();
    for (CarriedValue &carried : carried_)
        carried.clear(sparse_);
    if (!groups_->next_partition(sparse_))
        return false;
    partitions_++;
    next_ = bounded_ ? std::min(groups_->position(), dense_->size()) : 0;
    return true;
}

} // namespace restock::join
