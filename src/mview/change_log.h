// The log of writes. Writers only insert into it, so they never wait for each other.
#pragma once

#include "mview/own_table.h"

namespace restock {

// The tag of a write that may have changed anything in the leaf.
constexpr int32 any_write = 0;

struct LoggedChange {
    Oid leaf;
    int32 tag; // which of the view's joins the key belongs to
    std::optional<int64> key;
    int64 writer; // the top transaction, with its epoch
    int64 command;

    static LoggedChange of(const OwnRow &row);
};

// Once, when the library is loaded.
void start_change_log();

// A transaction logs its writes to a leaf only once. After these, it logs the next one again.
void log_writes_anew();
// For a refresh that has just taken its snapshot.
void note_refresh();

// For a write that fired no trigger.
void note_silent_write(Oid leaf);

// TRUNCATE normally gives a table a new file, which changes its fingerprint. It reuses a file made
// in the same transaction, and that matters only if a refresh came in between, in this very
// process.
void note_truncate(Oid leaf);

// Passes the entries to visit(std::span<LoggedChange>), in batches that fit in memory.
template <typename Visit>
void read_change_log(int32 mview_id, Snapshot snapshot, Visit &&visit)
{
    const size_t batch_size = maintenance_memory() / 4 / sizeof(LoggedChange);
    Vector<LoggedChange> batch;
    scan_own_rows("mview_log", Int32GetDatum(mview_id), snapshot, [&](const OwnRow &row) {
        batch.push_back(LoggedChange::of(row));
        if (batch.size() < batch_size)
            return;
        visit(std::span<LoggedChange>(batch));
        batch.clear();
    });
    if (batch.data() == nullptr)
        return;
    visit(std::span<LoggedChange>(batch));
    pfree(batch.data());
}

// Deletes the entries that the snapshot sees: all, or those about the given leaves.
void trim_change_log(int32 mview_id, Snapshot snapshot,
                     std::optional<std::span<const Oid>> leaves = std::nullopt);

} // namespace restock
