#include "dimension/changes.h"

#include "pg/catalog.h"
#include "pg/names.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
}

namespace restock::dimension {
namespace {

bool draws_fresh_values(const Target &target, int column)
{
    return OidIsValid(identity_sequence(target.table(), column_name(target.columns(), column))) ||
           contain_volatile_functions(build_column_default(target.table(), column + 1));
}

// Those of the columns that a new version must not inherit: the ones with a sequence or the like.
// If some of those are unique among all versions, the others are taken to be durable keys.
Vector<int> surrogate_keys(const Target &target, const Versions &versions,
                           std::span<const int> columns)
{
    const Vector<IndexShape> indexes = target.indexes_of(target.relid());
    Vector<int> drawn;
    Vector<int> unique;
    for (const int column : columns) {
        if (!draws_fresh_values(target, column))
            continue;
        drawn.push_back(column);
        if (std::ranges::any_of(indexes, [&](const IndexShape &index) {
                return index.is_unique && !index.is_partial && index.columns.contains(column) &&
                       std::ranges::none_of(index.columns, [&](int other) {
                           return versions.columns().contains(other);
                       });
            }))
            unique.push_back(column);
    }
    return unique.empty() ? drawn : unique;
}

// The name under which two rows with one key are rejected.
const char *key_constraint(const Target &target, const Versions *versions)
{
    for (const IndexShape &index : target.indexes_of(target.relid())) {
        const auto in_index = [&](int column) { return index.columns.contains(column); };
        if (index.is_unique && std::all_of(target.key().begin(), target.key().end(), in_index) &&
            target.is_key_with(index, versions != nullptr ? versions->columns() : Vector<int>()))
            return get_rel_name(llast_oid(self_and_ancestors(index.relid)));
    }
    return "duplicate_key";
}

} // namespace

Changes::Changes(const Target &target, const RowSource &source, Versions *versions)
    : target_(&target), versions_(versions),
      row_type_(CreateTupleDescCopyConstr(source.row_type())), name_(source.name()),
      key_constraint_(key_constraint(target, versions)),
      default_rows_(allocate<Rows>(target.columns()->natts)),
      old_values_(allocate<Datum>(MaxHeapAttributeNumber)),
      old_nulls_(allocate<bool>(MaxHeapAttributeNumber))
{
    Vector<int> absent;
    for (int i = 0; i < target.columns()->natts; i++)
        if (target.is_stored(i) && find_column(row_type_, column_name(target.columns(), i)) < 0)
            absent.push_back(i);
    const Vector<int> surrogates =
        versions != nullptr ? surrogate_keys(target, *versions, absent) : Vector<int>();
    for (const int column : absent) {
        Origin origin = surrogates.contains(column) ? Origin::surrogate : Origin::kept;
        if (versions != nullptr && versions->columns().contains(column))
            origin = Origin::validity;
        absent_.push_back({column, origin, make<Selection>()});
    }
}

void Changes::add(Action action, const FeedRow &row)
{
    const Change change{action, 0, row.source_length, 0, {}};
    file_.add({bytes_of(&change), bytes_of(&row, row.source_length)});
}

void Changes::add(Action action, const FeedRow &row, const MemberBatch &members, int member)
{
    const TupleBatch::Tuple &old = members.tuples()[member];
    const Change change{action, members.leaf(), row.source_length, absent_.empty() ? 0 : old.length,
                        members.place(member)};
    file_.add(members, member,
              {bytes_of(&change), bytes_of(&row, row.source_length),
               bytes_of(old.header, change.old_length)});
}

void Changes::rewind(Reader reader)
{
    reader_ = reader;
    next_id_ = 0;
}

// The row's values are not converted yet.
void Changes::reject_duplicate(RowBatch &batch, int row) const
{
    Vector<int> key;
    for (const int column : target_->key())
        key.push_back(find_column(row_type_, column_name(target_->columns(), column)));
    batch.reject(row, {Violation::Kind::duplicate, ERRCODE_UNIQUE_VIOLATION, key_constraint_,
                       psprintf("Key %s is also in another row of the source.",
                                batch.source.describe(row, key))});
}

void Changes::complete(RowBatch &batch, int row, const Change &change, HeapTupleHeader old)
{
    const Action action = change.action;
    const int *positions = nullptr;
    if (change.old_length > 0) {
        const Leaf &leaf = target_->leaves()[change.leaf];
        HeapTupleData tuple{change.old_length, {}, InvalidOid, old};
        heap_deform_tuple(&tuple, leaf.columns, old_values_, old_nulls_);
        positions = leaf.positions;
    }
    for (const auto &[column, origin, defaults] : absent_) {
        std::optional<Datum> value;
        if (action >= Action::reject_duplicate)
            batch.mark_unknown(row, column);
        else if (origin == Origin::validity && action != Action::overwrite)
            value = versions_->opening_value(column);
        else if (positions == nullptr || (origin == Origin::surrogate && action == Action::version))
            defaults->add(row);
        else if (!old_nulls_[positions[column]])
            value = old_values_[positions[column]];
        Column &values = *batch.target.computed(column);
        values.values[row] = value.value_or(0);
        values.nulls[row] = !value;
    }
}

bool Changes::next(RowBatch &batch)
{
    batch.tuples.clear();
    for (const AbsentColumn &absent : absent_)
        absent.defaults->clear();
    Selection duplicates;
    in_context(batch.memory(), [&] {
        for (size_t bytes = 0;
             batch.size() < batch_target && bytes < batch_bytes && file_.has(next_id_);) {
            const int row = batch.size();
            auto [record, next_id] = file_.read(next_id_);
            const ItemPointerData id = tid_at(std::exchange(next_id_, next_id));
            const Change &found = *take<Change>(record);
            batch.tuples.add({take<HeapTupleHeaderData>(record, found.feed_length),
                              found.feed_length, ItemPointerGetBlockNumber(&id),
                              ItemPointerGetOffsetNumber(&id)});
            bytes += batch.tuples.expanded_size(batch.tuples[row]) + found.old_length;
            if (reader_ != Reader::checker)
                continue;
            complete(batch, row, found, take<HeapTupleHeaderData>(record));
            if (found.action == Action::reject_duplicate)
                duplicates.add(row);
        }
        for (const int row : duplicates.rows())
            reject_duplicate(batch, row);
    });

    std::fill_n(default_rows_, target_->columns()->natts, all_rows(batch.size()));
    for (const AbsentColumn &absent : absent_)
        default_rows_[absent.column] = absent.defaults->rows();
    batch.default_rows = default_rows_;
    return batch.size() > 0;
}

Changes::Change Changes::change(uint64 id)
{
    char *record = file_.read(id).bytes;
    return *take<Change>(record);
}

const char *Changes::record(uint64 id)
{
    char *record = file_.read(id).bytes;
    const uint32 length = take<Change>(record)->feed_length;
    HeapTupleData stored{length, {}, InvalidOid, take<HeapTupleHeaderData>(record)};
    Datum *values = allocate<Datum>(row_type_->natts);
    bool *nulls = allocate<bool>(row_type_->natts);
    heap_deform_tuple(&stored, row_type_, values, nulls);
    const Datum row = HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(row_type_), values, nulls));
    const char *text = nullptr;
    with_pinned_settings([&] { text = value_text(row, RECORDOID); });
    return text;
}

} // namespace restock::dimension
