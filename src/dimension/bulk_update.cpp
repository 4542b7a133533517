// restock.bulk_update()
//
// One diff finds the rows that need a change, and notes their places. Each batch then updates some
// of them by place. Rows that have left their places meanwhile are updated by key.
#include "check/id_set.h"
#include "dimension/diff.h"
#include "dimension/direct_write.h"
#include "dimension/place_file.h"
#include "dimension/text_list.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/injection.h"
#include "pg/names.h"
#include "pg/progress.h"
#include "pg/sql.h"
#include "pg/subtransaction.h"
#include "storage/updater.h"

extern "C" {
#include "access/heaptoast.h"
}

namespace restock::dimension {
namespace {

constexpr int most_tries = 10;
// Of a batch, which keeps locks on each of them and on their indexes.
constexpr int most_leaves = 32;
constexpr int notice_interval_ms = 10 * 1000;

class BulkUpdate final : public DiffHandler {
public:
    BulkUpdate(const Target &target, const Feed &feed, uint64 batch_size);

    void paired(Pairs &pairs) override;
    void settle(const FeedRow &row) override;

    // After the diff. Commits.
    void run();

private:
    // In the file, before a tuple of the given columns, the place and the row's number.
    struct Header {
        uint64 number;
        int32 leaf;
        uint32 length;
    };
    enum class By { place, key };

    int place_column() const { return static_cast<int>(feed_->given().size()); }
    int number_column() const { return place_column() + Place::column_count; }
    const char *update_where(const char *condition) const;
    const char *condition_by_key() const;
    std::optional<int> next_leaf();
    void read_rows(std::optional<int> only_leaf, uint64 most, Tuplestorestate *rows);
    void update_directly(const Leaf &leaf, Tuplestorestate *rows, Vector<uint64> &done) const;
    void update_by_statement(const Leaf &leaf, Tuplestorestate *rows, Vector<uint64> &done) const;
    void update_leaf(const Leaf &leaf, Tuplestorestate *rows, Vector<uint64> &done) const;
    void update_by_place(Tuplestorestate *rows, LockBudget &locks, Vector<uint64> &done);
    uint64 update_by_key(Tuplestorestate *rows);
    void commit_batch(By by);
    void report(int unless_within_ms);

    const Target *target_;
    const Feed *feed_;
    uint64 batch_size_;
    TupleDesc row_type_ = nullptr;
    PlaceFile file_{TempFile::Lasts::memory_context};
    uint64 next_id_ = 0;
    IdSet pending_;
    uint64 updated_ = 0;
    TimestampTz last_notice_ = GetCurrentTimestamp();
};

BulkUpdate::BulkUpdate(const Target &target, const Feed &feed, uint64 batch_size)
    : target_(&target), feed_(&feed),
      // A statement's result takes some 100 bytes for each row.
      batch_size_(std::min<uint64>(batch_size, maintenance_memory() / 100))
{
    if (feed.attributes().empty())
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the source has no column to update besides the key"));
    Vector<FormData_pg_attribute> columns;
    for (const int column : feed.given())
        columns.push_back(*TupleDescAttr(target.columns(), column));
    Place::add_columns(columns);
    columns.push_back({}).atttypid = INT8OID;
    columns.back().atttypmod = -1;
    row_type_ = statement_row_type(columns);
}

void BulkUpdate::paired(Pairs &pairs)
{
    const Pairs::Flags differs = pairs.differences(feed_->attributes());
    Datum *values = allocate<Datum>(row_type_->natts);
    bool *nulls = allocate_zeroed<bool>(row_type_->natts);
    for (const int row : pairs.rows()) {
        if (!differs[row])
            continue;
        for (int i = 0; i < place_column(); i++)
            values[i] = feed_->value_of(pairs.feed_row(row), feed_->given()[i], &nulls[i]);
        const Place place = pairs.members().place(row);
        place.store(values + place_column(), nulls + place_column());
        values[number_column()] = file_.count();

        // A pointer into the source's TOAST table would not outlive the first commit.
        HeapTuple tuple = toast_build_flattened_tuple(row_type_, values, nulls);
        const Header header{file_.count(), pairs.members().leaf(), tuple->t_len};
        pending_.add(header.number);
        file_.add(pairs.members(), row, {bytes_of(&header), bytes_of(tuple->t_data, tuple->t_len)});
        heap_freetuple(tuple);
    }
}

void BulkUpdate::settle(const FeedRow &row)
{
    if (row.is_duplicate)
        ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
                errmsg("the source has key %s more than once",
                       target_->describe_key(feed_->key_of(row))),
                errhint("Nothing was changed."));
}

const char *BulkUpdate::update_where(const char *condition) const
{
    TextList assignments;
    for (int i = 0; i < place_column(); i++)
        if (const int column = feed_->given()[i]; !target_->key().contains(column))
            assignments.add(psprintf("%s = r.c%d", target_->quoted_name(column), i));
    return psprintf("UPDATE %s t SET %s FROM restock_rows r WHERE %s",
                    qualified_name(target_->relid()), assignments.text(), condition);
}

const char *BulkUpdate::condition_by_key() const
{
    TextList condition(" AND ");
    TextList old_values;
    TextList new_values;
    for (int i = 0; i < place_column(); i++) {
        const int column = feed_->given()[i];
        const char *old_value = psprintf("t.%s", target_->quoted_name(column));
        const char *new_value = psprintf("r.c%d", i);
        if (target_->key().contains(column)) {
            condition.add(target_->type(column).equality_sql(old_value, new_value));
            continue;
        }
        // The comparison wants the same type on both sides.
        old_values.add(
            psprintf("%s::%s", old_value,
                     format_type_extended(target_->type(column).type(), -1,
                                          FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)));
        new_values.add(new_value);
    }
    condition.add(psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))", old_values.text(),
                           new_values.text()));
    return condition.text();
}

