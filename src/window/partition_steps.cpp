// add_partition and drop_partition
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "pg/subtransaction.h"
#include "pg/trees.h"
#include "window/new_partition.h"
#include "window/related_tables.h"
#include "window/retirement.h"

extern "C" {
#include "catalog/partition.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
#include "utils/ruleutils.h"
}

namespace restock {
namespace {

PartitionRangeDatum *bound_column(PartitionKey key, int column, PartitionRangeDatumKind kind,
                                  Datum value)
{
    PartitionRangeDatum *datum = makeNode(PartitionRangeDatum);
    datum->kind = kind;
    if (kind == PARTITION_RANGE_DATUM_VALUE)
        datum->value =
            as_node(makeConst(key->parttypid[column], key->parttypmod[column],
                              key->parttypcoll[column], key->parttyplen[column],
                              datumCopy(value, key->parttypbyval[column], key->parttyplen[column]),
                              false, key->parttypbyval[column]));
    return datum;
}

// The words are keywords only as untyped literals: 'maxvalue'::text is a value.
PartitionRangeDatumKind kind_of(const AnyValue &value)
{
    if (value.type == UNKNOWNOID && pg_strcasecmp(DatumGetCString(value.value), "maxvalue") == 0)
        return PARTITION_RANGE_DATUM_MAXVALUE;
    if (value.type == UNKNOWNOID && pg_strcasecmp(DatumGetCString(value.value), "minvalue") == 0)
        return PARTITION_RANGE_DATUM_MINVALUE;
    return PARTITION_RANGE_DATUM_VALUE;
}

List *upper_bound(Relation parent, std::span<const AnyValue> values)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    if (values.size() != static_cast<size_t>(key->partnatts))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the bound must have one value for each column of the partition key"),
                errdetail("The key of \"%s\" has %d, and %zu were given.",
                          RelationGetRelationName(parent), key->partnatts, values.size()));
    List *bound = NIL;
    for (int i = 0; i < key->partnatts; i++) {
        if (values[i].is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("a partition bound must not be null"),
                    errhint("For no upper limit, give 'MAXVALUE'."));
        const PartitionRangeDatumKind kind = kind_of(values[i]);
        const Datum value = kind == PARTITION_RANGE_DATUM_VALUE
                                ? convert_value(values[i], key->parttypid[i], key->parttypmod[i])
                                : 0;
        bound = lappend(bound, bound_column(key, i, kind, value));
    }
    return bound;
}

struct LastBound {
    List *bound = NIL;      // MINVALUE if there is no range partition yet
    Oid model = InvalidOid; // the newest partition that is not foreign
    bool is_maxvalue = false;
};

LastBound last_bound(Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    const PartitionDescData *partitions = RelationGetPartitionDesc(parent, false);
    const PartitionBoundInfoData *bounds = partitions->boundinfo;
    const int last = bounds != nullptr ? bounds->ndatums - 1 : -1;
    LastBound result;
    result.is_maxvalue = last >= 0 && bounds->kind[last][0] == PARTITION_RANGE_DATUM_MAXVALUE;
    for (int i = 0; i < key->partnatts; i++)
        result.bound =
            lappend(result.bound, last < 0 ? bound_column(key, i, PARTITION_RANGE_DATUM_MINVALUE, 0)
                                           : bound_column(key, i, bounds->kind[last][i],
                                                          bounds->datums[last][i]));
    for (int i = last; i > 0 && !OidIsValid(result.model); i--)
        if (bounds->indexes[i] >= 0 &&
            get_rel_relkind(partitions->oids[bounds->indexes[i]]) != RELKIND_FOREIGN_TABLE)
            result.model = partitions->oids[bounds->indexes[i]];
    return result;
}

void attach(Oid parent, const NewPartition &table, const char *bound, LockBudget &locks)
{
    const Oid default_partition = get_default_partition_oid(parent);
    // ATTACH would queue for these without a limit.
    locks.lock_exclusively(default_tables_of(parent), [&] {
        locks.lock_together(tables_related_by_keys(parent, true, true), ShareRowExclusiveLock);
    });

    ErrorData *error = try_in_subtransaction([&] { table.attach(bound); });
    if (error != nullptr && error->sqlerrcode == ERRCODE_CHECK_VIOLATION &&
        OidIsValid(default_partition))
        ereport(
            ERROR, errcode(ERRCODE_CHECK_VIOLATION),
            errmsg("default partition \"%s\" holds rows that belong in the new partition",
                   get_rel_name(default_partition)),
            errdetail("The new partition would be %s.", bound),
            errhint("Move those rows to another table, add the partition, and insert them again."));
    if (error != nullptr)
        ReThrowError(error);
}

} // namespace

RESTOCK_FUNCTION(add_partition)
{
    require_writable("restock.add_partition()");
    const Oid target = relation_arg(fcinfo, 0);
    require_owner(target);
    const RangeVar *name = new_table_name(text_arg(fcinfo, 1));

    // The lock that ATTACH takes: it keeps the last bound still, and lets readers and writers by.
    LockBudget locks = LockBudget::from_setting();
    Relation parent = locks.open(target, ShareUpdateExclusiveLock);
    if (!is_partitioned(parent) ||
        RelationGetPartitionKey(parent)->strategy != PARTITION_STRATEGY_RANGE)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not partitioned by range", RelationGetRelationName(parent)));
    PartitionBoundSpec *bound = makeNode(PartitionBoundSpec);
    bound->strategy = PARTITION_STRATEGY_RANGE;
    bound->upperdatums = upper_bound(parent, variadic_args(fcinfo, 2));
    const LastBound last = last_bound(parent);
    bound->lowerdatums = last.bound;
    if (last.is_maxvalue)
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("the last partition of \"%s\" already reaches MAXVALUE",
                       RelationGetRelationName(parent)));
    check_new_partition_bound(name->relname, parent, bound, make_parsestate(nullptr));
    table_close(parent, NoLock);

    Oid partition = InvalidOid;
    with_pinned_settings([&] {
        const NewPartition table(target, name, last.model, locks);
        attach(target, table, deparse_expression(as_node(bound), NIL, false, false), locks);
        partition = table.id();
    });
    PG_RETURN_OID(partition);
}

RESTOCK_FUNCTION(drop_partition)
{
    require_writable("restock.drop_partition()");
    const Oid partition = relation_arg(fcinfo, 0);
    require_owner(partition);
    const auto parent_of = [&] {
        const char kind = get_rel_relkind(partition);
        if (!get_rel_relispartition(partition) || kind == RELKIND_INDEX ||
            kind == RELKIND_PARTITIONED_INDEX)
            ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                    errmsg("\"%s\" is not a partition of a table", get_rel_name(partition)));
        return get_partition_parent(partition, true);
    };
    const Oid parent = parent_of();

    const Vector<Oid> referencing = tables_related_by_keys(parent, false, true);
    LockBudget::from_setting().lock_exclusively(
        tables_to_lock_for_removal(parent, partition, referencing, true));
    relation_arg(fcinfo, 0);
    if (parent_of() != parent)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("\"%s\" was moved to another table meanwhile", get_rel_name(partition)));

    drop_attached(parent, partition, !referencing.empty());
    PG_RETURN_VOID();
}

} // namespace restock
