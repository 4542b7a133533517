// Flows and models, which are found by name and belong to a role.
#pragma once

#include "flow/records.h"

namespace restock {

// Raises 42602 or 42622 for a name that a new flow, step or model cannot have.
void check_new_name(const char *name);

struct OwnedKind {
    const char *noun;
    const char *table;
};

struct Owned {
    int32 id;
    const char *name;
    Oid owner;
};

// These raise 42501 unless the caller has the owner's rights, and 42704 if there is no such
// object. The lock keeps others from locking it until the transaction ends.
Owned lock_owned(const OwnedKind &kind, const char *name);
Owned find_owned(const OwnedKind &kind, const char *name);

[[noreturn]] void refuse_duplicate(const char *noun, const char *name);

} // namespace restock
