// What a table enforces, read from the catalogs.
#pragma once

#include "pg/memory.h"

namespace restock {

// The names under which rejects report the constraints that have none of their own.
inline constexpr const char *partition_bound_constraint = "partition_bound";

inline const char *not_null_constraint(const char *column)
{
    return psprintf("%s_not_null", column);
}

struct ForeignKey {
    Oid referenced;
    Oid index; // the referenced table's, perhaps partitioned
    bool match_full;
    bool deferrable;
    Vector<int> declared_columns;
    // In the index's order.
    Vector<int> columns;
    Vector<const char *> referenced_columns;
    Vector<Oid> operators; // referenced = referencing

    // Whether rows that go to this table can be parents.
    bool reaches(Oid table) const;
};

// Columns are numbered from 0, and expressions written, for the table given as `view`.
struct TableConstraint {
    enum class Kind { not_null, check, bound, index, foreign_key };

    Kind kind;
    const char *name;
    Oid table;
    bool valid = true;
    int column = -1;
    Expr *expression = nullptr;
    Oid index = InvalidOid; // any index that can refuse a row, unique or not
    ForeignKey *foreign_key = nullptr;
};

using Constraints = Vector<TableConstraint>;

// Domains' constraints included. The view has all the table's columns, by name.
Constraints constraints_of(Relation table, Relation view);

// Much quicker. A partition has all of its parent's constraints and indexes, so one with as many
// has no others. Empty where that does not hold.
std::optional<int> count_constraints(Relation table);

// A column's default or generation expression, without its domain's checks; nullptr for none.
Node *bare_default(Relation table, int column);

// The partition's bound, if it has one.
std::optional<TableConstraint> bound_of(Relation table, Relation view);

// Whether a row that passes the known ones cannot fail this one. An index is covered by its parent.
bool is_covered(const TableConstraint &constraint, const Constraints &known);

// The constraint as its user declared it, of which partitions on either side have copies.
Oid declared_constraint(Oid constraint);

// Columns are numbered for the view, which is the referencing table or has its columns.
ForeignKey *read_foreign_key(Oid constraint, Relation view);

} // namespace restock
