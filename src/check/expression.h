// Running the server's expressions over a batch, where an error rejects one row only.
#pragma once

#include "check/row_batch.h"
#include "pg/subtransaction.h"

namespace restock {

// Whether an error is about the data, rather than the session, the server or the caller's rights.
bool is_row_error(const ErrorData *error);

// Runs body(row) for each row, and failed(row, error) for one that raises. The rows share a
// subtransaction, so body must not open anything that it keeps.
template <typename Body, typename Failed>
void for_each_guarded(Rows rows, Body &&body, Failed &&failed)
{
    for (size_t next = 0; next < rows.size();) {
        ErrorData *error = try_in_subtransaction([&] {
            // Once a row has written something, the next row's failure must not undo it.
            do {
                body(rows[next]);
                next++;
            } while (next < rows.size() && !TransactionIdIsValid(GetCurrentTransactionIdIfAny()));
        });
        if (error == nullptr)
            continue;
        if (!is_row_error(error) || next == rows.size())
            ReThrowError(error);
        failed(rows[next++], *error);
    }
}

class BatchExpression {
public:
    // Over the view's columns.
    BatchExpression(Expr *expression, const RowView &view, Oid table = InvalidOid);

    // Over a CaseTestExpr, which stands for the input of fill().
    explicit BatchExpression(Expr *expression) { compile(expression); }

    // Converts values as an assignment would, or else through text. nullptr if they need no change.
    static BatchExpression *conversion(Oid from, int32 from_typmod, Oid to, int32 to_typmod);

    std::span<const int> columns() const { return columns_; }

    // The result lasts until the next call. May raise: call it inside for_each_guarded().
    Datum evaluate(int row, bool *is_null);

    // Fills the rows of result, in the current memory context; a row that fails gets NULL.
    // A conversion reads input.
    template <typename Failed>
    void fill(Rows rows, const Column *input, Column &result, Failed &&failed)
    {
        input_ = input;
        result.has_nulls = true;
        for_each_guarded(
            rows, [&](int row) { store(row, result); },
            [&](int row, const ErrorData &error) {
                failed(row, error);
                result.values[row] = 0;
                result.nulls[row] = true;
            });
    }

private:
    void compile(Expr *expression);
    void store(int row, Column &result);

    const RowView *view_ = nullptr;
    const Column *input_ = nullptr;
    Vector<int> columns_;
    Oid table_ = InvalidOid;
    ExprState *state_ = nullptr;
    ExprContext *context_ = nullptr;
    int16 length_ = 0;
    bool by_value_ = false;
};

// The error's message and detail, as a sentence's end.
const char *error_text(const ErrorData &error);

} // namespace restock
