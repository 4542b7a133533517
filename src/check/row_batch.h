// The batch under check: its rows as the source has them and as the target would, and their faults.
#pragma once

#include "storage/heap_scan.h"

#include "core/records.h"

namespace restock {

struct Violation {
    // In the order in which an INSERT would find them.
    enum class Kind { conversion, not_null, check, bound, key, foreign_key, duplicate };

    Kind kind;
    int sqlstate;
    const char *constraint;
    const char *reason;
    // Whether a single INSERT would let it pass until commit.
    bool deferrable = false;
    // Set while it stands only if this hierarchy turns out to lack the row's parent.
    const class Hierarchy *unless_found_in = nullptr;
};

// The constraint that a file's record breaks if its fields cannot be told apart.
inline constexpr const char *record_format_constraint = "record_format";

inline Violation record_violation(const char *reason)
{
    return {Violation::Kind::conversion, ERRCODE_BAD_COPY_FILE_FORMAT, record_format_constraint,
            reason};
}

// A value that could not be made breaks the constraint named by its column and this suffix.
inline constexpr const char *value_constraint_suffix = "_type";

Violation value_violation(TupleDesc columns, int column, int sqlstate, const char *reason);

// One member of each violation, as a text[].
Datum violation_texts(std::span<const Violation> violations, const char *Violation::*member);

// The batch's rows under one row type.
class RowView {
public:
    RowView(TupleBatch &tuples, TupleDesc row_type);

    TupleDesc row_type() const { return row_type_; }

    // Columns are the source's own by default.
    void take_from_source(int index, int source_index)
    {
        origins_[index] = {source_index, nullptr};
    }
    Column &compute(int index);
    Column *computed(int index) const { return origins_[index].computed; }

    // Whether the source's tuples are these rows as they are.
    bool is_source() const;

    const Column &column(int index) const
    {
        const Origin &origin = origins_[index];
        return origin.computed != nullptr ? *origin.computed : tuples_->column(origin.source);
    }

    void load_row(int row, Datum *values, bool *nulls) const;

    // The row for an expression; only the given columns are filled in.
    TupleTableSlot *slot(int row, std::span<const int> columns) const;

    // "(a, b)=(1, x)"
    const char *describe(int row, std::span<const int> columns) const;

    // In the session's date and number formats.
    char *value_text(int index, Datum value) const;

private:
    struct Origin {
        int source;
        Column *computed;
    };

    TupleBatch *tuples_;
    TupleDesc row_type_;
    Origin *origins_;
    TupleTableSlot *slot_;
    Datum *source_values_;
    bool *source_nulls_;
    FmgrInfo *output_functions_;
};

class RowBatch {
public:
    RowBatch(TupleDesc source_type, Relation target);

    // Forgets the faults and the computed values of the rows before.
    void begin();

    int size() const { return tuples.size(); }

    // Ascends through the source.
    uint64 id(int row) const { return first_id + place_of(tuples[row]); }

    // Lasts until the next begin().
    MemoryContext memory() const { return memory_; }

    void reject(int row, const Violation &violation);
    // For a malformed record, none of whose values is known.
    void reject_record(int row, const char *reason);
    // For a target value that could not be made.
    void reject_value(int row, int column, int sqlstate, const char *reason);
    bool any_rejected() const { return rejected_count_ > 0; }
    bool rejected(int row) const { return violations_[row] != nullptr; }
    const Vector<Violation> &violations(int row) const { return *violations_[row]; }

    // A target value that could not be made is NULL, and no rule judges it.
    void mark_unknown(int row, int column);
    Rows known(const RowView &view, Rows rows, std::span<const int> columns,
               Selection &scratch) const;

    TupleBatch tuples;
    RowView source;
    RowView target;
    uint64 first_id = 0;
    // One for each row, if the source is a file.
    const core::Record *records = nullptr;
    // Each row's position in the router's leaves.
    std::array<int, batch_capacity> leaf{};
    // If set, the rows for which each target column is computed. The source fills in the others.
    const Rows *default_rows = nullptr;

private:
    MemoryContext memory_;
    std::array<Vector<Violation> *, batch_capacity> violations_{};
    int rejected_count_ = 0;
    std::array<Bitmapset *, batch_capacity> unknown_{};
    bool any_unknown_ = false;
};

Vector<int> members_of(const Bitmapset *columns);

// Shortened, for a message.
const char *clipped(const char *text);

} // namespace restock
