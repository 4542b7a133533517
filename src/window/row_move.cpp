#include "window/row_move.h"

#include "mview/spans.h"
#include "pg/catalog.h"
#include "pg/roles.h"
#include "pg/trees.h"
#include "storage/replacement.h"
#include "storage/router.h"
#include "window/rows.h"

extern "C" {
#include "access/tupconvert.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "utils/inval.h"
}

namespace restock {
namespace {

// Takes the rows of one new partition, which may have subpartitions, all of one layout.
class Recipient {
public:
    Recipient(Oid table, Relation parent, LockBudget &locks)
        : table_(table_open(table, NoLock)), router_(table_, locks),
          row_(MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(table_)),
                                        &TTSOpsVirtual)),
          expressions_(CreateStandaloneExprContext())
    {
        leaves_.resize(router_.leaves().size());
        // A new table's copy of a NOT VALID check counts as valid, so it must be true.
        if (const TupleConstr *constraints = RelationGetDescr(parent)->constr)
            for (const ConstrCheck &check : std::span(constraints->check, constraints->num_check))
                if (!check.ccvalid)
                    add_check(check, parent);
    }

    void add(TupleTableSlot *row)
    {
        if (row->tts_tableOid != donor_) {
            donor_ = row->tts_tableOid;
            in_context(context_, [&] {
                map_ = build_attrmap_by_name(row->tts_tupleDescriptor, row_->tts_tupleDescriptor);
            });
        }
        execute_attr_map_slot(map_, row, row_);
        ResetExprContext(expressions_);
        expressions_->ecxt_scantuple = row_;
        for (const Check &check : checks_)
            if (!ExecCheck(check.state, expressions_))
                refuse(psprintf("It violates check constraint \"%s\".", check.name));
        const int number = router_.route(row_, expressions_);
        if (number == Router::no_leaf)
            refuse("No subpartition accepts it.");
        Leaf &leaf = leaves_[number];
        if (leaf.table == nullptr)
            in_context(context_, [&] {
                leaf.table = table_open(router_.leaves()[number].relid, NoLock);
                require_replaceable(leaf.table);
                leaf.rows = make<Replacement>(leaf.table);
            });
        leaf.rows->rows().add(row_->tts_values, row_->tts_isnull);
    }

    void finish(SwapPlan &plan, Vector<LeafChange> &changes)
    {
        router_.close();
        for (const Leaf &leaf : leaves_) {
            if (leaf.table == nullptr)
                continue;
            leaf.rows->finish(plan);
            changes.push_back({leaf.rows->leaf(), leaf.rows->table()});
            table_close(leaf.table, NoLock);
        }
        FreeExprContext(expressions_, true);
        table_close(table_, NoLock);
    }

    static void require_replaceable(Relation leaf)
    {
        if (!Replacement::possible(leaf))
            ereport(
                ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot move rows out of or into partition \"%s\"",
                       RelationGetRelationName(leaf)),
                errdetail("It is published to logical subscribers, or is not a heap."),
                errhint("Move the waiting rows to another table, roll, and insert them again."));
    }

private:
    struct Leaf {
        Relation table;
        Replacement *rows;
    };
    struct Check {
        const char *name;
        ExprState *state;
    };

    void add_check(const ConstrCheck &check, Relation parent)
    {
        List *test =
            map_partition_varattnos(list_make1(stringToNode(check.ccbin)), 1, table_, parent);
        checks_.push_back(
            {pstrdup(check.ccname),
             ExecInitExpr(expression_planner(static_cast<Expr *>(linitial(test))), nullptr)});
    }

    [[noreturn]] void refuse(const char *why) const
    {
        ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
                errmsg("a row of \"%s\" cannot move to new partition \"%s\"", get_rel_name(donor_),
                       RelationGetRelationName(table_)),
                errdetail("%s", why));
    }

    MemoryContext context_ = CurrentMemoryContext;
    Relation table_;
    Router router_;
    TupleTableSlot *row_;
    ExprContext *expressions_;
    Vector<Leaf> leaves_;
    Vector<Check> checks_;
    Oid donor_ = InvalidOid;
    AttrMap *map_ = nullptr;
};

List *range_end(Oid parent, Key value)
{
    Relation table = table_open(parent, NoLock);
    const PartitionKeyData &key = *RelationGetPartitionKey(table);
    PartitionRangeDatum *end = makeNode(PartitionRangeDatum);
    end->kind = PARTITION_RANGE_DATUM_VALUE;
    end->value = as_node(makeConst(key.parttypid[0], key.parttypmod[0], InvalidOid,
                                   key.parttyplen[0], Int64GetDatum(value), false, true));
    end->location = -1;
    table_close(table, NoLock);
    return list_make1(end);
}

} // namespace

Vector<LeafChange> prepare_row_move(const Schedule &schedule, SwapPlan &plan, SwapPlan &arrivals,
                                    LockBudget &locks)
{
    Relation parent = table_open(schedule.window.table, NoLock);
    Vector<LeafChange> changes;
    run_as(role_for_expressions(parent), [&] {
        Vector<Recipient *> recipients;
        for (const Addition &addition : schedule.additions) {
            if (addition.rows > 0)
                addition.table->create_indexes();
            recipients.push_back(
                addition.rows > 0 ? make<Recipient>(addition.table->id(), parent, locks) : nullptr);
        }
        for (const Oid donor : schedule.donors) {
            Relation leaf = open_for_swap(donor, ExclusiveLock, locks);
            Recipient::require_replaceable(leaf);
            auto *rest = make<Replacement>(leaf);
            const AttrNumber key = get_attnum(donor, schedule.bounds.column);
            scan_latest_rows(donor, [&](TupleTableSlot *row) {
                slot_getallattrs(row);
                if (const Addition *addition = schedule.addition_for(row, key))
                    recipients[addition - schedule.additions.begin()]->add(row);
                else
                    rest->rows().add(row->tts_values, row->tts_isnull);
            });
            rest->finish(plan);
            changes.push_back({donor, rest->table()});
            table_close(leaf, NoLock);
        }
        for (Recipient *recipient : recipients)
            if (recipient != nullptr)
                recipient->finish(arrivals, changes);
    });
    table_close(parent, NoLock);
    return changes;
}

PartitionBoundSpec *range_bound(Oid parent, const Range &range)
{
    PartitionBoundSpec *bound = makeNode(PartitionBoundSpec);
    bound->strategy = PARTITION_STRATEGY_RANGE;
    bound->lowerdatums = range_end(parent, range.lower);
    bound->upperdatums = range_end(parent, range.upper);
    return bound;
}

PartitionBoundSpec *with_lower_bound(Oid parent, Oid partition, Key lower)
{
    PartitionBoundSpec *bound = bound_of_partition(partition);
    bound->lowerdatums = range_end(parent, lower);
    return bound;
}

void raise_lower_bound(Oid parent, Oid partition, Key lower)
{
    HeapTuple row = copy_catalog_row(RELOID, ObjectIdGetDatum(partition));
    const PartitionBoundSpec *bound = with_lower_bound(parent, partition, lower);
    update_catalog_row(RelationRelationId,
                       change_catalog_row(RelationRelationId, row,
                                          {{Anum_pg_class_relpartbound,
                                            CStringGetTextDatum(nodeToString(bound))}}));

    // Each of these caches something that it derived from the bound.
    CacheInvalidateRelcacheByRelid(parent);
    for (const Oid member : each_oid(find_all_inheritors(partition, NoLock, nullptr)))
        CacheInvalidateRelcacheByRelid(member);
    CommandCounterIncrement();
}

} // namespace restock
