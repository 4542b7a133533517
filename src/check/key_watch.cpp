#include "check/key_watch.h"

#include "pg/catalog.h"
#include "storage/heap_changes.h"

namespace restock {
namespace {

// Past this, a look at the tables' recently written pages is cheaper than one at each row.
constexpr size_t most_rows = 100'000;

// Follows the row's updates, for as long as the server would let a referencing row be.
bool keeps_its_keys(Relation table, ItemPointerData tid, Snapshot now)
{
    TupleTableSlot *row = table_slot_create(table, nullptr);
    bool is_there = false;
    while (!(is_there = table_tuple_fetch_row_version(table, &tid, now, row)) && is_heap(table) &&
           table_tuple_fetch_row_version(table, &tid, SnapshotAny, row)) {
        CHECK_FOR_INTERRUPTS();
        // Its updater has committed, so the header keeps still.
        HeapTupleHeader old = ExecFetchSlotHeapTuple(row, false, nullptr)->t_data;
        if ((old->t_infomask2 & HEAP_KEYS_UPDATED) != 0 || ItemPointerEquals(&tid, &old->t_ctid))
            break;
        tid = old->t_ctid;
    }
    ExecDropSingleTupleTableSlot(row);
    return is_there;
}

bool keeps_all_its_keys(Relation table, Snapshot before, Snapshot now)
{
    if (!is_heap(table))
        return false;
    const Vector<uint64> gone = changes_between(table, before, now).gone;
    return std::ranges::all_of(
        gone, [&](uint64 place) { return keeps_its_keys(table, tid_at(place), now); });
}

} // namespace

void KeyWatch::Reading::add_row(Oid table, const ItemPointerData &tid)
{
    if (!tables_.contains(table))
        tables_.push_back(table);
    is_whole_ |= rows_.size() == most_rows;
    if (!is_whole_)
        rows_.push_back({table, tid});
}

void KeyWatch::Reading::add_table(Oid table)
{
    if (!tables_.contains(table))
        tables_.push_back(table);
    is_whole_ = true;
}

bool KeyWatch::Reading::has_lost_keys(Snapshot now) const
{
    return std::ranges::any_of(tables_, [&](Oid relid) {
        Relation table = table_open(relid, NoLock);
        const auto is_kept = [&](const Row &row) {
            return row.table != relid || keeps_its_keys(table, row.tid, now);
        };
        // A concurrent DETACH takes a partition away at its first commit.
        const bool kept =
            is_within(relid, dimension_) && (is_whole_ ? keeps_all_its_keys(table, snapshot_, now)
                                                       : std::ranges::all_of(rows_, is_kept));
        table_close(table, NoLock);
        return !kept;
    });
}

KeyWatch::Reading &KeyWatch::add(Oid dimension, Snapshot snapshot)
{
    in_context(context_, [&] { readings_.push_back(make<Reading>()); });
    readings_.back()->dimension_ = dimension;
    readings_.back()->snapshot_ = RegisterSnapshotOnOwner(snapshot, owner_);
    return *readings_.back();
}

Vector<Oid> KeyWatch::tables() const
{
    Vector<Oid> tables;
    for (const Reading *reading : readings_)
        for (const Oid leaf : reading->tables_)
            for (const Oid table : each_oid(self_and_ancestors(leaf)))
                if ((table == leaf || is_within(table, reading->dimension_)) &&
                    !tables.contains(table))
                    tables.push_back(table);
    return tables;
}

bool KeyWatch::has_lost_keys() const
{
    Snapshot now = register_latest_snapshot();
    const bool lost = std::ranges::any_of(
        readings_, [&](const Reading *reading) { return reading->has_lost_keys(now); });
    UnregisterSnapshot(now);
    return lost;
}

void KeyWatch::clear()
{
    for (const Reading *reading : readings_)
        UnregisterSnapshotFromOwner(reading->snapshot_, owner_);
    readings_.clear();
}

} // namespace restock
