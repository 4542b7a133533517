// The columns that date a dimension's versions, and what they hold.
#pragma once

#include "dimension/feed.h"
#include "dimension/members.h"
#include "pg/sql.h"

namespace restock::dimension {

struct VersionArguments {
    TimestampTz as_of;
    const char *valid_from; // any of these may be nullptr
    const char *valid_to;
    const char *current_flag;
};

class Versions {
public:
    // For a call that does not ask for versions: whether the table has them all the same.
    static bool are_implied(const Target &target, const Feed &feed, const VersionArguments &given);

    Versions(const Target &target, const Feed &feed, const VersionArguments &given);

    // The validity columns, and the flag if there is one.
    const Vector<int> &columns() const { return columns_; }

    // Whether a member cannot have two versions with one start, not even if one is empty.
    bool starts_are_unique() const { return starts_are_unique_; }

    // Where a batch of members stands in time.
    class Periods {
    public:
        Periods(const Versions &versions, const MemberBatch &members);

        bool is_current(int row) const
        {
            if (flag_ != nullptr)
                return !flag_->nulls[row] && flag_type_->equal(flag_->values[row], yes_);
            return is_open(row);
        }

        // A flag may also mark a version whose end is already planned.
        bool is_open(int row) const
        {
            return to_->nulls[row] || as_integer(to_->values[row]) >= far_;
        }

        bool starts_later(int row) const { return start(row) > as_of_; }
        bool starts_then(int row) const { return start(row) == as_of_; }
        bool ends_later(int row) const
        {
            return to_->nulls[row] || as_integer(to_->values[row]) > as_of_;
        }

    private:
        int64 start(int row) const
        {
            return from_->nulls[row] ? INT64_MIN : as_integer(from_->values[row]);
        }

        const Column *from_;
        const Column *to_;
        const Column *flag_ = nullptr;
        const ColumnType *flag_type_ = nullptr;
        Datum yes_;
        int64 as_of_;
        int64 far_;
    };

    // Learns the table's open end from a current version.
    void note_open_end(const MemberBatch &members, int row);

    // What one of columns() holds in a new version.
    std::optional<Datum> opening_value(int column);

    // What ends a version.
    struct Closing {
        int column;
        Datum value;
    };
    Vector<Closing> closing_values() const;

    // The same as a SET list for t. Run its statement with run().
    const char *closing_sql() const;
    SqlResult run(const char *sql, const SqlOptions &options) const;

    // Ends the current versions of these keys, and returns how many.
    uint64 close_all(const KeyList &keys);

    // These raise 22023.
    [[noreturn]] void refuse_before_start(const MemberBatch &members, int row) const;
    [[noreturn]] void refuse_before_end(const KeyValues &key) const;

private:
    void choose_columns(const Feed &feed, const VersionArguments &given);
    void choose_flag_values();
    void choose_open_end();
    void look_up_open_end();
    Datum as_validity(Datum value, Oid type) const;
    const char *validity_text(Datum value) const;
    const char *is_current_sql() const;

    const Target *target_;
    int from_ = -1;
    int to_ = -1;
    int flag_ = -1;
    Vector<int> columns_;
    bool starts_are_unique_ = false;
    Datum as_of_ = 0;
    Datum far_ = 0; // the earliest end that stands for none
    Datum yes_ = 0;
    Datum no_ = 0;
    std::optional<Datum> open_end_;
    bool open_end_is_known_ = false; // if not, open_end_ is what to use in an empty table
};

} // namespace restock::dimension
