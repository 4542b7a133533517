#include "check/checker.h"

#include "pg/catalog.h"
#include "pg/injection.h"
#include "pg/progress.h"
#include "pg/roles.h"

namespace restock {
namespace {

Constraints not_valid_constraints(Relation stage)
{
    Constraints constraints;
    for (const TableConstraint &constraint : constraints_of(stage, stage))
        if (!constraint.valid)
            constraints.push_back(constraint);
    return constraints;
}

} // namespace

Checker::Checker(RowSource &source, Relation target, const CheckOptions &options, LockBudget &locks)
    : source_(&source), target_(target), options_(options), memory_(new_context("restock check"))
{
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    batch_ = make<RowBatch>(source.row_type(), target);
    conversion_ = make<Conversion>(*batch_, target, options.generated);
    reject_maker_ = make<RejectMaker>(*batch_, *conversion_, source);
    held_ = make<RejectStore>(RejectRow::row_type_for(batch_->target.row_type()));
    router_ = make<BatchRouter>(target, *batch_, locks, options.attachments);
    leaves_ = allocate_zeroed<Leaf>(leaves().size());
    context_ = make<RuleContext>(RuleContext{
        *batch_,
        target,
        *make<Dimensions>(options.keeping, options.dimension_memory, source.expected_rows(), locks),
        options.duplicates ? make<Duplicates>(*options.duplicates, *batch_) : nullptr,
        {}});

    // First, so that one that is added meanwhile counts as a partition's own.
    if (is_partitioned(target))
        constraint_count_ = count_constraints(target);
    constraints_ = make<Constraints>(options.only ? *options.only : constraints_of(target, target));
    if (const auto bound = bound_of(target, target); bound && options.only == nullptr)
        constraints_->push_back(*bound);
    common_rules_.push_back(make<RuleSet>(target, *constraints_, batch_->target, *context_));
    if (options.stage != nullptr)
        common_rules_.push_back(make<RuleSet>(options.stage, not_valid_constraints(options.stage),
                                              batch_->source, *context_));
    MemoryContextSwitchTo(caller);
}

void Checker::open_leaf(int number)
{
    const Router::Leaf &found = leaves()[number];
    Leaf &leaf = leaves_[number];
    const std::optional<RowHandler::Existing> existing = handler_->admit(number, found.relid);
    leaf.seen = true;
    leaf.admitted = existing.has_value();
    leaf.rows_leave = existing == RowHandler::Existing::leave;
    if (!leaf.admitted || options_.only != nullptr || !found.is_attached)
        return;

    router_->confirm(found);
    Relation table = table_open(found.relid, NoLock);
    // Nobody enforces a foreign table's constraints.
    const bool local = table->rd_rel->relkind == RELKIND_RELATION;
    const bool is_target = found.relid == RelationGetRelid(target_);
    // Rows that stay are looked up in the leaf's own indexes, even for an inherited key.
    const bool needs_list = (!leaf.rows_leave && common_rules_[0]->has_keys()) ||
                            !constraint_count_ || count_constraints(table) != constraint_count_;
    const Constraints all = is_target    ? *constraints_
                            : needs_list ? constraints_of(table, target_)
                                         : Constraints();
    Constraints own;
    for (const TableConstraint &constraint : all)
        if (local && !is_target && !is_covered(constraint, *constraints_))
            own.push_back(constraint);
    // Its rows may be parents under a key that only some later leaf declares.
    deferring_ |= is_referenced_from(table, RelationGetRelid(target_));

    leaf.rules = make<RuleSet>(table, own, batch_->target, *context_);
    if (!leaf.rows_leave && local && !all.empty() && RelationGetNumberOfBlocks(table) > 0)
        leaf.rules->add_existing_rows(all, *common_rules_[0], *context_);
    table_close(table, NoLock);
}

void Checker::each_key(void (Duplicates::*step)(int, Rows), Rows rows)
{
    Duplicates *duplicates = context_->duplicates;
    if (duplicates == nullptr || duplicates->empty())
        return;
    common_rules_[0]->each_key(*duplicates, step, rows);
    router_->for_each_leaf(rows, [&](int leaf, Rows its_rows) {
        if (leaves_[leaf].rules != nullptr)
            leaves_[leaf].rules->each_key(*duplicates, step, its_rows);
    });
}

void Checker::hand_over_reject(int row)
{
    const int found = batch_->leaf[row];
    const int leaf = found != Router::no_leaf && leaves_[found].admitted ? found : Router::no_leaf;
    const Reject reject = reject_maker_->make_for(row);
    rejected_++;
    if (std::ranges::none_of(reject.violations,
                             [](const Violation &violation) { return violation.unless_found_in; }))
        handler_->reject(leaf, reject);
    else
        held_->add(leaf, reject);
}

void Checker::deliver(Rows accepted)
{
    if (handler_->takes_rows())
        router_->for_each_leaf(accepted,
                               [&](int leaf, Rows rows) { handler_->accept(leaf, *batch_, rows); });
}

void Checker::defer(Rows accepted)
{
    for (const int row : accepted)
        accepted_.add(batch_->id(row));
    each_key(&Duplicates::collect, accepted);
    if (spool_ == nullptr && !(source_->can_restart() && conversion_->computes_nothing()))
        in_context(memory_, [&] { spool_ = make<RowSpool>(*batch_); });
    if (spool_ != nullptr)
        spool_->add(accepted);
}

void Checker::check_batch()
{
    const Rows rows = all_rows(batch_->size());
    run_as(role_for_expressions(target_), [&] { conversion_->run(); });
    router_->route(rows);
    for (const RuleSet *rules : common_rules_)
        rules->check(rows);
    router_->for_each_leaf(rows, [&](int number, Rows its_rows) {
        if (!leaves_[number].seen)
            in_context(memory_, [&] { open_leaf(number); });
        if (leaves_[number].rules != nullptr)
            leaves_[number].rules->check(its_rows);
        if (!leaves_[number].admitted)
            for (const int row : its_rows)
                router_->reject(row, psprintf("belongs to partition \"%s\", which is not among "
                                              "only_partitions.",
                                              get_rel_name(leaves()[number].relid)));
    });

    Selection valid;
    for (Hierarchy *hierarchy : context_->hierarchies)
        hierarchy->note_rejected();
    Rows accepted = rows;
    if (batch_->any_rejected()) {
        Selection invalid;
        invalid.assign(rows, [&](int row) { return batch_->rejected(row); });
        for (const int row : invalid.rows())
            hand_over_reject(row);
        valid.assign(rows, [&](int row) { return !batch_->rejected(row); });
        accepted = valid.rows();
    }

    deferring_ |= !context_->hierarchies.empty() ||
                  (context_->duplicates != nullptr && !context_->duplicates->empty());
    if (deferring_)
        defer(accepted);
    else
        deliver(accepted);
}

// Brings deferred rows back into the batch, for visit(rows).
template <typename Visit>
void Checker::reread(const IdSet &ids, Visit &&visit)
{
    if (ids.empty())
        return;
    if (spool_ != nullptr)
        spool_->restart();
    else
        source_->restart(ids);
    for (batch_->begin(); spool_ != nullptr ? spool_->next() : source_->next(*batch_);
         batch_->begin()) {
        Selection wanted;
        wanted.assign(all_rows(batch_->size()),
                      [&](int row) { return ids.contains(batch_->id(row)); });
        in_context(batch_->memory(), [&] {
            if (spool_ != nullptr)
                router_->note_leaves(wanted.rows());
            else
                router_->route(wanted.rows());
            visit(wanted.rows());
        });
    }
}

// Takes rows back, and with them their descendants.
void Checker::withdraw(Vector<uint64> &lost)
{
    while (!lost.empty()) {
        CHECK_FOR_INTERRUPTS();
        const uint64 id = lost.back();
        lost.pop_back();
        if (!accepted_.contains(id))
            continue;
        accepted_.remove(id);
        withdrawn_.add(id);
        for (Hierarchy *hierarchy : context_->hierarchies)
            hierarchy->withdraw(id, lost);
    }
}

// Orphans go first, because duplicates are judged among rows that are otherwise valid.
void Checker::judge_deferred()
{
    Vector<uint64> lost;
    if (!context_->hierarchies.empty()) {
        Vector<Oid> leaving;
        for (const Oid relid : options_.leaving)
            leaving.push_back(relid);
        for (size_t number = 0; options_.every_leaf && number < leaves().size(); number++)
            if (std::exchange(leaves_[number].rows_leave, false))
                leaving.push_back(leaves()[number].relid);
        reread(accepted_, [&](Rows rows) { add_parents(rows, leaving); });
        for (Hierarchy *hierarchy : context_->hierarchies)
            hierarchy->resolve(leaving, lost);
        withdraw(lost);
    }
    if (context_->duplicates == nullptr)
        return;
    reread(context_->duplicates->suspects(accepted_),
           [&](Rows rows) { each_key(&Duplicates::compare, rows); });
    const IdSet losers = context_->duplicates->judge();
    for (auto id = losers.next(0); id; id = losers.next(*id + 1)) {
        lost.push_back(*id);
        withdraw(lost);
    }
}

void Checker::add_parents(Rows rows, Vector<Oid> &leaving)
{
    router_->for_each_leaf(rows, [&](int number, Rows /*its_rows*/) {
        if (std::exchange(leaves_[number].rows_leave, false))
            leaving.push_back(leaves()[number].relid);
    });
    for (Hierarchy *hierarchy : context_->hierarchies) {
        // A key that refers to one partition of the target finds its parents only there.
        const Oid referenced = hierarchy->referenced();
        if (referenced == RelationGetRelid(target_) ||
            !is_within(referenced, RelationGetRelid(target_))) {
            hierarchy->add_parents(rows);
            continue;
        }
        Selection inside;
        inside.assign(rows, [&](int row) {
            return is_within(leaves()[batch_->leaf[row]].relid, referenced);
        });
        hierarchy->add_parents(inside.rows());
    }
}

void Checker::release_held()
{
    for (held_->rewind(); held_->next();) {
        batch_->begin();
        in_context(batch_->memory(), [&] {
            Reject reject = held_->current();
            const Violation *end = std::remove_if(
                reject.violations.begin(), reject.violations.end(), [&](const Violation &one) {
                    return one.unless_found_in != nullptr &&
                           !one.unless_found_in->is_orphan(reject.id);
                });
            reject.violations.resize(end - reject.violations.begin());
            handler_->reject(held_->tag(), reject);
        });
    }
}

void Checker::deliver_deferred()
{
    IdSet wanted;
    wanted.add_all(withdrawn_);
    if (handler_->takes_rows()) {
        wanted.add_all(accepted_);
        progress::phase(progress::Phase::writing);
    }
    reread(wanted, [&](Rows rows) {
        Selection accepted;
        for (const int row : rows) {
            if (!withdrawn_.contains(batch_->id(row))) {
                accepted.add(row);
                continue;
            }
            for (Hierarchy *hierarchy : context_->hierarchies)
                hierarchy->explain(row);
            if (context_->duplicates != nullptr)
                context_->duplicates->explain(row);
            hand_over_reject(row);
        }
        deliver(accepted.rows());
        progress::rows(checked_, rejected_);
    });
}

bool Checker::prepare_for_workers(RowHandler &handler)
{
    constexpr size_t most_leaves = 128;
    handler_ = &handler;
    if (!conversion_->computes_nothing() || router_->runs_user_code() ||
        leaves().size() > most_leaves ||
        !std::ranges::all_of(common_rules_, std::mem_fn(&RuleSet::is_parallel_safe)))
        return false;
    for (int number = 0; number < std::ssize(leaves()); number++) {
        in_context(memory_, [&] { open_leaf(number); });
        if (leaves_[number].rules != nullptr && !leaves_[number].rules->is_parallel_safe())
            return false;
    }
    return true;
}

uint64 Checker::run(RowHandler &handler)
{
    handler_ = &handler;
    for (int number = 0; options_.every_leaf && number < std::ssize(leaves()); number++)
        in_context(memory_, [&] { open_leaf(number); });
    progress::phase(progress::Phase::checking);
    for (batch_->begin(); source_->next(*batch_); batch_->begin()) {
        in_context(batch_->memory(), [&] { check_batch(); });
        checked_ += batch_->size();
        progress::rows(checked_, rejected_);
    }
    if (deferring_) {
        progress::phase(progress::Phase::judging_keys);
        in_context(memory_, [&] {
            judge_deferred();
            release_held();
            deliver_deferred();
        });
    }
    injection_point("checked");
    close();
    return checked_;
}

void Checker::close()
{
    held_->close();
    if (spool_ != nullptr)
        spool_->close();
    if (context_->duplicates != nullptr)
        context_->duplicates->close();
    for (const Leaf &leaf : std::span(leaves_, leaves().size()))
        if (leaf.rules != nullptr)
            leaf.rules->close();
    for (const RuleSet *rules : common_rules_)
        rules->close();
    context_->dimensions.close();
    router_->close();
    MemoryContextDelete(memory_);
}

} // namespace restock
