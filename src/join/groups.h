// The sparse rows, grouped by their keys and ordered by the dense position that they match.
#pragma once

#include "join/cell.h"
#include "join/layout.h"

namespace restock::join {

class Groups {
public:
    // Takes a row of sparse cells, once for each match. Gives the Groups that now has all the
    // rows, which is another one if this has outgrown its memory.
    virtual Groups *add(const Datum *values, const bool *nulls, Position position) = 0;
    virtual void finish() = 0;

    // Moves to the next partition, and sets the row's keys. Its matches must all have been taken.
    virtual bool next_partition(Cell *row) = 0;

    // Where the partition's next match is, or no_match.
    Position position() const { return position_; }

    // Puts that match in the row. Cells last until the next call that sets them.
    virtual void take(Cell *row) = 0;

    // Goes back to before the first partition, if all the rows are still in memory.
    virtual bool rewind() { return false; }

    virtual const char *method() const = 0;
    virtual void close() = 0;

protected:
    Position position_ = no_match;
};

// Numbers the keys with a hash table, and radix-sorts the rows. Gives nullptr unless equal keys
// always have equal bytes.
Groups *hashed_groups(const JoinLayout &layout, size_t memory);

// Uses the server's sort, for any keys.
Groups *sorted_groups(const JoinLayout &layout, size_t memory);

} // namespace restock::join
