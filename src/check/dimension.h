// Which keys a referenced table has. Few keys probe its index; many read it into memory once.
#pragma once

#include "check/constraints.h"
#include "check/index_probe.h"
#include "check/key_watch.h"
#include "pg/locks.h"
#include "storage/image_set.h"

namespace restock {

// What becomes of the keys that are found. With neither, the answer holds only for now.
struct KeyKeeping {
    KeyWatch *watch = nullptr;
    bool locks_rows = false; // FOR KEY SHARE, as the server's own check does
};

class Dimension {
public:
    // The leaves' tables are locked. The keys to be found have the right-hand types of the
    // operators. The budget is for row locks.
    Dimension(const ForeignKey &key, std::span<const Oid> leaf_indexes, uint64 expected_rows,
              size_t &memory_left, KeyKeeping keeping = {}, LockBudget *locks = nullptr);

    // No key has a NULL.
    void find_missing(std::span<const Column *const> key, Rows rows, Selection &missing);

    bool serves(const ForeignKey &key) const;

    void close();

private:
    template <typename Visit>
    bool read_keys(Visit &&visit);
    void load();
    bool load_bitmap();
    bool cover(int64 key);
    bool load_images();
    void hash_keys(std::span<const Column *const> key, Rows rows, ImageSet::Key *keys) const;
    bool keep(const IndexProbe &leaf, TupleTableSlot *found);
    bool probe(std::span<const Column *const> key, int row);

    const ForeignKey *key_;
    Vector<Oid> indexes_;
    Snapshot snapshot_;
    KeyWatch::Reading *reading_;
    LockBudget *row_locks_; // nullptr unless it takes any
    uint64 blocks_ = 0;
    uint64 expected_rows_;
    uint64 seen_rows_ = 0;
    size_t *memory_left_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<IndexProbe *> probes_;

    // Equal bytes always mean equal keys. For an exact type, the converse holds too.
    Vector<FormData_pg_attribute> types_;
    bool loadable_;
    bool exact_ = true;
    bool integer_ = false;
    bool complete_ = false; // every key of the table is in memory

    ImageSet *images_;
    std::span<uint64> bitmap_;
    int64 bitmap_start_ = 0;
};

// The dimensions of one call, which share its memory.
class Dimensions {
public:
    Dimensions(KeyKeeping keeping, size_t memory, uint64 expected_rows, LockBudget &locks)
        : keeping_(keeping), expected_rows_(expected_rows), locks_(&locks), memory_left_(memory)
    {
    }

    // Locks the referenced table.
    Dimension &get(const ForeignKey &key);

    // For a key of the target to itself, without the leaves whose rows go. Keys are kept by row
    // locks: SHARE would stop the writers of the other partitions.
    Dimension &get_except(const ForeignKey &key, std::span<const Oid> leaves);

    void close();

private:
    Dimension &open(const ForeignKey &key, std::span<const Oid> left_out, KeyKeeping keeping);

    KeyKeeping keeping_;
    uint64 expected_rows_;
    LockBudget *locks_;
    size_t memory_left_;
    Vector<Dimension *> whole_;
    Vector<Dimension *> all_;
};

} // namespace restock
