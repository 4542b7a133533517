#include "check/index_key.h"

#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/trees.h"
#include "pg/types.h"
#include "storage/router.h"

extern "C" {
#include "access/detoast.h"
#include "access/nbtree.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "utils/ruleutils.h"
}

namespace restock {
namespace {

class ExistingKeyRule final : public Rule {
public:
    ExistingKeyRule(IndexKey &key, Oid leaf_index, RowBatch &batch)
        : key_(&key), probe_(leaf_index, key.operators()), batch_(&batch),
          ending_(psprintf(key.is_exclusion() ? "conflicts with a row in table \"%s\"."
                                              : "already exists in table \"%s\".",
                           RelationGetRelationName(probe_.table())))
    {
    }

    void check(Rows rows) override
    {
        for (const int row : key_->conflicting(rows))
            if (probe_.finds(KeyValues(key_->key(), row)))
                batch_->reject(row, key_->violation(Violation::Kind::key, row, ending_));
    }

    void close() override { probe_.close(); }

private:
    IndexKey *key_;
    IndexProbe probe_;
    RowBatch *batch_;
    const char *ending_;
};

} // namespace

IndexKey::IndexKey(const TableConstraint &constraint, Relation table, Relation view,
                   RowBatch &batch)
    : name_(constraint.name), index_(index_open(constraint.index, AccessShareLock)), batch_(&batch),
      selections_(allocate<Selection>(3))
{
    Bitmapset *inputs = nullptr;
    const auto compile = [&](Expr *expression) {
        inputs = bms_join(inputs, columns_read(as_node(expression), RelationGetDescr(view)));
        computed_ = true;
        return make<BatchExpression>(expression, batch.target);
    };
    if (List *predicate = index_predicate(index_))
        predicate_ =
            compile(make_ands_explicit(map_partition_varattnos(predicate, 1, view, table)));

    List *expressions = map_partition_varattnos(index_expressions(index_), 1, view, table);
    int next_expression = 0;
    for (int i = 0; i < IndexRelationGetNumberOfAttributes(index_); i++) {
        const int number = index_->rd_index->indkey.values[i];
        if (number == 0) {
            auto *expression = static_cast<Expr *>(list_nth(expressions, next_expression++));
            parts_.push_back({-1, compile(expression), make<Column>()});
            types_.push_back(exprType(as_node(expression)));
            continue;
        }
        const int column =
            find_column(RelationGetDescr(view), column_name(RelationGetDescr(table), number - 1));
        parts_.push_back({column, nullptr, nullptr});
        types_.push_back(TupleDescAttr(RelationGetDescr(view), column)->atttypid);
        if (i < IndexRelationGetNumberOfKeyAttributes(index_))
            inputs = bms_add_member(inputs, column);
    }
    inputs_ = members_of(inputs);
    columns_.resize(parts_.size());
    if (has_conflicts()) {
        operators_ = conflict_operators(index_);
        key_names_ = pg_get_indexdef_columns(constraint.index, true);
    }
}

void IndexKey::fail(int row, int sqlstate, const char *why)
{
    batch_->reject(row, {Violation::Kind::key, sqlstate, name_,
                         psprintf("Index \"%s\" cannot take %s: %s", name_,
                                  batch_->target.describe(row, inputs_), why)});
}

// The rows that the index would have.
Rows IndexKey::evaluate(Rows rows)
{
    rows = batch_->known(batch_->target, rows, inputs_, selections_[0]);
    for (size_t i = 0; i < parts_.size(); i++)
        columns_[i] =
            parts_[i].result ? parts_[i].result : &batch_->target.column(parts_[i].column);
    if (!computed_)
        return rows;

    std::array<bool, batch_capacity> left_out{};
    const auto failed = [&](int row, const ErrorData &error) {
        fail(row, error.sqlerrcode, error_text(error));
        left_out[row] = true;
    };
    const auto remaining = [&] {
        selections_[1].assign(rows, [&](int row) { return !left_out[row]; });
        return selections_[1].rows();
    };
    if (predicate_ != nullptr)
        for_each_guarded(
            rows,
            [&](int row) {
                bool is_null = false;
                left_out[row] = !DatumGetBool(predicate_->evaluate(row, &is_null)) || is_null;
            },
            failed);
    for (const Part &part : parts_)
        if (part.expression != nullptr)
            part.expression->fill(remaining(), nullptr, *part.result, failed);
    return remaining();
}

void IndexKey::check_sizes(Rows rows)
{
    TupleDesc columns = RelationGetDescr(index_);
    const size_t limit = compat::largest_btree_tuple();
    std::array<size_t, batch_capacity> raw_sizes{};
    size_t fixed = IndexInfoFindDataOffset(INDEX_NULL_MASK);
    for (int i = 0; i < columns->natts; i++) {
        const int length = TupleDescAttr(columns, i)->attlen;
        fixed += MAXIMUM_ALIGNOF + (length == -2 ? NAMEDATALEN : std::max(length, VARHDRSZ));
        if (length != -1)
            continue;
        for (const int row : rows) {
            const Datum value = columns_[i]->values[row];
            if (!columns_[i]->nulls[row])
                raw_sizes[row] += is_plain_varlena(value) ? varlena_bytes(value).size()
                                                          : toast_raw_datum_size(value);
        }
    }
    Selection large;
    large.assign(rows, [&](int row) { return fixed + raw_sizes[row] > limit; });

    // Only compressing the key tells.
    for_each_guarded(
        large.rows(),
        [&](int row) {
            KeyValues key(columns_, row);
            IndexTuple tuple = index_form_tuple(columns, key.values.data(), key.nulls.data());
            if (IndexTupleSize(tuple) > limit)
                fail(row, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                     psprintf("its entry has %zu bytes, and the limit is %zu.",
                              IndexTupleSize(tuple), limit));
            pfree(tuple);
        },
        [&](int row, const ErrorData &error) { fail(row, error.sqlerrcode, error_text(error)); });
}

void IndexKey::check(Rows rows)
{
    rows = evaluate(rows);
    if (index_->rd_rel->relam == BTREE_AM_OID && has_varlena_column(RelationGetDescr(index_)))
        check_sizes(rows);
}

Rows IndexKey::conflicting(Rows rows)
{
    rows = evaluate(rows);
    return index_->rd_index->indnullsnotdistinct ? rows
                                                 : without_nulls(key(), rows, selections_[2]);
}

Violation IndexKey::violation(Violation::Kind kind, int row, const char *ending) const
{
    StringInfoData reason;
    initStringInfo(&reason);
    appendStringInfo(&reason, "Key (%s)=(", key_names_);
    for (size_t i = 0; i < operators_.size(); i++) {
        const Datum value = columns_[i]->values[row];
        const char *text = "null";
        if (!columns_[i]->nulls[row])
            text = parts_[i].column >= 0 ? batch_->target.value_text(parts_[i].column, value)
                                         : value_text(value, types_[i]);
        appendStringInfoString(&reason, i > 0 ? ", " : "");
        appendStringInfoString(&reason, clipped(text));
    }
    appendStringInfo(&reason, ") %s", ending);
    return {kind, is_exclusion() ? ERRCODE_EXCLUSION_VIOLATION : ERRCODE_UNIQUE_VIOLATION, name_,
            reason.data, !index_->rd_index->indimmediate};
}

Rule *make_existing_key_rule(IndexKey &key, Oid leaf_index, RowBatch &batch)
{
    return make<ExistingKeyRule>(key, leaf_index, batch);
}

} // namespace restock
