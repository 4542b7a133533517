// Join keys as 64-bit numbers, and the set of them that a part of a view uses.
#pragma once

#include "pg/memory.h"

namespace restock {

// Equal keys get equal numbers, across the types of one hash family. An integer or a date is its
// own number, so that sets of surrogate keys are small.
class KeyNumbering {
public:
    // Whether the operator is an equality that the numbers of both types respect.
    static bool respects(const OpExpr *comparison, Oid left_type, Oid right_type);

    void add_column(Oid type);
    int64 number(const Datum *values) const;

private:
    struct Column {
        Oid type;
        FmgrInfo *hash;
    };
    Vector<Column> columns_;
};

// Reads one key from the rows of one leaf.
class KeyReader {
public:
    KeyReader(Oid table, Oid leaf, std::span<const AttrNumber> columns);

    // False if the key has a NULL. The other two are about the key last read.
    bool read(TupleTableSlot *row);
    int64 number() const { return numbering_.number(values_.data()); }
    // Unlike equal numbers, equal images prove the keys equal. It lasts until the next call.
    std::string_view image();

private:
    KeyNumbering numbering_;
    Vector<AttrNumber> columns_;
    Vector<FormData_pg_attribute> types_;
    Vector<Datum> values_;
    StringInfoData image_{};
};

// Past its memory limit, a set keeps only its range: it may then hold keys never added.
class KeySet {
public:
    explicit KeySet(size_t memory);

    void add(int64 key);
    void add_everything();
    // Call it after the last add().
    void seal();

    bool empty() const { return low_ > high_; }
    bool contains(int64 key) const;
    int64 low() const { return low_; }
    int64 high() const { return high_; }
    // In the form of core/key_runs.h; empty if only the range is known.
    std::optional<Datum> runs() const;

private:
    static constexpr int recent_bits = 14;

    Vector<int64> keys_;
    int64 *recent_; // spares the sort most repeats
    size_t limit_;
    bool exact_ = true;
    int64 low_ = PG_INT64_MAX;
    int64 high_ = PG_INT64_MIN;
};

} // namespace restock
