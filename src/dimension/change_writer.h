// Applies checked changes as ordinary row changes: directly, or with a statement where triggers,
// policies, rights or partitions have a say.
//
// The checks are a forecast. They leave conflicts with the table's own rows to the server, since a
// row that is being replaced would conflict with its successor.
#pragma once

#include "check/checker.h"
#include "check/trial_writer.h"
#include "dimension/change_shape.h"

namespace restock::dimension {

struct WriteCounts {
    uint64 inserted;
    uint64 updated;
    uint64 versioned;
};

class ChangeWriter final : public RowHandler, private TrialWriter {
public:
    // Without history, versions is nullptr.
    ChangeWriter(const Target &target, const Vector<int> &attributes, const Versions *versions,
                 Changes &changes, RejectLog &log);

    std::optional<Existing> admit(int /*leaf*/, Oid /*relid*/) override { return Existing::stay; }
    bool takes_rows() const override { return true; }
    void accept(int leaf, RowBatch &batch, Rows rows) override;
    void reject(int leaf, const Reject &reject) override;

    // Raises 40001 if someone else has changed one of the rows since the diff.
    WriteCounts run();

private:
    ErrorData *try_writing(RejectStore &rows) override;
    bool may_pass_later(const ErrorData &error, int times_postponed) const override;
    void refuse(Reject &row) override;

    void store(RejectStore &rows, Reject row);

    ChangeShape shape_;
    Changes *changes_;
    bool has_before_triggers_ = false;
    bool self_referencing_ = false;
    bool is_direct_ = false;
    RejectStore expected_to_pass_;
    RejectStore doubtful_;
    Datum *values_;
    bool *nulls_;
    Tally written_{};
};

} // namespace restock::dimension
