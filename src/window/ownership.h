// Gives a new table the owner and the rights of an existing one.
#pragma once

#include "pg/server.h"

namespace restock {

void give_to(Oid owner, Oid table);

// With its grants, row security and replica identity. With no model, goes by the parent's owner.
void copy_ownership(Oid model, Oid table, Oid parent);

void copy_rights_to_foreign_table(Oid model, Oid table);

} // namespace restock