// Of the next record, if there is one.
std::optional<int> BulkUpdate::next_leaf()
{
    if (!file_.has(next_id_))
        return std::nullopt;
    char *record = file_.read(next_id_).bytes;
    return take<Header>(record)->leaf;
}

// The next pending rows, in place of those that the store has.
void BulkUpdate::read_rows(std::optional<int> only_leaf, uint64 most, Tuplestorestate *rows)
{
    tuplestore_clear(rows);
    for (uint64 count = 0; count < most && file_.has(next_id_);) {
        const PlaceFile::Record record = file_.read(next_id_);
        char *part = record.bytes;
        const Header &header = *take<Header>(part);
        if (header.leaf != only_leaf.value_or(header.leaf))
            break;
        if (pending_.contains(header.number)) {
            HeapTupleData tuple{header.length, {}, InvalidOid, take<HeapTupleHeaderData>(part)};
            tuplestore_puttuple(rows, &tuple);
            count++;
        }
        next_id_ = record.next_id;
        pfree(record.bytes);
    }
}

// These add the numbers of the rows that were still in their places.
void BulkUpdate::update_directly(const Leaf &leaf, Tuplestorestate *rows,
                                 Vector<uint64> &done) const
{
    Vector<LeafUpdater::Assignment> assignments;
    Relation table = table_open(leaf.relid, NoLock);
    LeafUpdater updater(table, LeafUpdater::OldVersions::left_to_vacuum);
    const auto update = [&](const Datum *values, const bool *nulls) {
        assignments.clear();
        for (int i = 0; i < place_column(); i++)
            if (const int column = feed_->given()[i]; !target_->key().contains(column))
                assignments.push_back({leaf.positions[column], values[i], nulls[i]});
        const Place place = Place::load(values + place_column());
        if (updater.update(place.tid, place.inserter, assignments))
            done.push_back(values[number_column()]);
    };
    updater.run([&] { for_each_stored_row(rows, row_type_, update); });
    updater.finish();
    table_close(table, NoLock);
}

void BulkUpdate::update_by_statement(const Leaf &leaf, Tuplestorestate *rows,
                                     Vector<uint64> &done) const
{
    const bool can_prune =
        leaf.relid != target_->relid() && is_within(leaf.relid, target_->relid());
    const char *update =
        update_where(psprintf("%s AND %s", Place::condition(place_column(), leaf.relid),
                              can_prune ? partition_condition(leaf.relid) : "true"));
    SqlResult result;
    const auto run = [&] {
        result = run_sql(psprintf("%s RETURNING r.c%d", update, number_column()), {},
                         {.rows = rows, .row_type = row_type_});
    };
    if (can_prune)
        with_catalog_first(run);
    else
        run();
    for (size_t row = 0; row < result.rows.size(); row++)
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a row's number is never null
        done.push_back(*result.value(row, 0));
}

void BulkUpdate::update_leaf(const Leaf &leaf, Tuplestorestate *rows, Vector<uint64> &done) const
{
    // Places mean nothing once the leaf has been rewritten, exchanged or dropped.
    HeapTuple entry = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(leaf.relid));
    if (entry == nullptr || compat::file_number(form_of<Form_pg_class>(entry)) != leaf.file)
        return;
    if (can_write_directly(*target_, leaf, feed_->attributes()))
        update_directly(leaf, rows, done);
    else
        update_by_statement(leaf, rows, done);
}

