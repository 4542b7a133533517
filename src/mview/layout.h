// Which partitions of the fact table feed which partitions of the view.
#pragma once

#include "mview/leaves.h"
#include "mview/mapping.h"

namespace restock {

// A partition of the fact table. One that is divided again by the same key counts as its children.
struct Piece {
    Oid relid;
    bool is_default;
    Vector<Span> keys;
    Vector<Span> image; // the view's keys that its rows can affect
    Vector<Oid> leaves;
};

// The unit of freshness and of refresh: a top-level partition of the view, or the whole view.
struct Part {
    Oid relid;                 // InvalidOid if the partition has yet to be created
    PartitionBoundSpec *bound; // nullptr for the whole view
    Vector<Oid> leaves;
    Vector<size_t> pieces;
};

class Layout {
public:
    // view is InvalidOid to see what partitions a new view would get. Empty if the bounds of the
    // view's partitions cannot be related to the fact table's.
    static std::optional<Layout> of(const Definition &definition, const Mapping &mapping, Oid view,
                                    bool prebuilt, const PendingChanges &pending,
                                    Snapshot snapshot);

    // For a bucket or the key itself.
    Span image_of(const Span &keys, bool whole) const;

    Mapping mapping;
    char strategy = 0; // of the view
    char fact_strategy = 0;
    KeySpace fact_keys;
    KeySpace view_keys;
    Vector<Piece> pieces;
    Vector<Part> parts;
    bool depends_on_rows = false; // and not on the catalogs alone

private:
    void add_pieces(Relation table, const Span &within, const PendingChanges &pending);
    void read_calendar(const PendingChanges &pending, Snapshot snapshot);
    void add_existing_parts(Oid view, const PendingChanges &pending);
    size_t add_part(Oid relid, PartitionBoundSpec *bound);
    bool assign_pieces(bool prebuilt, const PendingChanges &pending, Snapshot snapshot);
    bool assign(size_t piece, bool may_add_parts);
    void feed(size_t part, size_t piece);
    Vector<Span> uncovered(size_t piece, bool whole) const;
    void note_modulus(const PartitionBoundSpec *bound);

    Vector<Span> covered_; // by the view's partitions, in order
    Vector<size_t> covered_by_;
    std::optional<size_t> default_part_;
    int modulus_ = 0; // -1 if the hash partitions differ in it
};

} // namespace restock
