// A source's rows, converted to the target's types and hashed by key.
#pragma once

#include "check/reject_log.h"
#include "check/source.h"
#include "dimension/target.h"

namespace restock::dimension {

// Lies over the transaction fields of a copy of the source's tuple, which nobody reads. If any
// value was converted, a tuple of the converted values follows.
struct FeedRow {
    static constexpr int hash_bits = 56;

    uint64 hash : hash_bits;
    uint64 is_faulty : 1; // some value did not convert
    uint64 lacks_key : 1; // and that one is in the key
    uint64 is_duplicate : 1;
    // These four are set by the diff's handler.
    uint64 is_matched : 1;
    uint64 ended_later : 1;
    uint64 is_reopened : 1;
    uint64 replaces_planned_end : 1;
    uint64 is_finished : 1; // the diff matches it no further
    uint32 source_length;
    uint32 converted_length;

    size_t size() const { return MAXALIGN(source_length) + MAXALIGN(converted_length); }

    HeapTupleHeader tuple_at(size_t offset) const
    {
        return reinterpret_cast<HeapTupleHeader>(
            reinterpret_cast<char *>(const_cast<FeedRow *>(this)) + offset);
    }

    // The tuple that has the values in the target's types.
    TupleBatch::Tuple values() const
    {
        return converted_length == 0
                   ? TupleBatch::Tuple{tuple_at(0), source_length, 0, 0}
                   : TupleBatch::Tuple{tuple_at(MAXALIGN(source_length)), converted_length, 0, 0};
    }
};
static_assert(sizeof(FeedRow) <= offsetof(HeapTupleHeaderData, t_infomask2));

class FeedReader {
public:
    // The rows last until the next call. None means the end.
    virtual std::span<FeedRow *> next() = 0;

    // A guess, or 0.
    virtual uint64 expected_rows() const = 0;

protected:
    ~FeedReader() = default;
};

class Feed final : public FeedReader {
public:
    struct Options {
        bool skip_null_keys = false;
        // Gets the rows with a value that does not convert.
        RejectLog *faults = nullptr;
    };

    // The source must have the key's columns.
    Feed(RowSource &source, const Target &target, const Options &options);

    std::span<FeedRow *> next() override;
    uint64 expected_rows() const override { return source_->expected_rows(); }

    // Of the rows read so far.
    uint64 count() const { return count_; }

    // The target's stored columns that the source has, and those of them outside the key.
    const Vector<int> &given() const { return given_; }
    const Vector<int> &attributes() const { return attributes_; }
    void require(int column, const char *argument) const;

    // The type of FeedRow::values(), and where it has a given column.
    TupleDesc values_type() const { return values_type_; }
    int position(int column) const { return positions_[column]; }

    Datum value_of(const FeedRow &row, int column, bool *is_null) const;
    KeyValues key_of(const FeedRow &row) const;
    bool has_key(const FeedRow &row, const KeyValues &key) const;

private:
    void choose_values_type();
    void report_faults() const;
    Rows hash_keys(uint64 *hashes, Selection &scratch) const;
    FeedRow *copy_row(int row, uint64 hash) const;

    RowSource *source_;
    const Target *target_;
    Options options_;
    RowBatch *batch_;
    Conversion conversion_;
    Vector<int> given_;
    Vector<int> attributes_;
    TupleDesc values_type_ = nullptr;
    int *positions_;
    Datum *values_;
    bool *nulls_;
    std::array<FeedRow *, batch_capacity> rows_{};
    uint64 count_ = 0;
};

// Sets hashes[row] for the rows, given the key's columns.
void hash_key(const Target &target, std::span<const Column *const> key, Rows rows, uint64 *hashes);

} // namespace restock::dimension
