#include "check/key_watch.h"

#include "pg/catalog.h"
#include "storage/heap_changes.h"

namespace restock {
namespace {

// Past this, a look at the tables' recently written pages is cheaper than one at each row.
constexpr size_t most_rows = 100'000;

bool is_still_there(Oid relid, ItemPointerData tid, Snapshot now)
{
    Relation table = table_open(relid, NoLock);
    TupleTableSlot *row = table_slot_create(table, nullptr);
    const bool found = table_tuple_fetch_row_version(table, &tid, now, row);
    ExecDropSingleTupleTableSlot(row);
    table_close(table, NoLock);
    return found;
}

bool has_all_its_rows(Oid relid, Snapshot before, Snapshot now)
{
    Relation table = table_open(relid, NoLock);
    const bool has_all = is_heap(table) && changes_between(table, before, now).gone.empty();
    table_close(table, NoLock);
    return has_all;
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

bool KeyWatch::Reading::has_lost_rows(Snapshot now) const
{
    if (is_whole_)
        return !std::all_of(tables_.begin(), tables_.end(),
                            [&](Oid table) { return has_all_its_rows(table, snapshot_, now); });
    return !std::all_of(rows_.begin(), rows_.end(),
                        [&](const Row &row) { return is_still_there(row.table, row.tid, now); });
}

KeyWatch::Reading &KeyWatch::add(Snapshot snapshot)
{
    in_context(context_, [&] { readings_.push_back(make<Reading>()); });
    readings_.back()->snapshot_ = RegisterSnapshotOnOwner(snapshot, owner_);
    return *readings_.back();
}

Vector<Oid> KeyWatch::tables() const
{
    Vector<Oid> tables;
    for (const Reading *reading : readings_)
        for (const Oid table : reading->tables_)
            if (!tables.contains(table))
                tables.push_back(table);
    return tables;
}

bool KeyWatch::has_lost_rows() const
{
    Snapshot now = register_latest_snapshot();
    const bool lost = std::any_of(readings_.begin(), readings_.end(), [&](const Reading *reading) {
        return reading->has_lost_rows(now);
    });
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
