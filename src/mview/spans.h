// Sets of partition keys. Range, list and hash bounds, NULL and DEFAULT all become spans.
#pragma once

#include "pg/memory.h"

extern "C" {
#include "utils/partcache.h"
}

namespace restock {

// A place between two keys. NULL lies between the places before and after MAXVALUE.
struct Cut {
    List *key; // of PartitionRangeDatum
    bool after;

    const PartitionRangeDatum *column(int number) const
    {
        return list_nth_node(PartitionRangeDatum, key, number);
    }
    // nullptr for MINVALUE and MAXVALUE.
    Const *first() const { return reinterpret_cast<Const *>(column(0)->value); }
};

struct Span {
    Cut low;
    Cut high;
};

// The order of one partition key. A hash partition is the point of its remainder.
class KeySpace {
public:
    KeySpace() = default;
    explicit KeySpace(PartitionKey key);
    // One column, in its type's default order.
    KeySpace(Oid type, Oid collation);

    int compare(const Cut &a, const Cut &b) const;
    bool is_point(const Span &span) const;
    bool is_null(const Span &span) const { return compare(span.low, highest()) >= 0; }

    Cut lowest() const { return edge(PARTITION_RANGE_DATUM_MINVALUE, false); }
    Cut highest() const { return edge(PARTITION_RANGE_DATUM_MAXVALUE, false); }
    Span null() const { return {highest(), edge(PARTITION_RANGE_DATUM_MAXVALUE, true)}; }
    Span everything() const { return {lowest(), null().high}; }
    Span point(const Datum *values, const bool *nulls) const;
    Span point(Datum value) const;

    // In order. Not for a DEFAULT bound.
    Vector<Span> spans_of(const PartitionBoundSpec *bound) const;
    bool can_bound(char strategy, const Span &span) const;
    // One span for a range or a hash; any number for a list.
    PartitionBoundSpec *bound_of(char strategy, std::span<const Span> spans, int modulus) const;

    // Sorts the spans, and joins those that overlap.
    void normalize(Vector<Span> &spans) const;
    // The others must be normalized.
    Vector<Span> subtract(const Span &span, std::span<const Span> others) const;
    // The positions among the others, from and up to, of those that overlap the span.
    std::pair<size_t, size_t> overlapping(const Span &span, std::span<const Span> others) const;

private:
    struct Column {
        Oid type;
        Oid collation;
        FmgrInfo *compare;
    };

    Cut edge(PartitionRangeDatumKind kind, bool after) const;

    Vector<Column> columns_;
};

// nullptr if the table is not a partition, or is gone.
PartitionBoundSpec *bound_of_partition(Oid partition);

} // namespace restock
