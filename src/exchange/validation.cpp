#include "exchange/validation.h"

#include "check/checker.h"
#include "check/reject_log.h"
#include "check/table_source.h"
#include "exchange/likeness.h"
#include "pg/roles.h"
#include "storage/layout.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

class Validation final : public RowHandler {
public:
    explicit Validation(Relation target) : log_(target, nullptr, "0") {}

    std::optional<Existing> admit(int /*leaf*/, Oid /*relid*/) override { return Existing::leave; }
    void reject(int /*leaf*/, const Reject &reject) override { log_.add(reject); }

private:
    RejectLog log_;
};

// SHARE on the dimensions keeps the keys that we find until the rows are visible to their deleters.
Validated validate(std::span<const Oid> source_tree, Relation target, CheckOptions options,
                   LockBudget &locks)
{
    options.dimension_lock = ShareLock;
    options.generated = Conversion::Generated::take_from_source;
    TableSource source(source_tree, register_latest_snapshot());
    Validation validation(target);
    const uint64 rows = Checker(source, target, options, locks).run(validation);
    source.close();
    return {rows, source.newest_writer()};
}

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

void explain_direction(void *partition)
{
    errcontext("checking the rows that leave \"%s\" against the stage's own constraints",
               RelationGetRelationName(static_cast<Relation>(partition)));
}

} // namespace

Validated validate_incoming(Oid partition, Oid stage, std::span<const Oid> leaves,
                            LockBudget &locks)
{
    Relation target = table_open(partition, NoLock);
    const Validated result = validate(locks.lock_with_partitions(stage, ExclusiveLock), target,
                                      {.duplicates = std::nullopt, .leaving = leaves}, locks);
    table_close(target, NoLock);
    return result;
}

void validate_outgoing(Relation partition, Relation stage, LockBudget &locks)
{
    if (RelationGetNumberOfBlocks(partition) == 0)
        return;
    Constraints unproven;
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

    ErrorContextCallback callback{error_context_stack, explain_direction, partition};
    error_context_stack = &callback;
    validate({&partition->rd_id, 1}, stage,
             {.duplicates = std::nullopt, .only = &unproven, .leaving = {&stage->rd_id, 1}}, locks);
    error_context_stack = callback.previous;
}

void validate_foreign_keys(Oid rows, Oid leaf, Oid owner, LockBudget &locks)
{
    Relation target = table_open(leaf, NoLock);
    Relation declaring = table_open(owner, NoLock);
    Constraints keys;
    for (const TableConstraint &constraint : constraints_of(declaring, target))
        if (constraint.kind == TableConstraint::Kind::foreign_key)
            keys.push_back(constraint);
    if (!keys.empty())
        validate({&rows, 1}, target,
                 {.duplicates = std::nullopt, .only = &keys, .leaving = {&leaf, 1}}, locks);
    table_close(declaring, NoLock);
    table_close(target, NoLock);
}

} // namespace restock
