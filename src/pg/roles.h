// Rights, and running users' code as the role that wrote it.
#pragma once

#include "pg/server.h"

namespace restock {

bool is_owner(Oid relid);
bool has_privilege(Oid relid, AclMode mode);
bool may_execute(Oid function);
// Into the table, or through one of its ancestors.
bool may_insert(Oid relid);
bool row_security_applies(Oid relid);

// These raise 42501. Call them before locking, so that no role can queue for a table not its own.
void require_owner(Oid relid);
void require_privilege(Oid relid, AclMode mode);
void require_no_row_security(Oid relid);

// Runs body as the role, in a security-restricted operation, and undoes the settings that it
// changes. An error restores the caller through the (sub)transaction's abort.
template <typename Body>
void run_as(Oid role, Body &&body)
{
    Oid caller = InvalidOid;
    int security_context = 0;
    GetUserIdAndSecContext(&caller, &security_context);
    SetUserIdAndSecContext(role, security_context | SECURITY_RESTRICTED_OPERATION);
    const int nest_level = NewGUCNestLevel();
    body();
    AtEOXact_GUC(false, nest_level);
    SetUserIdAndSecContext(caller, security_context);
}

// The role that runs a table's checks and defaults: its owner if the caller has the owner's rights,
// else the caller, as in an INSERT. So the switch only ever gives rights up.
Oid role_for_expressions(Relation table);

} // namespace restock
