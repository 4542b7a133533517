// The keys by which each part of a view refers to its dimensions, whether or not a row matched.
// A change to a dimension row, a new row included, matters to just the parts that use its key.
#pragma once

#include "mview/keys.h"
#include "mview/match_check.h"
#include "mview/survey.h"

namespace restock {

// Reads a part's sources under the survey's snapshot. The caller has locked them.
class KeyRecorder {
public:
    // For a definition with a fact. Checking a join for unmatched rows takes a scan of its table.
    KeyRecorder(const Survey &survey, const PendingChanges &pending, JoinSet to_check);

    // The fact's keys come from its leaves, or from a caller that has read those anyway.
    void read_fact(Oid leaf) const { read(0, leaf); }
    KeySet &keys_of(size_t dimension) const { return *sets_[dimension]; }

    // Follows those to the dimensions' own dimensions, and stores them all. Returns the checked
    // joins at which every key has a row.
    JoinSet record(const PartSurvey &part) const;

private:
    void read(size_t table, Oid leaf) const;

    const Survey &survey_;
    const PendingChanges &pending_;
    Vector<KeySet *> sets_;
    Vector<MatchCheck *> checks_;
};

// Returns the joins along a foreign key at which every key has a row.
JoinSet record_used_keys(const Survey &survey, const PartSurvey &part,
                         const PendingChanges &pending);

class UsedKeys {
public:
    explicit UsedKeys(const Survey &survey) : survey_(survey) {}

    // The keys ascend.
    bool includes_any(Oid part, int32 tag, std::span<const int64> keys);

private:
    struct Stored {
        Oid part;
        int32 tag;
        int64 low;
        int64 high;
        std::optional<Datum> runs; // large ones are fetched only when the range does not decide
    };

    void load(int32 id, std::optional<Oid> part);

    const Survey &survey_;
    bool loaded_ = false;
    Vector<Stored> stored_;
};

} // namespace restock
