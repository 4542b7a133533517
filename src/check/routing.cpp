#include "check/routing.h"

#include "check/constraints.h"
#include "check/expression.h"
#include "pg/roles.h"

namespace restock {

BatchRouter::BatchRouter(Relation target, RowBatch &batch, LockBudget &locks,
                         std::span<const Attachment> attachments)
    : router_(target, locks, attachments), batch_(&batch),
      ending_(psprintf("belongs to no partition of \"%s\".", RelationGetRelationName(target))),
      role_(role_for_expressions(target)), columns_(members_of(router_.columns())),
      values_(allocate<const Column *>(RelationGetNumberOfAttributes(target))),
      context_(CreateStandaloneExprContext()), counts_(allocate_zeroed<uint16>(leaves().size()))
{
}

void BatchRouter::reject(int row, const char *ending) const
{
    batch_->reject(row,
                   {Violation::Kind::bound, ERRCODE_CHECK_VIOLATION, partition_bound_constraint,
                    psprintf("Key %s %s", batch_->target.describe(row, columns_), ending)});
}

inline void BatchRouter::assign(int row, int leaf) const
{
    batch_->leaf[row] = leaf;
    if (leaf == Router::no_leaf)
        reject(row, ending_);
}

void BatchRouter::route_by_columns(Rows rows)
{
    for (const int column : columns_)
        values_[column] = &batch_->target.column(column);
    for (const int row : rows)
        assign(row, router_.route([&](const Router::Key &key, bool *is_null) {
            *is_null = values_[key.column]->nulls[row];
            return values_[key.column]->values[row];
        }));
}

void BatchRouter::route_guarded(Rows rows)
{
    for_each_guarded(
        rows,
        [&](int row) {
            ResetExprContext(context_);
            assign(row, router_.route(batch_->target.slot(row, columns_), context_));
        },
        [&](int row, const ErrorData &error) {
            batch_->reject(row,
                           {Violation::Kind::bound, error.sqlerrcode, partition_bound_constraint,
                            psprintf("The partition for %s could not be found: %s",
                                     batch_->target.describe(row, columns_), error_text(error))});
        });
}

void BatchRouter::route(Rows rows)
{
    if (columns_.empty() && !router_.runs_user_code())
        return; // the target is its own leaf, number 0
    std::fill_n(batch_->leaf.begin(), batch_->size(), Router::no_leaf);
    Selection scratch;
    const Rows known = batch_->known(batch_->target, rows, columns_, scratch);
    if (router_.runs_user_code())
        run_as(role_, [&] { route_guarded(known); });
    else
        route_by_columns(known);

    note_leaves(rows);
}

void BatchRouter::note_leaves(Rows rows)
{
    // As unsigned, no_leaf is the largest number.
    unsigned lowest = UINT_MAX;
    int highest = Router::no_leaf;
    bool unrouted = false;
    for (const int row : rows) {
        const int leaf = batch_->leaf[row];
        lowest = std::min(lowest, static_cast<unsigned>(leaf));
        highest = std::max(highest, leaf);
        unrouted |= leaf == Router::no_leaf;
    }
    several_leaves_ = static_cast<int>(lowest) != highest;
    any_unrouted_ = unrouted;
}

// A counting sort over the leaves that occur, which keeps each leaf's rows in order.
Rows BatchRouter::group(Rows rows, RowNumber *grouped) const
{
    std::array<int, batch_capacity> occurring;
    size_t count = 0;
    for (const int row : rows)
        if (const int leaf = batch_->leaf[row]; leaf != Router::no_leaf && counts_[leaf]++ == 0)
            occurring[count++] = leaf;

    uint16 total = 0;
    for (const int leaf : std::span(occurring.data(), count))
        total += std::exchange(counts_[leaf], total);
    for (const RowNumber row : rows)
        if (batch_->leaf[row] != Router::no_leaf)
            grouped[counts_[batch_->leaf[row]]++] = row;
    for (const int leaf : std::span(occurring.data(), count))
        counts_[leaf] = 0;
    return {grouped, total};
}

} // namespace restock
