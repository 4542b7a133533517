#include "dimension/change_writer.h"

#include "dimension/change_statement.h"
#include "dimension/direct_write.h"
#include "pg/catalog.h"

namespace restock::dimension {
namespace {

// A fault of the statement itself would reject every row.
bool is_statement_error(const ErrorData &error)
{
    const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
    return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
           category == ERRCODE_FEATURE_NOT_SUPPORTED;
}

} // namespace

ChangeWriter::ChangeWriter(const Target &target, const Vector<int> &attributes,
                           const Versions *versions, Changes &changes, RejectLog &log)
    : TrialWriter(ChangeShape::row_type_for(target), log),
      shape_(target, attributes, versions, row_type_), changes_(&changes),
      expected_to_pass_(row_type_), doubtful_(row_type_),
      values_(allocate<Datum>(row_type_->natts)), nulls_(allocate<bool>(row_type_->natts))
{
    for (const Leaf &leaf : target.leaves()) {
        Relation table = table_open(leaf.relid, NoLock);
        const TriggerDesc *triggers = table->trigdesc;
        has_before_triggers_ |= triggers != nullptr && (triggers->trig_insert_before_row ||
                                                        triggers->trig_update_before_row);
        self_referencing_ |= is_referenced_from(table, target.relid());
        table_close(table, NoLock);
    }
}

// The row's values are in values_ and nulls_.
void ChangeWriter::store(RejectStore &rows, Reject row)
{
    const Changes::Change change = changes_->change(row.id);
    if (change.action >= Action::reject_duplicate)
        elog(ERROR, "a row of the source converted only at the second attempt");
    change.place.store(values_ + shape_.place_column, nulls_ + shape_.place_column);
    row.values = values_;
    row.nulls = nulls_;
    rows.add(static_cast<int>(change.action), row);
}

void ChangeWriter::accept(int /*leaf*/, RowBatch &batch, Rows rows)
{
    for (const int row : rows) {
        batch.target.load_row(row, values_, nulls_);
        store(expected_to_pass_, {batch.id(row), nullptr, nullptr, {}, nullptr, {}, nullptr});
    }
}

// A trigger may repair a row. And a parent whose own change is rejected is still there.
void ChangeWriter::reject(int /*leaf*/, const Reject &reject)
{
    const bool may_have_parent =
        self_referencing_ && reject.violations[0].kind == Violation::Kind::foreign_key;
    if (!(has_before_triggers_ || may_have_parent) || !is_worth_trying(reject) ||
        reject.violations.back().kind == Violation::Kind::duplicate) {
        log_->add(reject);
        return;
    }
    std::copy_n(reject.values, shape_.place_column, values_);
    std::copy_n(reject.nulls, shape_.place_column, nulls_);
    store(doubtful_, reject);
}

ErrorData *ChangeWriter::try_writing(RejectStore &rows)
{
    ErrorData *error = try_in_subtransaction([&] {
        const Tally written =
            is_direct_ ? write_directly(shape_, rows) : write_by_statement(shape_, rows);
        for (size_t i = 0; i < written.size(); i++)
            written_[i] += written[i];
    });
    if (error != nullptr &&
        (!is_row_error(error) || is_statement_error(*error) || !log_->tolerates_rejects()))
        ReThrowError(error);
    return error;
}

// Another row may yet bring its parent, or give up the value that it wants. A chain of such values
// gains one row in each round.
bool ChangeWriter::may_pass_later(const ErrorData &error, int times_postponed) const
{
    constexpr int longest_chain = 8;
    return (error.sqlerrcode == ERRCODE_UNIQUE_VIOLATION && times_postponed < longest_chain) ||
           (self_referencing_ && error.sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION);
}

// Few rows come to this, so the others are spared their text.
void ChangeWriter::refuse(Reject &row)
{
    if (row.record == nullptr) {
        row.source = changes_->name();
        row.record = changes_->record(row.id);
    }
    log_->add(row);
}

WriteCounts ChangeWriter::run()
{
    // A key's action must run between the updates' checks and the inserts'.
    is_direct_ = !self_referencing_ && can_write_directly(shape_);
    write(expected_to_pass_);
    // An appender tests no constraint.
    is_direct_ = false;
    write(doubtful_);
    write_postponed();
    return {written_[number_of(Action::insert)] + written_[number_of(Action::reopen)],
            written_[number_of(Action::overwrite)], written_[number_of(Action::version)]};
}

} // namespace restock::dimension
