#include "check/reject_log.h"

#include "check/rejects_table.h"
#include "pg/types.h"

namespace restock {
namespace {

constexpr size_t example_rows = 5;

const char *all_reasons(const Reject &reject)
{
    StringInfoData text;
    initStringInfo(&text);
    for (const Violation &violation : reject.violations)
        appendStringInfo(&text, "%s%s", text.len > 0 ? " " : "", violation.reason);
    return text.data;
}

const char *record_of(const Reject &reject)
{
    return reject.record != nullptr ? clipped(reject.record) : "(?)";
}

} // namespace

RejectLog::RejectLog(Relation target, const char *table, const char *limit)
    : target_(RelationGetRelid(target)),
      target_type_(CreateTupleDescCopy(RelationGetDescr(target))), table_name_(table),
      limit_text_(limit)
{
    const std::optional<core::RejectLimit> parsed = core::RejectLimit::parse(limit);
    if (!parsed)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for \"reject_limit\": \"%s\"", limit),
                errhint("Use a count such as '100', a share such as '5%%', or 'unlimited'."));
    limit_ = *parsed;
}

void RejectLog::open(LockBudget &locks)
{
    batch_ = next_reject_batch();
    if (!has_table())
        return;
    row_type_ = rejects_row_type(target_type_);
    table_ = find_rejects_table(table_name_, row_type_, locks);
    rows_ = tuplestore_begin_heap(false, false, spool_memory_kb());
}

void RejectLog::raise(const Reject &reject) const
{
    const Violation &first = reject.violations[0];
    Relation target = table_open(target_, NoLock);
    ereport(ERROR, errcode(first.sqlstate),
            errmsg("row for relation \"%s\" violates constraint \"%s\"",
                   RelationGetRelationName(target), first.constraint),
            errdetail("%s Failing row contains %s.", all_reasons(reject), record_of(reject)),
            errtableconstraint(target, first.constraint));
}

void RejectLog::tally(const Reject &reject)
{
    for (const Violation &violation : reject.violations) {
        Tally *tally = std::find_if(tallies_.begin(), tallies_.end(), [&](const Tally &known) {
            return strcmp(known.constraint, violation.constraint) == 0;
        });
        if (tally == tallies_.end())
            tally =
                &tallies_.push_back({MemoryContextStrdup(context_, violation.constraint), 0, 0});
        // A domain's constraint can fail in several columns of one row.
        tally->rows += std::exchange(tally->last_reject, count_) != count_ ? 1 : 0;
    }
    if (examples_.size() < example_rows)
        examples_.push_back(MemoryContextStrdup(
            context_, psprintf("%s: %s", record_of(reject), all_reasons(reject))));
}

void RejectLog::spool(const Reject &reject)
{
    Datum *values = allocate<Datum>(row_type_->natts);
    bool *nulls = allocate<bool>(row_type_->natts);
    int count = 0;
    const auto add = [&](std::optional<Datum> value) {
        values[count] = value.value_or(0);
        nulls[count++] = !value;
    };
    for (int i = 0; i < target_type_->natts; i++) {
        if (TupleDescAttr(target_type_, i)->attisdropped)
            continue;
        add(reject.nulls[i] ? std::nullopt
                            : std::optional(as_loose_value(
                                  reject.values[i], TupleDescAttr(target_type_, i)->atttypid,
                                  TupleDescAttr(row_type_, count)->atttypid)));
    }

    Vector<const char *> constraints;
    Vector<const char *> reasons;
    for (const Violation &violation : reject.violations) {
        constraints.push_back(violation.constraint);
        reasons.push_back(violation.reason);
    }
    add(batch_);
    add(TimestampTzGetDatum(started_));
    add(text_array(constraints));
    add(text_array(reasons));
    add(optional_text(reject.source));
    add(reject.line);
    add(optional_text(reject.record));
    tuplestore_putvalues(rows_, row_type_, values, nulls);
}

void RejectLog::add(const Reject &reject)
{
    if (!has_table())
        raise(reject);
    count_++;
    ids_.add(reject.id);
    tally(reject);
    if (rows_ != nullptr && !past_limit())
        spool(reject);
}

void RejectLog::enforce_limit(uint64 checked) const
{
    if (!limit_.exceeded(count_, checked))
        return;
    StringInfoData detail;
    initStringInfo(&detail);
    appendStringInfoString(&detail, "Rows by constraint: ");
    for (const Tally &tally : tallies_)
        appendStringInfo(&detail, "%s " UINT64_FORMAT "%s", tally.constraint, tally.rows,
                         &tally == &tallies_.back() ? "." : ", ");
    appendStringInfoString(&detail, " The first rows:");
    for (const char *example : examples_)
        appendStringInfo(&detail, "\n%s", example);
    ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
            errmsg(UINT64_FORMAT " of " UINT64_FORMAT
                                 " rows were rejected, which is past the reject limit of %s",
                   count_, checked, limit_text_),
            errdetail_internal("%s", detail.data),
            errhint("Nothing was changed. Correct the rows, or raise reject_limit."));
}

void RejectLog::save(LockBudget &locks)
{
    if (rows_ == nullptr)
        return;
    table_ = prepare_rejects_table(table_name_, row_type_, locks);
    if (count_ > 0)
        insert_rejects(table_, row_type_, rows_);
    tuplestore_end(std::exchange(rows_, nullptr));
}

} // namespace restock
