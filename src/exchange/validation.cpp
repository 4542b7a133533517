#include "exchange/validation.h"

#include "check/reject_log.h"
#include "check/table_source.h"
#include "exchange/likeness.h"
#include "pg/error_context.h"
#include "pg/roles.h"
#include "storage/layout.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

class Validation final : public RowHandler {
public:
    Validation(Relation target, const IdSet *only_rows)
        : log_(target, nullptr, "0"), only_rows_(only_rows)
    {
    }

    std::optional<Existing> admit(int /*leaf*/, Oid /*relid*/) override { return Existing::leave; }
    void reject(int /*leaf*/, const Reject &reject) override
    {
        if (only_rows_ == nullptr || only_rows_->contains(reject.id))
            log_.add(reject);
    }

private:
    RejectLog log_;
    const IdSet *only_rows_;
};

List *conjuncts_of(Expr *expression)
{
    return make_ands_implicit(canonicalize_qual(expression_planner(expression), true));
}

// What the partition's rows are known to satisfy. Expressions are compared as they stand, so this
// is for tables of one layout.
class Guarantees {
public:
    explicit Guarantees(Relation partition)
    {
        for (const TableConstraint &constraint : constraints_of(partition, partition))
            if (constraint.valid)
                add(constraint);
        if (const std::optional<TableConstraint> bound = bound_of(partition, partition))
            add(*bound);
    }

    bool imply(const TableConstraint &constraint) const
    {
        if (constraint.expression == nullptr)
            return is_covered(constraint, known_);
        Node *wanted = without_domains(constraint.expression);
        return list_member(expressions_, wanted) ||
               (!contain_mutable_functions(wanted) &&
                predicate_implied_by(conjuncts_of(constraint.expression), conjuncts_, true));
    }

private:
    void add(const TableConstraint &constraint)
    {
        known_.push_back(constraint);
        if (constraint.expression == nullptr)
            return;
        expressions_ = lappend(expressions_, without_domains(constraint.expression));
        if (!contain_mutable_functions(reinterpret_cast<Node *>(constraint.expression)))
            conjuncts_ = list_concat(conjuncts_, conjuncts_of(constraint.expression));
    }

    Constraints known_;
    List *expressions_ = NIL;
    List *conjuncts_ = NIL;
};

} // namespace

uint64 validate(RowSource &source, Relation target, CheckOptions options, LockBudget &locks,
                const IdSet *only_rows)
{
    options.generated = Conversion::Generated::take_from_source;
    Validation validation(target, only_rows);
    const uint64 rows = Checker(source, target, options, locks).run(validation);
    source.close();
    return rows;
}

Validated validate_incoming(Oid partition, Oid stage, std::span<const Oid> leaves, KeyWatch &keys,
                            LockBudget &locks)
{
    Relation target = table_open(partition, NoLock);
    const Vector<Oid> tree = locks.lock_with_partitions(stage, ExclusiveLock);
    TableSource source(tree, register_latest_snapshot());
    const uint64 rows = validate(source, target, {.keeping = {&keys}, .leaving = leaves}, locks);
    table_close(target, NoLock);
    return {rows, source.newest_writer()};
}

void validate_outgoing(Relation partition, Relation stage, KeyGuard &keys, LockBudget &locks)
{
    if (RelationGetNumberOfBlocks(partition) == 0)
        return;
    Constraints &unproven = *make<Constraints>();
    const bool comparable = same_layout(RelationGetDescr(partition), RelationGetDescr(stage));
    run_as(role_for_expressions(partition), [&] {
        const Guarantees guarantees(partition);
        for (const TableConstraint &constraint : constraints_of(stage, stage))
            if (constraint.valid && constraint.kind != TableConstraint::Kind::index &&
                !(comparable && guarantees.imply(constraint)))
                unproven.push_back(constraint);
    });
    if (unproven.empty())
        return;

    const auto explain_direction = [&] {
        errcontext("checking the rows that leave \"%s\" against the stage's own constraints",
                   RelationGetRelationName(partition));
    };
    with_error_context(explain_direction, [&] {
        TableSource source({&partition->rd_id, 1}, register_latest_snapshot());
        validate(source, stage,
                 {.keeping = {&keys.watch()}, .only = &unproven, .leaving = {&stage->rd_id, 1}},
                 locks);
    });
    keys.add({.table = partition->rd_id,
              .leaf = stage->rd_id,
              .target = stage->rd_id,
              .only = &unproven});
}

} // namespace restock
