// Which columns a join must read for a given result, and the queries that read them.
#pragma once

#include "join/definition.h"

namespace restock::join {

// The name under which the matching query reads the dense rows.
inline constexpr const char *dense_store_name = "restock_dense";

struct JoinLayout {
    JoinLayout(const JoinDefinition &definition, std::span<const ColumnRef> result);

    const JoinDefinition *definition;
    // For each side, the columns that its rows keep as cells. The sparse side's keys come first.
    std::array<Vector<int>, 2> cells;
    // The result's columns, then any others that `reordered` needs.
    Vector<ColumnRef> outputs;
    int result_width;
    // The dense columns that the condition reads.
    Vector<int> matched;
    // If the condition is one equality of integers or the like, its sparse column.
    std::optional<int> lookup_column;
    bool order_reads_sparse;
    // Whether each partition must pass through a Reorderer.
    bool reordered;

    int key_count() const { return static_cast<int>(definition->keys.size()); }
    int width(Side side) const { return static_cast<int>(cells[side].size()); }
    int cell_of(ColumnRef column) const;
    TupleDesc row_type(Side side, std::span<const int> columns, int extra_columns = 0) const;

    // The dense cells, then the matched columns, in output order.
    Query *dense_query() const;
    // The sparse cells, then lookup_column.
    Query *sparse_query() const;
    // The sparse cells, then the position of each dense row that they match, or NULL.
    Query *matching_query(double dense_rows) const;
    // The distinct keys; only for estimates.
    Query *keys_query() const;
};

} // namespace restock::join
