#include "exchange/likeness.h"

#include "check/constraints.h"
#include "check/index_probe.h"
#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/partition.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
}

namespace restock {
namespace {

// Numbers the stage's columns as the partition does. The server's own mapping insists on one type.
Node *renumber(Node *expression, Relation stage, Relation partition)
{
    return replace_nodes(expression, [&](Node *node) -> Node * {
        if (!IsA(node, Var) || castNode(Var, node)->varattno <= 0)
            return nullptr;
        Var *column = compat::copy_node(castNode(Var, node));
        const char *name = column_name(RelationGetDescr(stage), column->varattno - 1);
        column->varattno =
            static_cast<AttrNumber>(find_column(RelationGetDescr(partition), name) + 1);
        return as_node(column);
    });
}

bool same_expression(Relation partition, const void *ours, Relation stage, const void *theirs)
{
    return equal(without_domains(ours), renumber(without_domains(theirs), stage, partition));
}

Node *generation_of(Relation table, int column)
{
    const bool generated = TupleDescAttr(RelationGetDescr(table), column)->attgenerated != '\0';
    return generated ? bare_default(table, column) : nullptr;
}

void require_columns_of(Relation table, Relation other)
{
    TupleDesc columns = RelationGetDescr(table);
    for (int i = 0; i < columns->natts; i++)
        if (!TupleDescAttr(columns, i)->attisdropped &&
            find_column(RelationGetDescr(other), column_name(columns, i)) < 0)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("table \"%s\" has column \"%s\", which \"%s\" lacks",
                           RelationGetRelationName(table), column_name(columns, i),
                           RelationGetRelationName(other)));
}

void require_same_column(Relation partition, int column, Relation stage)
{
    const FormData_pg_attribute &ours = *TupleDescAttr(RelationGetDescr(partition), column);
    const char *name = NameStr(ours.attname);
    const int other = find_column(RelationGetDescr(stage), name);
    const FormData_pg_attribute &theirs = *TupleDescAttr(RelationGetDescr(stage), other);

    int32 our_typmod = ours.atttypmod;
    int32 their_typmod = theirs.atttypmod;
    const Oid our_type = getBaseTypeAndTypmod(ours.atttypid, &our_typmod);
    if (our_type != getBaseTypeAndTypmod(theirs.atttypid, &their_typmod) ||
        our_typmod != their_typmod)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" has type %s in \"%s\" but %s in \"%s\"", name,
                       format_type_with_typemod(ours.atttypid, ours.atttypmod),
                       RelationGetRelationName(partition),
                       format_type_with_typemod(theirs.atttypid, theirs.atttypmod),
                       RelationGetRelationName(stage)),
                errhint("restock.publish() converts values."));
    if (ours.attcollation != theirs.attcollation)
        ereport(ERROR, errcode(ERRCODE_COLLATION_MISMATCH),
                errmsg("column \"%s\" has different collations in \"%s\" and \"%s\"", name,
                       RelationGetRelationName(partition), RelationGetRelationName(stage)));
    if (ours.attgenerated != theirs.attgenerated ||
        !same_expression(partition, generation_of(partition, column), stage,
                         generation_of(stage, other)))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" is not generated in the same way in \"%s\" and \"%s\"", name,
                       RelationGetRelationName(partition), RelationGetRelationName(stage)),
                errhint("restock.create_stage() makes a stage that matches."));
}

// Order is free, and a domain matches its base type.
void require_same_columns(Relation partition, Relation stage)
{
    require_columns_of(partition, stage);
    require_columns_of(stage, partition);
    for (int i = 0; i < RelationGetNumberOfAttributes(partition); i++)
        if (!TupleDescAttr(RelationGetDescr(partition), i)->attisdropped)
            require_same_column(partition, i, stage);
}

bool same_partitioning(Relation partition, Relation stage)
{
    const PartitionKeyData &ours = *RelationGetPartitionKey(partition);
    const PartitionKeyData &theirs = *RelationGetPartitionKey(stage);
    if (ours.strategy != theirs.strategy || ours.partnatts != theirs.partnatts ||
        !same_expression(partition, ours.partexprs, stage, theirs.partexprs))
        return false;
    const auto key_name = [](Relation table, AttrNumber number) {
        return number > 0 ? column_name(RelationGetDescr(table), number - 1) : "";
    };
    for (int i = 0; i < ours.partnatts; i++)
        if (strcmp(key_name(partition, ours.partattrs[i]), key_name(stage, theirs.partattrs[i])) !=
                0 ||
            ours.partopfamily[i] != theirs.partopfamily[i] ||
            ours.partcollation[i] != theirs.partcollation[i])
            return false;

    const PartitionDescData *our_parts = RelationGetPartitionDesc(partition, false);
    const PartitionDescData *their_parts = RelationGetPartitionDesc(stage, false);
    return our_parts->nparts == their_parts->nparts &&
           (our_parts->nparts == 0 ||
            partition_bounds_equal(ours.partnatts, ours.parttyplen, ours.parttypbyval,
                                   our_parts->boundinfo, their_parts->boundinfo));
}

