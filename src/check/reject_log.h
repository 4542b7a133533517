// A call's rejected rows. They are spooled, and reach the rejects table if the call succeeds.
#pragma once

#include "check/id_set.h"
#include "check/reject.h"
#include "pg/locks.h"

#include "core/reject_limit.h"

namespace restock {

// Keeps rejects somewhere other than in a table.
class RejectListener {
public:
    virtual void rejected(const Reject &reject) = 0;

protected:
    ~RejectListener() = default;
};

class RejectLog {
public:
    // With no table and no listener, the first reject is an error. `limit` is the reject_limit
    // argument.
    RejectLog(Relation target, const char *table, const char *limit,
              RejectListener *listener = nullptr);

    // Checks the table, and draws the batch number. Without it, nothing is saved.
    void open(LockBudget &locks);

    bool has_table() const { return table_name_ != nullptr; }
    bool tolerates_rejects() const { return has_table() || listener_ != nullptr; }
    Oid table() const { return table_; }
    std::optional<int64> batch() const { return batch_; }

    void add(const Reject &reject);

    uint64 count() const { return count_; }
    const IdSet &ids() const { return ids_; }

    // Whether the call can only fail now. Checking goes on, so that the error has the full counts.
    bool past_limit() const { return limit_.exceeded_for_good(count_); }

    // Past the limit, leaves the rejects to save_failed_rejects() and raises 23000.
    void enforce_limit(uint64 checked) const;

    // Before a swap drops any TOAST table: spooled values may point into it.
    void save(LockBudget &locks);

private:
    struct Tally {
        const char *constraint;
        uint64 rows;
        uint64 last_reject;
    };

    [[noreturn]] void raise(const Reject &reject) const;
    void tally(const Reject &reject);
    void spool(const Reject &reject);

    Oid target_;
    TupleDesc target_type_;
    const char *table_name_;
    const char *limit_text_;
    core::RejectLimit limit_;
    RejectListener *listener_;
    MemoryContext context_ = CurrentMemoryContext;

    Oid table_ = InvalidOid;
    std::optional<int64> batch_;
    TimestampTz started_ = GetCurrentTimestamp();
    TupleDesc row_type_ = nullptr;
    Tuplestorestate *rows_ = nullptr;

    uint64 count_ = 0;
    IdSet ids_;
    Vector<Tally> tallies_;
    Vector<const char *> examples_;
};

// Raises 22023 unless the text is a reject_limit.
core::RejectLimit parse_reject_limit(const char *text);

} // namespace restock
