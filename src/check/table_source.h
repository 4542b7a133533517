// A table as a source, read from its pages.
#pragma once

#include "check/source.h"
#include "storage/layout.h"

namespace restock {

// The heaps of a table and its descendants, read directly. The caller checks its rights.
class TableSource final : public RowSource {
public:
    // Whether all the tables are heaps or partitioned.
    static bool can_read(std::span<const Oid> tree);

    // The tree is locked, and starts with the table. The source takes over the registered snapshot.
    TableSource(std::span<const Oid> tree, Snapshot snapshot);

    TupleDesc row_type() const override { return row_type_; }
    const char *name() const override { return name_; }
    bool next(RowBatch &batch) override;
    uint64 expected_rows() const override { return expected_rows_; }
    bool can_restart() const override { return true; }
    void restart(const IdSet &ids) override;
    void close() override;

    // The tables that hold the rows.
    Vector<Oid> heaps() const;

    // Of the tables that have been read to their end; see HeapScan.
    TransactionId newest_writer() const { return newest_writer_; }

    // For a table whose pages remove() will need again.
    void keep_in_cache() { keep_in_cache_ = true; }

    // For a source with one heap, before reading: takes a later snapshot, and returns it.
    Snapshot renew_snapshot();

    // Reads only the blocks that it claims from this counter.
    void share_blocks(pg_atomic_uint64 *next_block) { shared_next_block_ = next_block; }

    // For ids_read(); call it before reading.
    void remember_ids() { ids_read_ = make<IdSet>(); }
    IdSet &ids_read() const { return *ids_read_; }

    // An ordinary DELETE of these rows, after close(). The caller's lock must have stopped writers.
    void remove(const IdSet &ids) const;

private:
    struct Part {
        Oid relid;
        uint64 first_id;
        BlockNumber blocks;
    };

    void begin_part();
    void end_part();
    bool find_next_block();
    bool fill(TupleBatch &tuples);
    bool fill_within_bytes(TupleBatch &tuples);

    Oid table_;
    const char *name_;
    TupleDesc row_type_;
    Snapshot snapshot_;
    Vector<Part> parts_;
    uint64 expected_rows_ = 0;
    uint64 total_blocks_ = 0;
    const IdSet *wanted_ = nullptr;
    IdSet *ids_read_ = nullptr;
    bool keep_in_cache_ = false;
    TransactionId newest_writer_ = InvalidTransactionId;
    MemoryContext context_ = CurrentMemoryContext;

    size_t part_ = 0;
    Relation heap_ = nullptr;
    HeapScan *scan_ = nullptr;
    BlockNumber next_block_ = 0;
    pg_atomic_uint64 *shared_next_block_ = nullptr;
    uint64 claimed_until_ = 0;
    // Tuples on the pinned pages that did not fit the batch, last first.
    Vector<TupleBatch::Tuple> left_over_;
    // For a descendant whose tuples are not in the table's layout.
    TupleBatch *own_tuples_ = nullptr;
    RowLayout *layout_ = nullptr;
};

// Locks a table against writers if it is to lose rows, and reads its latest content.
TableSource *open_stage(Oid table, bool will_remove, LockBudget &locks);

} // namespace restock