void add_pairs(Oid partition_id, Oid stage_id, Vector<LeafPair> &pairs)
{
    Relation partition = table_open(partition_id, NoLock);
    Relation stage = table_open(stage_id, NoLock);
    require_table(partition);
    require_table(stage);
    require_same_columns(partition, stage);
    if (is_partitioned(partition) != is_partitioned(stage) ||
        (is_partitioned(partition) && !same_partitioning(partition, stage)))
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("\"%s\" and \"%s\" are not partitioned alike",
                       RelationGetRelationName(partition), RelationGetRelationName(stage)),
                errdetail("They need the same partition key and the same bounds."),
                errhint("restock.publish() routes the rows of any table."));

    // Equal bounds list their partitions in the same order.
    Vector<LeafPair> children;
    if (!is_partitioned(partition))
        pairs.push_back({partition_id, stage_id});
    else
        for (int i = 0; i < RelationGetPartitionDesc(partition, false)->nparts; i++)
            children.push_back({RelationGetPartitionDesc(partition, false)->oids[i],
                                RelationGetPartitionDesc(stage, false)->oids[i]});
    table_close(partition, NoLock);
    table_close(stage, NoLock);
    for (const LeafPair &child : children)
        add_pairs(child.partition, child.stage, pairs);
}

bool same_class_options(Relation a, Relation b, int key)
{
    const auto number = static_cast<int16>(key + 1);
    const Datum first = get_attoptions(RelationGetRelid(a), number);
    const Datum second = get_attoptions(RelationGetRelid(b), number);
    return first == 0 || second == 0 ? first == second : datum_image_eq(first, second, false, -1);
}

bool same_exclusion(Relation a, Relation b)
{
    if (!a->rd_index->indisexclusion || !b->rd_index->indisexclusion)
        return a->rd_index->indisexclusion == b->rd_index->indisexclusion;
    return std::ranges::equal(conflict_operators(a), conflict_operators(b));
}

} // namespace

Node *without_domains(const void *expression)
{
    return replace_nodes(as_node(const_cast<void *>(expression)), [](Node *node) -> Node * {
        if (IsA(node, RelabelType))
            return without_domains(castNode(RelabelType, node)->arg);
        if (!IsA(node, Var))
            return nullptr;
        Var *column = compat::copy_node(castNode(Var, node));
        column->vartype = getBaseTypeAndTypmod(column->vartype, &column->vartypmod);
        return as_node(column);
    });
}

Vector<LeafPair> pair_leaves(Oid partition, Oid stage)
{
    Vector<LeafPair> pairs;
    add_pairs(partition, stage, pairs);
    return pairs;
}

// CompareIndexInfo() overlooks sort order and operator class options, and matches no exclusion
// index.
bool same_index(Relation a, Relation b)
{
    const FormData_pg_index &first = *a->rd_index;
    const FormData_pg_index &second = *b->rd_index;
    if (a->rd_rel->relam != b->rd_rel->relam || !first.indisvalid || !second.indisvalid ||
        first.indnatts != second.indnatts || first.indnkeyatts != second.indnkeyatts ||
        first.indisunique != second.indisunique ||
        first.indnullsnotdistinct != second.indnullsnotdistinct ||
        !std::equal(&first.indkey.values[0], &first.indkey.values[0] + first.indnatts,
                    &second.indkey.values[0]))
        return false;
    for (int i = 0; i < first.indnkeyatts; i++)
        if (get_index_column_opclass(RelationGetRelid(a), i + 1) !=
                get_index_column_opclass(RelationGetRelid(b), i + 1) ||
            a->rd_indcollation[i] != b->rd_indcollation[i] ||
            a->rd_indoption[i] != b->rd_indoption[i] || !same_class_options(a, b, i))
            return false;
    // A whole-row reference has its table's type, and so never matches.
    return same_exclusion(a, b) &&
           equal(without_domains(index_expressions(a)), without_domains(index_expressions(b))) &&
           equal(without_domains(index_predicate(a)), without_domains(index_predicate(b)));
}

} // namespace restock
