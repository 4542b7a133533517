// A leaf that takes checked rows without the executor. Few rows are inserted; many go, with any
// that stay, into a replacement.
#pragma once

#include "check/row_batch.h"
#include "publish/mode.h"
#include "storage/layout.h"
#include "storage/replacement.h"

namespace restock {

class DirectLeaf {
public:
    // Takes over the leaf, which is open and locked by lock_leaf().
    DirectLeaf(Relation leaf, PublishMode mode, Relation target);

    // Refuses the first rows if the mode does not allow them.
    void expect_rows() const;
    void add(RowBatch &batch, Rows rows);

    bool is_referenced() const;
    // It has a replacement already, or an older snapshot would find it empty without one.
    bool needs_frozen_rows() const;
    bool has_pages() const { return RelationGetNumberOfBlocks(leaf_) > 0; }

    // Returns the replacement that it has added to the plan, or nullptr if the rows were inserted.
    // The flag asks for a replacement however few they are.
    Replacement *finish(bool even_few_rows, SwapPlan &plan, LockBudget &locks);

    // After finish(): where the new rows are, in the replacement or else the leaf. Empty if they
    // are all that the replacement has.
    std::span<const PlaceRange> new_places() const { return new_places_; }

    void close();

private:
    // Tells whether the leaf still has the same row versions.
    struct Content {
        uint64 rows = 0;
        uint64 digest = 0;
        bool operator==(const Content &) const = default;
    };

    Content content(bool stop_at_first) const;
    bool lock_for_replacement() const;
    void begin_replacement();

    Relation leaf_;
    PublishMode mode_;
    RowLayout layout_;
    MemoryContext context_ = CurrentMemoryContext;
    bool occupied_;

    Tuplestorestate *buffer_;
    uint64 buffered_bytes_ = 0;
    uint64 replace_from_bytes_;
    Replacement *replacement_ = nullptr;
    Content carried_;
    Vector<PlaceRange> new_places_;
};

} // namespace restock
