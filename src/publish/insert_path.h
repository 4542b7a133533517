// Rows that go in by an ordinary INSERT, so that triggers, rules, row security and rights all
// apply.
//
// A BEFORE trigger may repair a row or spoil it, so the checks are only a forecast here. Rows
// expected to pass go in one statement; the others are tried one at a time, and the server has the
// last word.
#pragma once

#include "check/reject_log.h"
#include "publish/mode.h"

namespace restock {

class InsertPath {
public:
    InsertPath(Relation target, PublishMode mode, RejectLog &log);

    // Takes on a leaf, and returns its number here.
    int add_leaf(Oid relid, LockBudget &locks);

    // The row has no violations if it is expected to pass.
    void add(int leaf, const Reject &row);

    // Whether an INSERT could come to another verdict on a row with these violations.
    static bool is_worth_trying(const Reject &row);

    void run();

    bool got_rows(int leaf) const { return leaves_[leaf].got_rows; }

    // Rows that a trigger or rule chose not to insert.
    uint64 skipped() const { return skipped_; }

private:
    struct Leaf {
        Oid relid;
        const char *its_rows; // "FROM ... WHERE ..."
        bool occupied;
        bool got_rows;
    };

    // After the target's columns.
    enum Extra { leaf_number, id, source, line, record, violations, extras };

    uint64 run_on_leaf(const char *command, const Leaf &leaf, const char *ending = "") const;
    void make_room(const Leaf &leaf) const;
    ErrorData *try_insert(Tuplestorestate *rows);
    void insert_in_parts(Tuplestorestate *rows, int64 part_size);
    void reject(const ErrorData &error);
    void rewind(Tuplestorestate *rows);
    bool next(Tuplestorestate *rows);
    Datum extra(Extra column, bool *is_null = nullptr) const;

    Oid target_;
    TupleDesc target_type_;
    PublishMode mode_;
    RejectLog *log_;
    TupleDesc row_type_;
    const char *sql_;
    TupleTableSlot *slot_;
    Tuplestorestate *expected_to_pass_;
    Tuplestorestate *doubtful_;
    Vector<Leaf> leaves_;
    uint64 skipped_ = 0;
};

} // namespace restock
