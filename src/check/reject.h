// A row that has left its batch, with all that its entry in a rejects table needs.
#pragma once

#include "check/conversion.h"
#include "check/source.h"

namespace restock {

struct Reject {
    uint64 id;
    // In the target's layout and loose types.
    Datum *values;
    bool *nulls;
    Vector<Violation> violations;
    const char *source;
    std::optional<int64> line;
    const char *record;
    // What a file had; it has no bytes for any other source.
    core::Record origin = {};
};

// Describes rows of the batch. The result points into the batch.
class RejectMaker {
public:
    RejectMaker(const RowBatch &batch, const Conversion &conversion, const RowSource &source);

    Reject make_for(int row) const;

private:
    const char *source_text(const Datum *values, const bool *nulls) const;

    const RowBatch *batch_;
    const Conversion *conversion_;
    const RowSource *source_;
    // The columns of a rejects table that say where a row first came from.
    int replayed_source_ = -1;
    int replayed_line_ = -1;
    int replayed_record_ = -1;
};

} // namespace restock
