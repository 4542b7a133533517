// restock.exchange_partition()
#include "check/references.h"
#include "exchange/likeness.h"
#include "exchange/trade.h"
#include "exchange/validation.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/progress.h"
#include "pg/roles.h"
#include "pg/subtransaction.h"
#include "storage/heap_copy.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
}

namespace restock {
namespace {

struct Exchange {
    Oid partition;
    Oid stage;
    bool validate;
    LockBudget locks;

    uint64 rows_in = 0;
    uint64 rows_out = 0;
    IndexCounts indexes = {};
};

void lock_tables(Exchange &exchange)
{
    require_owner(exchange.partition);
    require_owner(exchange.stage);
    // Writers of the partition wait from here on, because its rows may be checked or copied.
    Relation partition =
        exchange.locks.open_with_ancestors(exchange.partition, ShareRowExclusiveLock);
    require_table(partition);
    if (!partition->rd_rel->relispartition)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a partition", RelationGetRelationName(partition)));
    if (PartitionHasPendingDetach(exchange.partition))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("partition \"%s\" is being detached", RelationGetRelationName(partition)));
    table_close(partition, NoLock);

    Relation stage = exchange.locks.open(exchange.stage, ExclusiveLock);
    require_table(stage);
    if (has_superclass(exchange.stage) ||
        (!is_partitioned(stage) && find_inheritance_children(exchange.stage, NoLock) != NIL))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("stage \"%s\" is a partition or takes part in inheritance",
                       RelationGetRelationName(stage)));
    table_close(stage, NoLock);

    exchange.locks.lock_with_partitions(exchange.partition, ShareRowExclusiveLock);
    exchange.locks.lock_with_partitions(exchange.stage, ExclusiveLock);
}

void require_exchangeable(Oid relid, LockBudget &locks)
{
    require_owner(relid);
    Relation leaf = open_for_swap(relid, ShareRowExclusiveLock, locks);
    CheckTableNotInUse(leaf, "EXCHANGE");
    if (!is_heap(leaf))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot exchange \"%s\", which does not use the heap access method",
                       RelationGetRelationName(leaf)));
    if (is_logically_replicated(leaf))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot exchange \"%s\", which is part of a publication",
                       RelationGetRelationName(leaf)),
                errdetail("Subscribers would not receive the change."),
                errhint("restock.publish() makes row changes that they do receive."));
    table_close(leaf, NoLock);
    // Forced on the owner, it would be undone by reading the rows in the other table.
    for (const Oid member : each_oid(self_and_ancestors(relid)))
        if (is_owner(member))
            require_no_row_security(member);
}

// Everything but the swap.
void prepare(Exchange &exchange, SwapPlan &plan)
{
    LockBudget &locks = exchange.locks;
    lock_tables(exchange);
    const Vector<LeafPair> pairs = pair_leaves(exchange.partition, exchange.stage);
    Vector<Oid> leaves;
    for (const LeafPair &pair : pairs) {
        require_exchangeable(leaves.push_back(pair.partition), locks);
        require_exchangeable(leaves.push_back(pair.stage), locks);
    }
    auto *keys = make<KeyGuard>();
    plan.join(*keys);
    Validated validated{};
    if (exchange.validate)
        validated =
            validate_incoming(exchange.partition, exchange.stage, leaves, keys->watch(), locks);
    exchange.rows_in = validated.rows;

    for (const LeafPair &pair : pairs) {
        Relation partition = table_open(pair.partition, NoLock);
        Relation stage = table_open(pair.stage, NoLock);
        if (exchange.validate)
            keys->add({.table = pair.stage, .leaf = pair.partition, .target = exchange.partition});
        validate_outgoing(partition, stage, *keys, locks);
        const bool counted = exchange.validate && pairs.size() == 1;
        const uint64 rows_in = counted ? exchange.rows_in : count_rows(stage);
        const uint64 rows_out = count_rows(partition);
        exchange.rows_in += exchange.validate ? 0 : rows_in;
        exchange.rows_out += rows_out;
        plan.count_new_rows(pair.partition, rows_in);
        plan.count_new_rows(pair.stage, rows_out);

        prepare_trade(partition, stage,
                      exchange.validate ? validated.newest_writer : find_newest_writer(stage), plan,
                      exchange.indexes);
        table_close(stage, NoLock);
        table_close(partition, NoLock);
    }
    check_references(leaves, plan, locks);
}

} // namespace

RESTOCK_FUNCTION(exchange_partition)
{
    Exchange exchange{relation_arg(fcinfo, 0), relation_arg(fcinfo, 1), bool_arg(fcinfo, 2),
                      LockBudget::from_interval(required_arg(fcinfo, 3))};
    const bool dry_run = bool_arg(fcinfo, 4);
    require_writable("restock.exchange_partition()");
    progress::begin(progress::Call::exchange_partition, exchange.partition);

    SwapPlan plan;
    if (dry_run) {
        run_and_roll_back([&] { prepare(exchange, plan); });
    } else {
        prepare(exchange, plan);
        plan.apply(exchange.locks);
    }
    progress::end();

    return_row(fcinfo,
               {exchange.rows_in, exchange.rows_out, Int32GetDatum(exchange.indexes.carried),
                Int32GetDatum(exchange.indexes.built)});
    return 0;
}

} // namespace restock
