// Changes to a table of frozen rows that leave it the same for every snapshot.
#pragma once

#include "storage/result_table.h"

namespace restock {

// Nothing here can be undone, so the table's files must be new in this transaction, and be dropped
// if the call fails. Nothing is checked but unique indexes, and no trigger fires.
class Amendment {
public:
    explicit Amendment(Oid table);

    Oid table() const { return RelationGetRelid(table_); }

    // A row in the table's layout.
    ItemPointerData add(const Datum *values, const bool *nulls);

    // Leaves dead stubs, which the indexes may point at until a vacuum. Sorts the argument.
    void remove(std::span<ItemPointerData> rows);

    void close();

private:
    void remove_from_page(std::span<const ItemPointerData> rows);

    Relation table_;
    ResultTable result_;
    TupleTableSlot *row_;
};

} // namespace restock
