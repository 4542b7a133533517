// Rows that our statements join with the target. The statements call the target t, and the rows r,
// whose columns are c0, c1 and so on.
#pragma once

#include "dimension/target.h"
#include "pg/sql.h"

namespace restock::dimension {

TupleDesc statement_row_type(std::span<const FormData_pg_attribute> columns);

// Sees all that has committed. The transaction's snapshot could be from before the run of
// merge_dimension that this one waited for.
SqlResult run_on_latest(const char *sql, std::initializer_list<SqlParameter> parameters,
                        SqlOptions options);

// One version of a row. It names no other for as long as its table keeps its file.
struct Place {
    Oid leaf;
    TransactionId inserter;
    ItemPointerData tid;

    static constexpr int column_count = 3;
    static void add_columns(Vector<FormData_pg_attribute> &columns);
    void store(Datum *values, bool *nulls) const;
    static Place load(const Datum *values);

    // The join of t with the place that starts at this column of r. Knowing the one leaf that all
    // the places are in spares a look at the others.
    static const char *condition(int first_column, Oid only_leaf = InvalidOid);
};

// Keys of the target, NULLs and all.
class KeyList {
public:
    explicit KeyList(const Target &target);

    void add(KeyValues key);

    // Joins of t and r that together match each key once. There is one for each set of columns in
    // which some key is NULL, since no index serves IS NOT DISTINCT FROM.
    Vector<const char *> conditions() const;

    Tuplestorestate *rows() const { return rows_; }
    TupleDesc row_type() const { return row_type_; }
    void close() { tuplestore_end(rows_); }

private:
    const Target *target_;
    TupleDesc row_type_;
    Tuplestorestate *rows_;
    Vector<uint32> null_patterns_;
};

} // namespace restock::dimension
