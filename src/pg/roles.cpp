#include "pg/roles.h"

#include "pg/catalog.h"

extern "C" {
#include "catalog/objectaddress.h"
#include "utils/rls.h"
}

namespace restock {
namespace {

void deny(AclResult result, Oid relid)
{
    aclcheck_error(result, get_relkind_objtype(get_rel_relkind(relid)), get_rel_name(relid));
}

} // namespace

bool is_owner(Oid relid)
{
    return pg_class_ownercheck(relid, GetUserId());
}

bool has_privilege(Oid relid, AclMode mode)
{
    return pg_class_aclcheck(relid, GetUserId(), mode) == ACLCHECK_OK;
}

bool may_execute(Oid function)
{
    return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
}

bool may_insert(Oid relid)
{
    for (const Oid member : each_oid(self_and_ancestors(relid)))
        if (is_owner(member) || has_privilege(member, ACL_INSERT))
            return true;
    return false;
}

bool row_security_applies(Oid relid)
{
    return check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED;
}

void require_owner(Oid relid)
{
    if (!is_owner(relid))
        deny(ACLCHECK_NOT_OWNER, relid);
}

void require_privilege(Oid relid, AclMode mode)
{
    if (!has_privilege(relid, mode))
        deny(ACLCHECK_NO_PRIV, relid);
}

void require_no_row_security(Oid relid)
{
    if (row_security_applies(relid))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("row-level security applies to table \"%s\"", get_rel_name(relid)),
                errdetail("This call works on all rows of the table."));
}

Oid role_for_expressions(Relation table)
{
    const Oid owner = table->rd_rel->relowner;
    return has_privs_of_role(GetUserId(), owner) ? owner : GetUserId();
}

} // namespace restock
