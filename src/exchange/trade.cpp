// There are three ways, from cheap to dear: the tables trade their files; each gets a page-by-page
// copy of the other's, where a file cannot change places; or each gets the other's rows rewritten.
#include "exchange/trade.h"

#include "exchange/likeness.h"
#include "pg/indexes.h"
#include "storage/heap_copy.h"
#include "storage/index_build.h"
#include "storage/layout.h"
#include "storage/replacement.h"
#include "storage/statistics.h"
#include "storage/transient.h"

namespace restock {
namespace {

// One table's side of the trade.
struct Side {
    struct Index {
        Relation own;
        Relation match; // on the other table, or nullptr
    };

    explicit Side(Relation rel) : table(rel)
    {
        for (Relation index : open_indexes(rel))
            indexes.push_back({index, nullptr});
    }

    int matches() const
    {
        return static_cast<int>(
            std::ranges::count_if(indexes, [](const Index &index) { return index.match; }));
    }

    Relation table;
    Vector<Index> indexes;
};

void match_indexes(Side &partition, Side &stage)
{
    for (Side::Index &ours : partition.indexes) {
        for (Side::Index &theirs : stage.indexes) {
            if (theirs.match == nullptr && same_index(ours.own, theirs.own)) {
                ours.match = theirs.own;
                theirs.match = ours.own;
                break;
            }
        }
    }
}

// Gives the receiver's indexes transient counterparts on the table that holds its future rows: a
// copy of the match, or a new build. Those that trade files with their match directly are left out.
void prepare_indexes(const Side &receiver, Relation rows, HeapState state, bool heaps_trade,
                     SwapPlan &plan)
{
    Vector<IndexJob> builds;
    for (const Side::Index &index : receiver.indexes) {
        if (heaps_trade && index.match != nullptr && can_trade_files(index.own, index.match))
            continue;
        Relation transient = create_transient_index(rows, index.own);
        plan.trade_indexes(index.own, transient);
        plan.drop_afterwards(transient);
        // A copy would lose the mark that keeps old snapshots off the index.
        if (index.match == nullptr ||
            (state == HeapState::in_use && index.match->rd_index->indcheckxmin)) {
            builds.push_back({index.own, transient});
            if (index.match == nullptr)
                plan.trade_statistics(index.own, transient);
            continue;
        }
        copy_fork(index.match, transient);
        write_init_fork(transient);
        record_size(transient, index.match->rd_rel->reltuples);
        index_close(transient, NoLock);
    }
    build_indexes(rows, builds, state);
    for (const IndexJob &job : builds)
        index_close(job.index, NoLock);
}

Relation frozen_copy(const Side &from, Relation place, bool with_toast)
{
    Relation copy = create_transient_table(RelationGetDescr(place), place, with_toast);
    copy_missing_values(from.table, copy);
    copy_frozen(from.table, copy, from.matches() > 0);
    return copy;
}

void trade_files(const Side &partition, const Side &stage, TransactionId stage_writer,
                 SwapPlan &plan)
{
    Relation copy = settle_in_place(stage.table, stage_writer)
                        ? nullptr
                        : frozen_copy(stage, stage.table, false);
    if (copy != nullptr)
        plan.adopt_copy(stage.table, copy);
    plan.trade_tables(partition.table, stage.table);
    for (const Side::Index &index : partition.indexes)
        if (index.match != nullptr && can_trade_files(index.own, index.match))
            plan.trade_indexes(index.own, index.match);

    prepare_indexes(partition, copy != nullptr ? copy : stage.table, HeapState::settled, true,
                    plan);
    prepare_indexes(stage, partition.table, HeapState::in_use, true, plan);
    if (copy != nullptr) {
        plan.drop_afterwards(copy);
        table_close(copy, NoLock);
    }
}

void deliver_copy(const Side &from, const Side &to, SwapPlan &plan)
{
    Relation copy = frozen_copy(from, to.table, true);
    plan.trade_tables(to.table, copy);
    prepare_indexes(to, copy, HeapState::settled, false, plan);
    plan.drop_afterwards(copy);
    table_close(copy, NoLock);
}

void deliver_rewritten(Relation from, Relation to, SwapPlan &plan)
{
    auto *replacement = make<Replacement>(to);
    copy_rows(from, replacement->rows());
    replacement->finish(plan);
}

bool has_toast(Relation table)
{
    return OidIsValid(table->rd_rel->reltoastrelid);
}

// An index is built as the owner of the table that holds the rows.
bool builds_as_stranger(const Side &receiver, const Side &giver)
{
    return receiver.table->rd_rel->relowner != giver.table->rd_rel->relowner &&
           std::ranges::any_of(receiver.indexes, [](const Side::Index &index) {
               return index.match == nullptr && runs_user_code(index.own);
           });
}

// STORAGE PLAIN and dropped columns can make one of two like tables need TOAST, and not the other.
bool can_take_files(const Side &receiver, const Side &giver)
{
    return (has_toast(giver.table) || !table_relation_needs_toast_table(receiver.table)) &&
           !builds_as_stranger(receiver, giver);
}

bool can_take_pages(const Side &receiver, const Side &giver)
{
    return !has_toast(giver.table) || table_relation_needs_toast_table(receiver.table);
}

// Returns false, having done nothing, if the rows need rewriting.
bool trade_in_place(const Side &partition, const Side &stage, TransactionId stage_writer,
                    SwapPlan &plan)
{
    if (can_trade_files(partition.table, stage.table) && can_take_files(partition, stage) &&
        can_take_files(stage, partition)) {
        trade_files(partition, stage, stage_writer, plan);
    } else if (can_take_pages(partition, stage) && can_take_pages(stage, partition)) {
        deliver_copy(stage, partition, plan);
        deliver_copy(partition, stage, plan);
    } else {
        return false;
    }
    plan.trade_statistics(partition.table, stage.table);
    for (const Side::Index &index : partition.indexes)
        if (index.match != nullptr)
            plan.trade_statistics(index.own, index.match);
    return true;
}

} // namespace

void prepare_trade(Relation partition_table, Relation stage_table, TransactionId stage_writer,
                   SwapPlan &plan, IndexCounts &counts)
{
    Side partition(partition_table);
    Side stage(stage_table);
    const bool alike =
        same_layout(RelationGetDescr(partition_table), RelationGetDescr(stage_table));
    if (alike)
        match_indexes(partition, stage);
    const bool in_place = alike && trade_in_place(partition, stage, stage_writer, plan);
    if (!in_place) {
        deliver_rewritten(stage_table, partition_table, plan);
        deliver_rewritten(partition_table, stage_table, plan);
    }

    const int carried = in_place ? partition.matches() : 0;
    counts.carried += carried;
    counts.built += static_cast<int>(partition.indexes.size()) - carried;
    for (const Side *side : {&partition, &stage})
        for (const Side::Index &index : side->indexes)
            index_close(index.own, NoLock);
}

} // namespace restock
