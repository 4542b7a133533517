#include "window/range_bound.h"

#include "mview/spans.h"
#include "pg/catalog.h"
#include "pg/trees.h"

extern "C" {
#include "utils/inval.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

List *range_end(Oid parent, Key value)
{
    Relation table = table_open(parent, NoLock);
    const PartitionKeyData &key = *RelationGetPartitionKey(table);
    PartitionRangeDatum *end = makeNode(PartitionRangeDatum);
    end->kind =
        value == no_lower_limit ? PARTITION_RANGE_DATUM_MINVALUE : PARTITION_RANGE_DATUM_VALUE;
    if (value != no_lower_limit)
        end->value = as_node(makeConst(key.parttypid[0], key.parttypmod[0], InvalidOid,
                                       key.parttyplen[0], Int64GetDatum(value), false, true));
    end->location = -1;
    table_close(table, NoLock);
    return list_make1(end);
}

} // namespace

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
    for (const Oid member : self_and_descendants(partition))
        CacheInvalidateRelcacheByRelid(member);
    CommandCounterIncrement();
}

} // namespace restock
