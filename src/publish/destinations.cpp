#include "publish/destinations.h"

#include "check/references.h"
#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
}

namespace restock {
namespace {

// Each replacement takes locks and catalog rows for itself and for every index.
constexpr size_t many_leaves = 48;

template <typename Test>
bool has_user_trigger(Relation table, Test &&test)
{
    const std::span<const Trigger> triggers = triggers_of(table);
    return std::any_of(triggers.begin(), triggers.end(), [&](const Trigger &trigger) {
        // A partition's copy of a user's trigger may be marked internal, so go by the function.
        return trigger.tgenabled != TRIGGER_DISABLED && test(trigger.tgtype) &&
               RI_FKey_trigger_type(trigger.tgfoid) == RI_TRIGGER_NONE &&
               trigger.tgfoid != F_UNIQUE_KEY_RECHECK && !is_tracking_trigger(trigger);
    });
}

bool is_plainly_ours(Relation table, PublishMode mode)
{
    return is_owner(RelationGetRelid(table)) && !has_user_trigger(table, [&](int16 type) {
               return TRIGGER_FOR_INSERT(type) ||
                      (mode == PublishMode::replace && TRIGGER_FOR_DELETE(type));
           });
}

// A leaf may generate a column that its parent does not.
bool generates_other_columns(Relation leaf, Relation target)
{
    TupleDesc columns = RelationGetDescr(leaf);
    for (int i = 0; i < columns->natts; i++) {
        if (TupleDescAttr(columns, i)->attisdropped ||
            TupleDescAttr(columns, i)->attgenerated == '\0')
            continue;
        const int above = find_column(RelationGetDescr(target), column_name(columns, i));
        if (TupleDescAttr(RelationGetDescr(target), above)->attgenerated == '\0')
            return true;
    }
    return false;
}

} // namespace

bool Destinations::can_bypass_executor(Relation target, PublishMode mode)
{
    return is_plainly_ours(target, mode) && target->rd_rules == nullptr &&
           !row_security_applies(RelationGetRelid(target));
}

Destinations::Destinations(Relation target, const PublishOptions &options, const Checker &checker,
                           RejectLog &log, LockBudget &locks)
    : target_(target), options_(options), reject_maker_(&checker.reject_maker()), log_(&log),
      locks_(&locks), bypass_(can_bypass_executor(target, options.mode))
{
    leaves_.resize(checker.leaves().size());
}

bool Destinations::is_wanted(Oid relid) const
{
    const Vector<Oid> *only = options_.only_partitions;
    return only == nullptr || std::any_of(only->begin(), only->end(), [&](Oid partition) {
               return is_within(relid, partition);
           });
}

void Destinations::open(Leaf &leaf)
{
    const PublishMode mode = options_.mode;
    Relation table = locks_->open(leaf.relid, AccessShareLock);
    const auto is_direct = [&] {
        return bypass_ && table->rd_rel->relkind == RELKIND_RELATION && is_heap(table) &&
               is_plainly_ours(table, mode) && !generates_other_columns(table, target_) &&
               (mode != PublishMode::replace || Replacement::possible(table));
    };
    // Triggers can be added until we hold a writer's lock, so ask again.
    if (is_direct())
        DirectLeaf::lock_for(table, mode, *locks_);
    if (is_direct()) {
        leaf.direct = make<DirectLeaf>(table, mode, RelationGetDescr(target_));
        leaf.writes =
            !options_.dry_run || (mode == PublishMode::replace && leaf.direct->is_referenced());
        return;
    }

    if (inserts_ == nullptr)
        inserts_ = make<InsertPath>(target_, mode, *log_);
    leaf.insert_leaf = inserts_->add_leaf(leaf.relid, *locks_);
    // Under row security, a policy must get to refuse a row before a conflict is revealed.
    leaf.may_repair = row_security_applies(RelationGetRelid(target_)) ||
                      target_->rd_rules != nullptr || generates_other_columns(table, target_) ||
                      has_user_trigger(table, [](int16 type) {
                          return TRIGGER_TYPE_MATCHES(type, TRIGGER_TYPE_ROW, TRIGGER_TYPE_BEFORE,
                                                      TRIGGER_TYPE_INSERT);
                      });
    table_close(table, NoLock);
}

std::optional<RowHandler::Existing> Destinations::admit(int leaf, Oid relid)
{
    if (!is_wanted(relid))
        return std::nullopt;
    leaves_[leaf].relid = relid;
    in_context(context_, [&] { open(leaves_[leaf]); });
    // In the default mode, rows that are there already stop the call; they do not make rejects.
    return options_.mode == PublishMode::append ? Existing::stay : Existing::leave;
}

void Destinations::accept(int leaf, RowBatch &batch, Rows rows)
{
    Leaf &destination = leaves_[leaf];
    if (destination.direct == nullptr) {
        for (const int row : rows)
            inserts_->add(destination.insert_leaf, reject_maker_->make_for(row));
        return;
    }
    destination.direct->expect_rows();
    destination.got_rows = true;
    if (destination.writes)
        destination.direct->add(batch, rows);
}

void Destinations::reject(int leaf, const Reject &reject)
{
    if (leaf != Router::no_leaf && leaves_[leaf].may_repair && InsertPath::is_worth_trying(reject))
        inserts_->add(leaves_[leaf].insert_leaf, reject);
    else
        log_->add(reject);
}

uint64 Destinations::insert()
{
    if (inserts_ == nullptr)
        return 0;
    inserts_->run();
    return inserts_->skipped();
}

Vector<LeafChange> Destinations::finish(SwapPlan &plan)
{
    const size_t direct = std::count_if(leaves_.begin(), leaves_.end(),
                                        [](const Leaf &leaf) { return leaf.got_rows; });
    Vector<LeafChange> changes;
    Vector<Oid> emptied;
    for (const Leaf &leaf : leaves_) {
        if (leaf.direct == nullptr) {
            if (OidIsValid(leaf.relid) && inserts_->got_rows(leaf.insert_leaf))
                changes.push_back({leaf.relid, InvalidOid});
            continue;
        }
        const Replacement *replacement = leaf.got_rows && leaf.writes
                                             ? leaf.direct->finish(direct > many_leaves, plan)
                                             : nullptr;
        if (leaf.got_rows)
            changes.push_back(
                {leaf.relid, replacement != nullptr ? replacement->table() : InvalidOid});
        if (replacement != nullptr && options_.mode == PublishMode::replace)
            emptied.push_back(leaf.relid);
        leaf.direct->close();
    }
    check_references(emptied, plan, *locks_);
    return changes;
}

} // namespace restock
