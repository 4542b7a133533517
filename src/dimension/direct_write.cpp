#include "dimension/direct_write.h"

#include "mview/triggers.h"
#include "pg/catalog.h"
#include "pg/roles.h"

extern "C" {
#include "catalog/pg_trigger.h"
}

namespace restock::dimension {
namespace {

// The columns are as they were when the call began.
bool is_plain(Oid relid, TupleDesc columns)
{
    Relation table = table_open(relid, NoLock);
    bool plain = table->rd_rules == nullptr && equalTupleDescs(RelationGetDescr(table), columns) &&
                 !has_user_trigger(table, TRIGGER_TYPE_INSERT) &&
                 !has_user_trigger(table, TRIGGER_TYPE_UPDATE);
    for (int i = 0; i < columns->natts; i++)
        plain &= TupleDescAttr(columns, i)->attgenerated == '\0';
    table_close(table, NoLock);
    return plain;
}

} // namespace

bool can_write_directly(const Target &target, const Leaf &leaf, std::span<const int> assigned)
{
    const Oid relid = target.relid();
    return is_within(leaf.relid, relid) && has_privilege(relid, ACL_UPDATE) &&
           !row_security_applies(relid) && is_plain(relid, target.columns()) &&
           is_plain(leaf.relid, leaf.columns) &&
           std::none_of(assigned.begin(), assigned.end(), [&](int column) {
               return TupleDescAttr(target.columns(), column)->attidentity ==
                      ATTRIBUTE_IDENTITY_ALWAYS;
           });
}

} // namespace restock::dimension
