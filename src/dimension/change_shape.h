// Checked changes as they wait in a store, and the columns that each kind of them assigns.
#pragma once

#include "check/reject_store.h"
#include "dimension/changes.h"

namespace restock::dimension {

// Rows for each Action that writes.
using Tally = std::array<uint64, std::to_underlying(Action::reject_duplicate)>;

constexpr size_t number_of(Action action)
{
    return static_cast<size_t>(action);
}

struct ChangeShape {
    // The target's columns, the place of the old row, and then the action as the store's tag.
    static TupleDesc row_type_for(const Target &target);

    ChangeShape(const Target &target, const Vector<int> &attributes, const Versions *versions,
                TupleDesc row_type);

    int action_column() const { return place_column + Place::column_count; }

    // Raises 40001.
    [[noreturn]] void refuse_changed_rows() const;

    const Target *target;
    const Versions *versions; // nullptr without history
    TupleDesc row_type;
    int place_column;
    Vector<int> overwritten;
    Vector<int> reopened;
};

} // namespace restock::dimension
