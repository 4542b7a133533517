// What a call asks for, with its names resolved.
#pragma once

#include "pg/memory.h"

namespace restock::join {

enum Side { sparse_side, dense_side };

// Each side's place in the range table of the definition's query.
constexpr int varno_of(Side side)
{
    return side + 1;
}

struct ColumnRef {
    Side side;
    int index;
    bool operator==(const ColumnRef &) const = default;
};

// Stands for a dropped column of a row type.
inline constexpr ColumnRef always_null{sparse_side, -1};

struct JoinDefinition {
    // Analyzed and rewritten; parse.h shows its shape.
    Query *query = nullptr;
    // The role whose rights the inputs need. A cursor can be read by another.
    Oid role = InvalidOid;
    std::array<TupleDesc, 2> columns{};
    Vector<int> keys;
    Vector<ColumnRef> carried;
    bool bounded = false;

    Node *condition() const { return query->jointree->quals; }
    const FormData_pg_attribute &attribute(ColumnRef column) const
    {
        return *TupleDescAttr(columns[column.side], column.index);
    }

    // The column that a name in the result means.
    ColumnRef resolve(const char *name) const;

    // The same for each column of a result, whose types must fit.
    Vector<ColumnRef> resolve(TupleDesc result) const;
};

// From the last seven arguments of partition_join and its kin.
const JoinDefinition *define_from_text(std::span<const NullableDatum> arguments);
SelectStmt *parse_arguments(std::span<const NullableDatum> arguments);

// From the arguments of any of the set-returning functions, with the call's expression.
const JoinDefinition *define(const FuncExpr *call, std::span<const NullableDatum> arguments);

// A view holds its query as the argument EXISTS (query), so that the server tracks, dumps and
// rewrites it as any other. This gives the call with that query as a constant, which no SQL text
// can supply, or nullptr if the call has no such argument.
FuncExpr *capture_view_query(const FuncExpr *call);

// The columns of one side that an expression reads.
Vector<int> columns_in(Node *expression, const JoinDefinition &definition, Side side);

// Whether the expression is an equality of a sparse and a dense column, and if so, which.
std::optional<std::array<int, 2>> equated_columns(Node *expression);

} // namespace restock::join
