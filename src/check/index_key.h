// The keys that a batch's rows would have in an index.
#pragma once

#include "check/expression.h"
#include "check/index_probe.h"
#include "check/rule.h"

namespace restock {

// As a rule, rejects rows whose key cannot be computed or is too large.
class IndexKey final : public Rule {
public:
    // The index is on `table`; batch.target has the columns of `view`.
    IndexKey(const TableConstraint &constraint, Relation table, Relation view, RowBatch &batch);

    void check(Rows rows) override;
    void close() override { index_close(index_, AccessShareLock); }

    // The rows that can conflict with others, with their keys in key(). Lasts until the next call.
    Rows conflicting(Rows rows);
    std::span<const Column *const> key() const { return {columns_.data(), operators_.size()}; }

    Relation index() const { return index_; }
    bool is_exclusion() const { return index_->rd_index->indisexclusion; }
    bool has_conflicts() const { return index_->rd_index->indisunique || is_exclusion(); }
    std::span<const Oid> operators() const { return operators_; }
    std::span<const Oid> key_types() const { return {types_.data(), operators_.size()}; }

    // For a row of the last conflicting(). `ending` completes "Key (a)=(1) ".
    Violation violation(Violation::Kind kind, int row, const char *ending) const;

private:
    struct Part {
        int column;
        BatchExpression *expression;
        Column *result;
    };

    Rows evaluate(Rows rows);
    void fail(int row, int sqlstate, const char *why);
    void check_sizes(Rows rows);

    const char *name_;
    Relation index_;
    RowBatch *batch_;
    Vector<Part> parts_; // INCLUDE columns too
    Vector<Oid> types_;
    Vector<Oid> operators_;
    Vector<int> inputs_;
    const char *key_names_ = nullptr;
    BatchExpression *predicate_ = nullptr;
    bool computed_ = false;
    Vector<const Column *> columns_;
    Selection *selections_;
};

// Rejects rows that conflict with rows already in a leaf, whose index is the key's or its child.
Rule *make_existing_key_rule(IndexKey &key, Oid leaf_index, RowBatch &batch);

} // namespace restock
