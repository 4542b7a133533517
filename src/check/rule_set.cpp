#include "check/rule_set.h"

#include "pg/catalog.h"
#include "pg/roles.h"

namespace restock {

RuleSet::RuleSet(Relation table, const Constraints &constraints, const RowView &view,
                 RuleContext &context)
    : role_(role_for_expressions(table))
{
    // Planning an expression may already run its functions.
    run_as(role_, [&] {
        for (const TableConstraint &constraint : constraints)
            rules_.push_back(compile(table, constraint, view, context));
    });
}

Rule *RuleSet::compile(Relation table, const TableConstraint &constraint, const RowView &view,
                       RuleContext &context)
{
    switch (constraint.kind) {
    case TableConstraint::Kind::not_null:
        return make_not_null_rule(constraint, context.batch, view);
    case TableConstraint::Kind::index: {
        auto *key = make<IndexKey>(constraint, table, context.target, context.batch);
        if (key->has_conflicts() && context.duplicates != nullptr)
            keys_.push_back({constraint, key, context.duplicates->add(*key, role_)});
        return key;
    }
    case TableConstraint::Kind::foreign_key: {
        const Oid referenced = constraint.foreign_key->referenced;
        // Whoever can insert can already find out which keys exist.
        if (!may_insert(RelationGetRelid(table))) {
            require_privilege(referenced, ACL_SELECT);
            require_no_row_security(referenced);
        }
        const Oid receiver = &view == &context.batch.source ? RelationGetRelid(table)
                                                            : RelationGetRelid(context.target);
        if (!constraint.foreign_key->reaches(receiver))
            return make_foreign_key_rule(constraint, context.batch, view, context.dimensions);
        return context.hierarchies.push_back(
            make<Hierarchy>(constraint, context.batch, view, role_, context.dimensions));
    }
    default:
        return make_predicate_rule(constraint, context.batch, view);
    }
}

void RuleSet::add_existing_rows(const Constraints &leaf, const RuleSet &parent,
                                RuleContext &context)
{
    const auto add_for = [&](const Vector<Key> &keys) {
        for (const Key &key : keys)
            for (const TableConstraint &constraint : leaf)
                if (constraint.kind == TableConstraint::Kind::index &&
                    is_within(constraint.index, key.constraint.index))
                    rules_.push_back(
                        make_existing_key_rule(*key.key, constraint.index, context.batch));
    };
    add_for(parent.keys_);
    add_for(keys_);
}

void RuleSet::check(Rows rows) const
{
    if (!rules_.empty())
        run_as(role_, [&] {
            for (Rule *rule : rules_)
                rule->check(rows);
        });
}

bool RuleSet::is_parallel_safe() const
{
    return std::ranges::all_of(rules_, std::mem_fn(&Rule::is_parallel_safe));
}

void RuleSet::each_key(Duplicates &duplicates, void (Duplicates::*step)(int, Rows), Rows rows) const
{
    for (const Key &key : keys_)
        run_as(role_, [&] { (duplicates.*step)(key.number, rows); });
}

void RuleSet::close() const
{
    for (Rule *rule : rules_)
        rule->close();
}

} // namespace restock
