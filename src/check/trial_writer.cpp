#include "check/trial_writer.h"

#include "check/constraints.h"

namespace restock {
namespace {

constexpr int64 parts_per_failure = 16;

Violation violation_from(const ErrorData &error)
{
    const char *constraint = "trigger";
    if (error.sqlerrcode == ERRCODE_NOT_NULL_VIOLATION && error.column_name != nullptr)
        constraint = not_null_constraint(error.column_name);
    else if (error.constraint_name != nullptr)
        constraint = error.constraint_name;
    else if (error.sqlerrcode == ERRCODE_CHECK_VIOLATION && error.table_name != nullptr)
        constraint = partition_bound_constraint;
    return {Violation::Kind::check, error.sqlerrcode, constraint, error_text(error)};
}

// The server stops at its first finding. Whatever it checks before that, a trigger has repaired.
Vector<Violation> confirmed(const Vector<Violation> &forecast, const ErrorData &error)
{
    const Violation found = violation_from(error);
    const Violation *same = std::ranges::find_if(forecast, [&](const Violation &one) {
        return strcmp(one.constraint, found.constraint) == 0;
    });
    // It names a leaf's index as the leaf does, and an expression that raises not at all.
    if (same == forecast.end())
        same = std::ranges::find_if(forecast, [&](const Violation &one) {
            return one.sqlstate == found.sqlstate && one.sqlstate != ERRCODE_CHECK_VIOLATION &&
                   one.sqlstate != ERRCODE_FOREIGN_KEY_VIOLATION && error.column_name == nullptr;
        });
    Vector<Violation> violations;
    if (same == forecast.end())
        violations.push_back(found);
    for (const Violation &violation : forecast)
        if (same != forecast.end() && violation.kind >= same->kind)
            violations.push_back(violation);
    return violations;
}

} // namespace

TrialWriter::TrialWriter(TupleDesc row_type, RejectLog &log)
    : row_type_(row_type), log_(&log), postponed_(make<RejectStore>(row_type))
{
}

bool TrialWriter::is_worth_trying(const Reject &row)
{
    return std::ranges::none_of(row.violations, [](const Violation &violation) {
        return violation.kind == Violation::Kind::conversion || violation.deferrable;
    });
}

void TrialWriter::fail(RejectStore &one_row, const ErrorData &error)
{
    one_row.rewind();
    one_row.next();
    if (postponed_ != nullptr && may_pass_later(error, times_postponed_)) {
        one_row.copy_current_to(*postponed_);
        return;
    }
    Reject row = one_row.current();
    row.violations = confirmed(row.violations, error);
    refuse(row);
}

void TrialWriter::write_in_parts(RejectStore &rows)
{
    const int64 part_size = (rows.count() + parts_per_failure - 1) / parts_per_failure;
    MemoryContext scratch = new_context("restock write");
    rows.rewind();
    for (int64 left = rows.count(); left > 0; left -= part_size) {
        in_context(scratch, [&] {
            RejectStore part(row_type_);
            for (int64 i = 0; i < part_size && rows.next(); i++)
                rows.copy_current_to(part);
            write(part);
        });
        MemoryContextReset(scratch);
    }
    MemoryContextDelete(scratch);
}

void TrialWriter::write(RejectStore &rows)
{
    const ErrorData *error = rows.count() > 0 ? try_writing(rows) : nullptr;
    if (error != nullptr && rows.count() > 1)
        write_in_parts(rows);
    else if (error != nullptr)
        fail(rows, *error);
    rows.close();
}

void TrialWriter::write_postponed()
{
    for (int64 before = INT64_MAX; postponed_ != nullptr;) {
        RejectStore &waiting = *postponed_;
        const bool progress = waiting.count() < before;
        before = waiting.count();
        postponed_ = progress ? make<RejectStore>(row_type_) : nullptr;
        times_postponed_++;
        write(waiting);
    }
}

} // namespace restock
