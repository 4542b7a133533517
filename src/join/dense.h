// The dense side, read once and then visited for every partition.
#pragma once

#include "join/cell.h"
#include "storage/image_set.h"

extern "C" {
#include "storage/buffile.h"
}

namespace restock::join {

// Rows by position. They are kept in blocks, of which those beyond the memory limit go to a file,
// so that a bounded partition can start anywhere without reading what comes before.
class DenseRows {
public:
    struct Block {
        Position first;
        Position end;
        const Cell *cells; // nullptr while in the file
        int file_number;
        off_t offset;
        size_t bytes;
    };

    DenseRows(TupleDesc columns, size_t memory);

    void add(const Datum *values, const bool *nulls);
    void finish();
    Position size() const { return size_; }

    // The block that holds a position. It lasts until another is asked for.
    const Block &block_at(Position position)
    {
        if (position < current_.first || position >= current_.end)
            load(position);
        return current_;
    }

    void close();

private:
    const Cell *decode(char *bytes, const Block &block) const;
    void load(Position position);

    TupleDesc columns_;
    size_t memory_;
    MemoryContext kept_ = new_context("partition join dense rows");
    MemoryContext loaded_ = new_context("partition join dense block");
    StringInfoData pending_{};
    Position pending_rows_ = 0;
    Position size_ = 0;
    Vector<Block> blocks_;
    Block current_{};
    BufFile *file_ = nullptr;
};

// Finds the dense rows that have a given integer, date or time.
class DenseLookup {
public:
    // The most that a row can take.
    static constexpr size_t bytes_per_row = 96;

    // From a store of (value, position).
    DenseLookup(Tuplestorestate *store, TupleDesc columns, Position rows);

    Position first(Datum value) const
    {
        const uint64 index = scattered_ == nullptr ? value - least_ : number_of(value);
        return index < first_.size() ? first_[index] : no_match;
    }
    Position next(Position position) const { return next_[position]; }

private:
    uint32 number_of(const Datum &value) const
    {
        return scattered_->find(
            scattered_->prefetch({reinterpret_cast<const char *>(&value), sizeof value}));
    }

    // Values that lie close together index first_ directly; others are numbered by a hash table.
    Datum least_ = 0;
    ImageSet *scattered_ = nullptr;
    Vector<Position> first_;
    Position *next_;
};

} // namespace restock::join
