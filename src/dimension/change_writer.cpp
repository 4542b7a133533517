#include "dimension/change_writer.h"

#include "dimension/direct_write.h"
#include "dimension/text_list.h"
#include "pg/catalog.h"
#include "pg/names.h"
#include "storage/appender.h"
#include "storage/updater.h"

namespace restock::dimension {
namespace {

// The target's columns, the place of the old row, and then the action as the store's tag.
TupleDesc stored_row_type(const Target &target)
{
    Vector<FormData_pg_attribute> columns;
    for (int i = 0; i < target.columns()->natts; i++)
        columns.push_back(*TupleDescAttr(target.columns(), i));
    Place::add_columns(columns);
    return RejectRow::row_type_for(statement_row_type(columns));
}

constexpr size_t number_of(Action action)
{
    return static_cast<size_t>(action);
}

// A fault of the statement itself would reject every row.
bool is_statement_error(const ErrorData &error)
{
    const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
    return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
           category == ERRCODE_FEATURE_NOT_SUPPORTED;
}

[[noreturn]] void refuse_changed_rows(const Target &target)
{
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("rows of \"%s\" were changed while the feed was being merged",
                   get_rel_name(target.relid())),
            errhint("Try again."));
}

} // namespace

ChangeWriter::ChangeWriter(const Target &target, const Vector<int> &attributes,
                           const Versions *versions, Changes &changes, RejectLog &log)
    : TrialWriter(stored_row_type(target), log), target_(&target), attributes_(attributes),
      versions_(versions), changes_(&changes), place_column_(target.columns()->natts),
      expected_to_pass_(row_type_), doubtful_(row_type_),
      values_(allocate<Datum>(row_type_->natts)), nulls_(allocate<bool>(row_type_->natts))
{
    for (int i = 0; i < place_column_; i++)
        if (attributes.contains(i) || (versions != nullptr && versions->columns().contains(i)))
            reopened_columns_.push_back(i);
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
    change.place.store(values_ + place_column_, nulls_ + place_column_);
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
    std::copy_n(reject.values, place_column_, values_);
    std::copy_n(reject.nulls, place_column_, nulls_);
    store(doubtful_, reject);
}

const char *ChangeWriter::has_action(Action action) const
{
    return psprintf("r.c%d OPERATOR(pg_catalog.=) %d", place_column_ + Place::column_count,
                    static_cast<int>(action));
}

const char *ChangeWriter::update_sql(Action action, const char *assignments,
                                     const char *returning) const
{
    return psprintf("UPDATE %s t SET %s FROM restock_rows r WHERE %s AND %s RETURNING %s",
                    qualified_name(target_->relid()), assignments, has_action(action),
                    Place::condition(place_column_), returning);
}

// One statement, at whose end the foreign keys are checked, so that parents need not come first.
// It gives the number of rows written for each action. Updates go first, to free unique values.
const char *ChangeWriter::statement(const Tally &offered) const
{
    TextList names;
    TextList values;
    TextList assignments;
    TextList reopening;
    for (int i = 0; i < place_column_; i++) {
        if (!target_->is_stored(i))
            continue;
        names.add(target_->quoted_name(i));
        values.add(psprintf("r.c%d", i));
        const char *assignment = psprintf("%s = r.c%d", target_->quoted_name(i), i);
        if (attributes_.contains(i))
            assignments.add(assignment);
        if (reopened_columns_.contains(i))
            reopening.add(assignment);
    }
    const auto insert_from = [&](const char *rows) {
        return psprintf(
            "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s RETURNING NULL",
            qualified_name(target_->relid()), names.text(), values.text(), rows);
    };

    TextList steps;
    TextList counts;
    const auto add_step = [&](const char *name, const char *sql) {
        steps.add(psprintf("%s AS (%s)", name, sql));
        counts.add(psprintf("(SELECT pg_catalog.count(*) FROM %s) AS %s", name, name));
    };
    if (offered[number_of(Action::overwrite)] > 0)
        add_step("updated", update_sql(Action::overwrite, assignments.text(), "NULL"));
    if (versions_ != nullptr && offered[number_of(Action::version)] > 0) {
        add_step("versioned", update_sql(Action::version, versions_->closing_sql(), values.text()));
        add_step("opened", insert_from("versioned r"));
    }
    if (offered[number_of(Action::reopen)] > 0)
        add_step("reopened", update_sql(Action::reopen, reopening.text(), "NULL"));
    if (offered[number_of(Action::insert)] > 0)
        add_step("inserted",
                 insert_from(psprintf("restock_rows r WHERE %s", has_action(Action::insert))));
    return psprintf("WITH %s SELECT %s", steps.text(), counts.text());
}

