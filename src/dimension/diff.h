// Pairs a feed's rows with the target's, by key.
//
// The feed goes into a hash table, and the target's rows probe it a batch at a time, from where
// they lie in the buffers. A small feed reads only the rows that an index finds for it. What does
// not fit in maintenance_work_mem goes to files, with the target's rows for those keys.
#pragma once

#include "dimension/feed.h"
#include "dimension/members.h"

namespace restock::dimension {

// The members of a batch that the feed has a row for. A pair goes by its member's row number.
class Pairs {
public:
    Pairs(const Target &target, const Feed &feed, const MemberBatch &members);

    // Keeps those of the rows whose partners[row] is set.
    void assign(Rows rows, FeedRow *const *partners);

    Rows rows() const { return rows_.rows(); }
    const MemberBatch &members() const { return *members_; }
    FeedRow &feed_row(int row) const { return *partners_[row]; }

    // For each row, whether its pair is distinct in one of the columns.
    using Flags = std::array<bool, batch_capacity>;
    Flags differences(std::span<const int> columns);

private:
    const Target *target_;
    const Feed *feed_;
    const MemberBatch *members_;
    FeedRow *const *partners_ = nullptr;
    Selection rows_;
    // The pairs that have to be compared column by column, and their feed rows in that order.
    Selection doubtful_;
    TupleBatch values_;
};

// These are called in short-lived memory contexts.
class DiffHandler {
public:
    // The members worth pairing.
    virtual Rows relevant(const MemberBatch &members, Selection & /*scratch*/)
    {
        return all_rows(members.tuples().size());
    }

    virtual void paired(Pairs &pairs) = 0;

    // Relevant members that the feed lacks. Never called for a feed that has no key at all.
    virtual void unpaired(const MemberBatch & /*members*/, Rows /*rows*/) {}

    // Once for each row of the feed, after all its pairs. Of rows with one key, only the first has
    // any.
    virtual void settle(const FeedRow &row) = 0;

protected:
    ~DiffHandler() = default;
};

enum class DiffReads {
    all_members,
    members_in_feed,
    // No further member is needed for a row once the handler has set is_matched, unless it has
    // also set replaces_planned_end.
    one_member_per_key,
};

void diff(const Target &target, Snapshot snapshot, Feed &feed, DiffReads reads,
          DiffHandler &handler);

} // namespace restock::dimension
