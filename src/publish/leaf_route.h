// Whether a leaf's rows can bypass the executor, and the lock that they then need.
#pragma once

#include "pg/locks.h"
#include "publish/mode.h"

namespace restock {

enum class LeafRoute {
    direct,
    insert,
    // An INSERT may accept a row that our checks reject, or must get to refuse it first.
    insert_with_last_word,
};

// Whether any of the target's leaves can be direct.
bool can_bypass_executor(Relation target, PublishMode mode);

// The target is locked, unless it is the leaf.
LeafRoute lock_leaf(Oid leaf, Oid target, PublishMode mode, LockBudget &locks);

} // namespace restock
