// restock.partition_for()
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/names.h"
#include "storage/router.h"

namespace restock {
namespace {

// Hands out the values in the order in which keys first appear on the way down. A key that a lower
// level uses again keeps its value.
class KeyArguments {
public:
    KeyArguments(Relation parent, Vector<AnyValue> values) : parent_(parent), values_(values) {}

    Datum value_of(const Router::Key &key, bool *is_null)
    {
        const auto *known = std::ranges::find_if(keys_, [&](const Router::Key *other) {
            return other->column == key.column && equal(other->expression, key.expression);
        });
        const size_t position = known - keys_.begin();
        if (position == values_.size())
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("too few values for the partition key of \"%s\"",
                           RelationGetRelationName(parent_)),
                    key.column >= 0 ? errdetail("Column \"%s\" has none.",
                                                column_name(RelationGetDescr(parent_), key.column))
                                    : 0);
        if (position == keys_.size())
            keys_.push_back(&key);
        *is_null = values_[position].is_null;
        int32 typmod = key.typmod;
        const Oid type = getBaseTypeAndTypmod(key.type, &typmod);
        return *is_null ? 0 : convert_value(values_[position], type, typmod);
    }

    bool all_used() const { return keys_.size() == values_.size(); }

private:
    Relation parent_;
    Vector<AnyValue> values_;
    Vector<const Router::Key *> keys_;
};

bool has_subpartitions(Relation parent)
{
    const PartitionDescData *partitions = RelationGetPartitionDesc(parent, true);
    return !std::all_of(partitions->is_leaf, partitions->is_leaf + partitions->nparts,
                        [](bool is_leaf) { return is_leaf; });
}

} // namespace

RESTOCK_FUNCTION(partition_for)
{
    LockBudget locks = LockBudget::from_setting();
    Relation parent = locks.open(relation_arg(fcinfo, 0), AccessShareLock);
    if (!is_partitioned(parent))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a partitioned table", RelationGetRelationName(parent)));

    KeyArguments arguments(parent, variadic_args(fcinfo, 1));
    Router router(parent, locks);
    const int leaf = router.route(
        [&](const Router::Key &key, bool *is_null) { return arguments.value_of(key, is_null); });
    // Another branch may be deeper than the one taken.
    if (!arguments.all_used() && !has_subpartitions(parent))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("too many values for the partition key of \"%s\"",
                       RelationGetRelationName(parent)));
    const Oid relid = leaf != Router::no_leaf ? router.leaves()[leaf].relid : InvalidOid;
    router.close();
    table_close(parent, NoLock);

    if (!OidIsValid(relid))
        PG_RETURN_NULL();
    PG_RETURN_OID(relid);
}

} // namespace restock