// Waits only for its first leaf: whoever has a later one may be waiting for an earlier.
void BulkUpdate::update_by_place(Tuplestorestate *rows, LockBudget &locks, Vector<uint64> &done)
{
    uint64 room = batch_size_;
    for (int count = 0; count < most_leaves && room > 0; count++) {
        const std::optional<int> number = next_leaf();
        if (!number)
            return;
        const Leaf &leaf = target_->leaves()[*number];
        if (count == 0)
            locks.lock(leaf.relid, RowExclusiveLock);
        else if (!ConditionalLockRelationOid(leaf.relid, RowExclusiveLock))
            return;
        read_rows(number, room, rows);
        room -= tuplestore_tuple_count(rows);
        update_leaf(leaf, rows, done);
    }
}

uint64 BulkUpdate::update_by_key(Tuplestorestate *rows)
{
    read_rows(std::nullopt, batch_size_, rows);
    if (tuplestore_tuple_count(rows) == 0)
        return 0;
    return run_sql(update_where(condition_by_key()), {}, {.rows = rows, .row_type = row_type_})
        .processed;
}

// A batch is tried again if it meets a deadlock, or a row that is moving to another partition.
void BulkUpdate::commit_batch(By by)
{
    const uint64 first_id = next_id_;
    Vector<uint64> in_place;
    uint64 by_key = 0;
    for (int tries = 1;; tries++) {
        Tuplestorestate *rows = tuplestore_begin_heap(false, false, maintenance_work_mem / 4);
        ErrorData *error = try_in_subtransaction([&] {
            LockBudget locks = LockBudget::from_setting();
            table_close(locks.open(target_->relid(), RowExclusiveLock), NoLock);
            if (by == By::place)
                update_by_place(rows, locks, in_place);
            else
                by_key = update_by_key(rows);
        });
        tuplestore_end(rows);
        if (error == nullptr)
            break;
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_TRANSACTION_ROLLBACK ||
            tries == most_tries)
            ReThrowError(error);
        SPI_rollback();
        next_id_ = first_id;
        in_place.clear();
    }
    SPI_commit();
    for (const uint64 number : in_place)
        pending_.remove(number);
    updated_ += in_place.size() + by_key;
}

void BulkUpdate::report(int unless_within_ms)
{
    progress::rows(updated_, 0);
    progress::advance(std::min(updated_, file_.count()), file_.count());
    const TimestampTz now = GetCurrentTimestamp();
    if (!TimestampDifferenceExceeds(last_notice_, now, unless_within_ms))
        return;
    last_notice_ = now;
    ereport(NOTICE,
            errmsg("updated " UINT64_FORMAT " of " UINT64_FORMAT " rows", updated_, file_.count()));
}

void BulkUpdate::run()
{
    progress::phase(progress::Phase::writing);
    report(notice_interval_ms);
    file_.finish();
    // The batches take their own locks and snapshots.
    SPI_commit();
    injection_point("compared");
    MemoryContext memory = new_context("restock update");
    for (const By by : {By::place, By::key}) {
        if (pending_.empty())
            break;
        for (next_id_ = 0; file_.has(next_id_); MemoryContextReset(memory)) {
            in_context(memory, [&] { commit_batch(by); });
            report(notice_interval_ms);
        }
    }
    report(0);
}

} // namespace

RESTOCK_FUNCTION(bulk_update)
{
    const Oid relid = relation_arg(fcinfo, 0);
    const char *source_text = text_arg(fcinfo, 1);
    const Datum key = required_arg(fcinfo, 2);
    const int32 batch_size = DatumGetInt32(required_arg(fcinfo, 3));
    if (batch_size < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("batch_size must be at least 1"));
    require_writable("restock.bulk_update()");
    if (castNode(CallContext, fcinfo->context)->atomic)
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
                errmsg("restock.bulk_update() cannot run inside a transaction block or a function"),
                errdetail("It commits after each batch."));
    Target::require_rights(relid);
    progress::begin(progress::Call::bulk_update, relid);

    // From here on, memory lasts through commits.
    SPI_connect_ext(SPI_OPT_NONATOMIC);
    LockBudget locks = LockBudget::from_setting();
    Target target(relid, key, locks);
    RowSource &source = *open_source(source_text, locks);
    RejectLog faults(target.table(), nullptr, "0");
    Feed feed(source, target, {.skip_null_keys = true, .faults = &faults});
    auto *update = make<BulkUpdate>(target, feed, batch_size);
    Snapshot snapshot = register_latest_snapshot();
    diff(target, snapshot, feed, DiffReads::members_in_feed, *update);
    UnregisterSnapshot(snapshot);
    source.close();
    target.close();

    update->run();
    SPI_finish();
    progress::end();
    PG_RETURN_VOID();
}

} // namespace restock::dimension
