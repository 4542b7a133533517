#include "check/reject_log.h"

#include "check/failed_rejects.h"
#include "check/rejects_table.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "utils/tuplestore.h"
}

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
    const char *record = reject.record != nullptr ? clipped(reject.record) : "(?)";
    return reject.origin.bytes.empty() ? record
                                       : psprintf("%s (line " INT64_FORMAT " of \"%s\")", record,
                                                  reject.origin.line, reject.source);
}

} // namespace

core::RejectLimit parse_reject_limit(const char *text)
{
    const std::optional<core::RejectLimit> parsed = core::RejectLimit::parse(text);
    if (!parsed)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for \"reject_limit\": \"%s\"", text),
                errhint("Use a count such as '100', a share such as '5%%', or 'unlimited'."));
    return *parsed;
}

RejectLog::RejectLog(Relation target, const char *table, const char *limit,
                     RejectListener *listener)
    : target_(RelationGetRelid(target)),
      target_type_(CreateTupleDescCopy(RelationGetDescr(target))), table_name_(table),
      limit_text_(limit), limit_(parse_reject_limit(limit)), listener_(listener)
{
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
        Tally *tally = std::ranges::find_if(tallies_, [&](const Tally &known) {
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

    add(batch_);
    add(TimestampTzGetDatum(started_));
    add(violation_texts(reject.violations, &Violation::constraint));
    add(violation_texts(reject.violations, &Violation::reason));
    add(optional_text(reject.source));
    add(reject.line);
    add(optional_text(reject.record));
    tuplestore_putvalues(rows_, row_type_, values, nulls);
}

void RejectLog::add(const Reject &reject)
{
    if (!tolerates_rejects())
        raise(reject);
    count_++;
    ids_.add(reject.id);
    tally(reject);
    if (rows_ != nullptr)
        spool(reject);
    if (listener_ != nullptr)
        listener_->rejected(reject);
}

void RejectLog::enforce_limit(uint64 checked) const
{
    if (!limit_.exceeded(count_, checked))
        return;
    if (rows_ != nullptr)
        keep_failed_rejects(OidIsValid(table_) ? qualified_name(table_)
                                               : qualified_name(new_table_name(table_name_)),
                            row_type_, rows_);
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