// A row that a trigger or policy had the statement pass over is still in its place.
void ChangeWriter::require_unchanged(const SqlOptions &rows, uint64 passed_over) const
{
    const char *sql =
        psprintf("SELECT pg_catalog.count(*) FROM %s t, restock_rows r WHERE NOT %s AND %s",
                 qualified_name(target_->relid()), has_action(Action::insert),
                 Place::condition(place_column_));
    if (*run_on_latest(sql, {}, rows).value(0, 0) < passed_over)
        refuse_changed_rows(*target_);
}

ChangeWriter::Tally ChangeWriter::execute(RejectStore &rows) const
{
    Tally offered{};
    for (rows.rewind(); rows.next();)
        offered[rows.tag()]++;
    const SqlOptions options{.rows = rows.rows(), .row_type = row_type_};
    const char *sql = statement(offered);
    const SqlResult result =
        versions_ != nullptr ? versions_->run(sql, options) : run_on_latest(sql, {}, options);
    const auto count = [&](const char *step) -> uint64 {
        const int column = find_column(result.columns, step);
        return column >= 0 ? *result.value(0, column) : 0;
    };
    const uint64 updates = rows.count() - offered[number_of(Action::insert)];
    const uint64 done = count("updated") + count("versioned") + count("reopened");
    if (done < updates)
        require_unchanged(options, updates - done);
    // Under inheritance, a trigger that returns NULL has usually put the row in a child.
    const bool has_children = !is_partitioned(target_->table()) && target_->leaves().size() > 1;
    if (count("opened") < count("versioned") && !has_children)
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("a trigger on \"%s\" passed over the new version of a member",
                       get_rel_name(target_->relid())),
                errdetail("The member would be left with no current version."));
    return {count("inserted"), count("updated"), count("versioned"), count("reopened")};
}

// In the statement's order, and with the foreign keys checked at the end as well.
ChangeWriter::Tally ChangeWriter::write_directly(RejectStore &rows) const
{
    const auto for_each_row = [&](auto &&visit) {
        rows.rewind();
        for_each_stored_row(rows.rows(), row_type_, [&](const Datum *values, const bool *nulls) {
            visit(static_cast<Action>(DatumGetInt32(values[place_column_ + Place::column_count])),
                  values, nulls);
        });
    };
    Vector<LeafUpdater::Assignment> closing;
    if (versions_ != nullptr)
        for (const auto &[column, value] : versions_->closing_values())
            closing.push_back({column, value, false});

    Tally written{};
    Vector<LeafUpdater::Assignment> assignments;
    LeafUpdater updater(target_->table());
    const auto update = [&](Action action, const Datum *values, const bool *nulls) {
        written[number_of(action)]++;
        if (action == Action::insert)
            return;
        assignments.clear();
        if (action != Action::version)
            for (const int column : action == Action::reopen ? reopened_columns_ : attributes_)
                assignments.push_back({column, values[column], nulls[column]});
        const Place place = Place::load(values + place_column_);
        if (!updater.update(place.tid, place.inserter,
                            action == Action::version ? closing : assignments))
            refuse_changed_rows(*target_);
    };
    updater.run([&] { for_each_row(update); });

    LeafAppender appender(target_->table(), LeafAppender::ForeignKeys::unchecked);
    for_each_row([&](Action action, const Datum *values, const bool *nulls) {
        if (action == Action::insert || action == Action::version)
            appender.add(values, nulls);
    });
    appender.finish();
    updater.finish();
    return written;
}

ErrorData *ChangeWriter::try_writing(RejectStore &rows)
{
    ErrorData *error = try_in_subtransaction([&] {
        const Tally written = is_direct_ ? write_directly(rows) : execute(rows);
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
    Relation table = target_->table();
    is_direct_ = !is_partitioned(table) && !table->rd_rel->relispartition &&
                 target_->leaves().size() == 1 &&
                 can_write_directly(*target_, target_->leaves()[0], reopened_columns_);
    write(expected_to_pass_);
    // An appender tests no constraint.
    is_direct_ = false;
    write(doubtful_);
    write_postponed();
    return {written_[number_of(Action::insert)] + written_[number_of(Action::reopen)],
            written_[number_of(Action::overwrite)], written_[number_of(Action::version)]};
}

} // namespace restock::dimension
