#include "join/join.h"

#include "pg/names.h"

extern "C" {
#include "commands/explain.h"
#include "utils/tuplestore.h"
}

namespace restock::join {
namespace {

// The dense rows, their store, their look-up and a Reorderer may each take this part of work_mem.
// The sparse rows get what those leave.
constexpr size_t part_of_memory = 8;

} // namespace

Join::Join(const JoinDefinition &definition, std::span<const ColumnRef> result,
           const Surroundings &surroundings)
    : layout_(definition, result), surroundings_(surroundings),
      memory_(static_cast<size_t>(work_mem) * 1024),
      uses_lookup_(layout_.lookup_column.has_value()),
      store_type_(layout_.row_type(dense_side, layout_.matched, 1)), stores_(create_queryEnv())
{
    in_context(new_context("partition join dense store"), [&] {
        store_ = tuplestore_begin_heap(false, false, kilobytes(memory_ / part_of_memory));
    });
    auto *store = make<EphemeralNamedRelationData>();
    store->md.name = pstrdup(dense_store_name);
    store->md.tupdesc = store_type_;
    store->md.enrtype = ENR_NAMED_TUPLESTORE;
    store->reldata = store_;
    register_ENR(stores_, store);

    dense_input_ = make<Input>(layout_.dense_query(), definition.role, surroundings_, nullptr);
    start_sparse_input(dense_input_->estimated_rows());
}

void Join::start_sparse_input(double dense_rows)
{
    Query *query = uses_lookup_ ? layout_.sparse_query() : layout_.matching_query(dense_rows);
    sparse_input_ = make<Input>(query, layout_.definition->role, surroundings_, stores_);
}

void Join::read_dense()
{
    dense_ = make<DenseRows>(layout_.row_type(dense_side, layout_.cells[dense_side]),
                             memory_ / part_of_memory);
    const int width = layout_.width(dense_side);
    const int matched = store_type_->natts - 1;
    auto *stored_values = allocate<Datum>(matched + 1);
    bool *stored_nulls = allocate_zeroed<bool>(matched + 1);
    dense_input_->read([&](const Datum *values, const bool *nulls) {
        std::copy_n(values + width, matched, stored_values);
        std::copy_n(nulls + width, matched, stored_nulls);
        stored_values[matched] = Int32GetDatum(dense_->size());
        tuplestore_putvalues(store_, store_type_, stored_values, stored_nulls);
        dense_->add(values, nulls);
    });
    dense_->finish();
}

void Join::read_sparse(size_t memory)
{
    groups_ = hashed_groups(layout_, memory);
    if (groups_ == nullptr)
        groups_ = sorted_groups(layout_, memory);
    const int last = layout_.width(sparse_side);
    if (uses_lookup_) {
        const DenseLookup lookup(store_, store_type_, dense_->size());
        sparse_input_->read([&](const Datum *values, const bool *nulls) {
            Position position = nulls[last] ? no_match : lookup.first(values[last]);
            do
                groups_ = groups_->add(values, nulls, position);
            while (position != no_match && (position = lookup.next(position)) != no_match);
        });
    } else {
        sparse_input_->read([&](const Datum *values, const bool *nulls) {
            groups_ =
                groups_->add(values, nulls, nulls[last] ? no_match : DatumGetInt32(values[last]));
        });
    }
    groups_->finish();
}

void Join::prepare()
{
    prepared_ = true;
    read_dense();
    if (dense_->size() == 0)
        return;

    const size_t part = memory_ / part_of_memory;
    const size_t lookup_bytes = dense_->size() * DenseLookup::bytes_per_row;
    if (uses_lookup_ && lookup_bytes > std::min<size_t>(part, MaxAllocSize)) {
        uses_lookup_ = false;
        sparse_input_->close();
        start_sparse_input(dense_->size());
    }
    const size_t taken = std::min(MemoryContextMemAllocated(context_, true), 2 * part) +
                         (uses_lookup_ ? lookup_bytes : 0) + (layout_.reordered ? part : 0);
    read_sparse(memory_ - taken);

    filler_ = make<Filler>(layout_, *dense_, *groups_);
    if (layout_.reordered)
        reorderer_ = make<Reorderer>(layout_, *filler_, part);
    else
        stream_ = filler_;
}

bool Join::next_slowly(Datum *values, bool *nulls)
{
    if (!prepared_) {
        in_context(context_, [&] { prepare(); });
        return next(values, nulls);
    }
    return reorderer_ != nullptr && reorderer_->next(values, nulls);
}

bool Join::rewind()
{
    return filler_ == nullptr || (reorderer_ == nullptr && filler_->rewind());
}

void Join::explain(ExplainState *state) const
{
    const JoinDefinition &definition = *layout_.definition;
    const auto add_name = [&](List *names, ColumnRef column) {
        const char *name = column_name(definition.columns[column.side], column.index);
        return lappend(names, pstrdup(quote_identifier(name)));
    };
    List *keys = NIL;
    for (const int key : definition.keys)
        keys = add_name(keys, {sparse_side, key});
    List *carried = NIL;
    for (const ColumnRef column : definition.carried)
        carried = add_name(carried, column);

    const bool is_text = state->format == EXPLAIN_FORMAT_TEXT;
    if (keys != NIL || !is_text)
        ExplainPropertyList("Partition By", keys, state);
    if (carried != NIL || !is_text)
        ExplainPropertyList("Carry Forward", carried, state);
    if (definition.bounded || !is_text)
        ExplainPropertyBool("Bounded", definition.bounded, state);
    ExplainPropertyText("Matching", uses_lookup_ ? "lookup" : "join", state);
    if (state->analyze && filler_ != nullptr) {
        ExplainPropertyText("Grouping", groups_->method(), state);
        ExplainPropertyUInteger("Partitions", nullptr, filler_->partitions(), state);
    }
    sparse_input_->explain("Sparse", state);
    dense_input_->explain("Dense", state);
}

void Join::close()
{
    sparse_input_->close();
    dense_input_->close();
    tuplestore_end(store_);
    if (dense_ != nullptr)
        dense_->close();
    if (groups_ != nullptr)
        groups_->close();
    if (reorderer_ != nullptr)
        reorderer_->close();
}

} // namespace restock::join
