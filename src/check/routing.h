// Sends a batch's rows to their leaves.
#pragma once

#include "check/row_batch.h"
#include "storage/router.h"

namespace restock {

class BatchRouter {
public:
    BatchRouter(Relation target, RowBatch &batch, LockBudget &locks,
                std::span<const Attachment> attachments);

    std::span<const Router::Leaf> leaves() const { return router_.leaves(); }

    bool runs_user_code() const { return router_.runs_user_code(); }

    // Sets batch.leaf for the rows, and rejects those that no leaf takes.
    void route(Rows rows);

    // `ending` completes "Key (a)=(1) ".
    void reject(int row, const char *ending) const;

    // Calls visit(leaf, rows) for each leaf that has some of the rows.
    template <typename Visit>
    void for_each_leaf(Rows rows, Visit &&visit) const
    {
        if (!several_leaves_) {
            Selection routed;
            if (any_unrouted_) {
                routed.assign(rows, [&](int row) { return batch_->leaf[row] != Router::no_leaf; });
                rows = routed.rows();
            }
            if (!rows.empty())
                visit(batch_->leaf[rows[0]], rows);
            return;
        }
        std::array<RowNumber, batch_capacity> grouped;
        const Rows sorted = group(rows, grouped.data());
        for (size_t start = 0, end = 0; start < sorted.size(); start = end) {
            const int leaf = batch_->leaf[sorted[start]];
            while (end < sorted.size() && batch_->leaf[sorted[end]] == leaf)
                end++;
            visit(leaf, sorted.subspan(start, end - start));
        }
    }

    // For rows that got their leaves in some other way.
    void note_leaves(Rows rows);

    void confirm(const Router::Leaf &leaf) const { router_.confirm(leaf); }
    void close() { router_.close(); }

private:
    void assign(int row, int leaf) const;
    void route_by_columns(Rows rows);
    void route_guarded(Rows rows);
    Rows group(Rows rows, RowNumber *grouped) const;

    Router router_;
    RowBatch *batch_;
    const char *ending_;
    Oid role_;
    Vector<int> columns_;
    const Column **values_;
    ExprContext *context_;
    bool several_leaves_ = false;
    bool any_unrouted_ = false;
    uint16 *counts_;
};

} // namespace restock
