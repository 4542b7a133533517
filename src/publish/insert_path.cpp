#include "publish/insert_path.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/sql.h"

namespace restock {
namespace {

const char *insert_statement(Relation target)
{
    TupleDesc columns = RelationGetDescr(target);
    StringInfoData names;
    StringInfoData values;
    initStringInfo(&names);
    initStringInfo(&values);
    for (int i = 0; i < columns->natts; i++) {
        if (TupleDescAttr(columns, i)->attisdropped ||
            TupleDescAttr(columns, i)->attgenerated != '\0')
            continue;
        const char *comma = names.len > 0 ? ", " : "";
        appendStringInfo(&names, "%s%s", comma, quote_identifier(column_name(columns, i)));
        appendStringInfo(&values, "%sc%d", comma, i);
    }
    return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM restock_rows",
                    qualified_name(RelationGetRelid(target)), names.data, values.data);
}

} // namespace

// The stored rows have base types, so the INSERT checks the domains.
InsertPath::InsertPath(Relation target, PublishMode mode, DuplicateRule duplicates, RejectLog &log)
    : TrialWriter(RejectRow::row_type_for(RelationGetDescr(target)), log),
      target_(RelationGetRelid(target)), mode_(mode), duplicate_rule_(duplicates),
      sql_(insert_statement(target)), expected_to_pass_(row_type_), doubtful_(row_type_),
      duplicates_(row_type_)
{
}

int InsertPath::add_leaf(Oid relid)
{
    Relation table = table_open(relid, NoLock);
    self_referencing_ |= is_referenced_from(table, target_);
    table_close(table, NoLock);

    // Through the target, whose rights and policies count. The bound is there for pruning.
    const bool whole = relid == target_;
    const char *its_rows =
        psprintf("FROM %s%s t WHERE tableoid = $1 AND %s", whole ? "ONLY " : "",
                 qualified_name(target_), whole ? "true" : partition_condition(relid));
    Leaf &leaf = leaves_.push_back({relid, its_rows, false, false});
    if (mode_ == PublishMode::new_only)
        leaf.occupied = run_on_leaf("SELECT", leaf, "LIMIT 1") > 0;
    return static_cast<int>(leaves_.size()) - 1;
}

uint64 InsertPath::run_on_leaf(const char *command, const Leaf &leaf, const char *ending) const
{
    uint64 rows = 0;
    Snapshot latest = register_latest_snapshot();
    with_catalog_first([&] {
        rows = run_sql(psprintf("%s %s %s", command, leaf.its_rows, ending), {{OIDOID, leaf.relid}},
                       {.snapshot = latest})
                   .processed;
    });
    UnregisterSnapshot(latest);
    return rows;
}

void InsertPath::add(int leaf, const Reject &row)
{
    if (row.violations.empty())
        expected_to_pass_.add(leaf, row);
    else if (row.violations.back().kind == Violation::Kind::duplicate)
        duplicates_.add(leaf, row);
    else
        doubtful_.add(leaf, row);
}

void InsertPath::make_room(const Leaf &leaf) const
{
    if (mode_ != PublishMode::replace)
        return;
    Relation table = table_open(leaf.relid, NoLock);
    const Vector<Trigger> keys = referencing_triggers(table);
    table_close(table, NoLock);
    for (const Trigger &key : keys)
        if ((key.tgfoid == F_RI_FKEY_CASCADE_DEL || key.tgfoid == F_RI_FKEY_SETNULL_DEL ||
             key.tgfoid == F_RI_FKEY_SETDEFAULT_DEL) &&
            run_on_leaf("SELECT", leaf, "LIMIT 1") > 0)
            ereport(
                ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot replace the rows of \"%s\" by DELETE and INSERT",
                       get_rel_name(leaf.relid)),
                errdetail(
                    "Foreign key \"%s\" would change rows of \"%s\", even for keys that return.",
                    get_constraint_name(key.tgconstraint), get_rel_name(key.tgconstrrelid)));
    run_on_leaf("DELETE", leaf);
}

void InsertPath::make_room_in_all()
{
    for (Leaf &leaf : leaves_) {
        if (leaf.occupied)
            refuse_occupied(leaf.relid);
        make_room(leaf);
        leaf.got_rows = mode_ == PublishMode::replace;
    }
}

// A leaf loses its old rows together with the first insert into it that succeeds.
ErrorData *InsertPath::try_writing(RejectStore &rows)
{
    if (rows.count() == 0)
        return nullptr;
    Vector<int> first_for;
    for (rows.rewind(); rows.next();)
        if (!leaves_[rows.tag()].got_rows && !first_for.contains(rows.tag()))
            first_for.push_back(rows.tag());

    bool inserting = false;
    uint64 inserted = 0;
    ErrorData *error = try_in_subtransaction([&] {
        for (const int leaf : first_for)
            make_room(leaves_[leaf]);
        inserting = true;
        inserted = run_sql(sql_, {}, {.rows = rows.rows(), .row_type = row_type_}).processed;
    });
    if (error != nullptr && (!inserting || !is_row_error(error) || !log_->tolerates_rejects()))
        ReThrowError(error);
    if (error != nullptr)
        return error;

    for (const int leaf : first_for) {
        if (leaves_[leaf].occupied)
            refuse_occupied(leaves_[leaf].relid);
        leaves_[leaf].got_rows = true;
    }
    const auto offered = static_cast<uint64>(rows.count());
    skipped_ += offered - std::min(offered, inserted);
    return nullptr;
}

// A key within the target may have refused the row only because its parent came later.
bool InsertPath::may_pass_later(const ErrorData &error, int /*times_postponed*/) const
{
    return self_referencing_ && error.sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION;
}

// A trigger may give them keys of their own. If not, the rows that won have gone in before these.
void InsertPath::insert_duplicates()
{
    if (duplicate_rule_ != DuplicateRule::reject_all) {
        write(duplicates_);
        return;
    }
    MemoryContext scratch = new_context("restock insert");
    if (try_writing(duplicates_) != nullptr)
        for (duplicates_.rewind(); duplicates_.next(); MemoryContextReset(scratch))
            in_context(scratch, [&] { log_->add(duplicates_.current()); });
    MemoryContextDelete(scratch);
    duplicates_.close();
}

void InsertPath::run()
{
    write(expected_to_pass_);
    write(doubtful_);
    insert_duplicates();
    write_postponed();
}

} // namespace restock
