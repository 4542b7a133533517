// The parts that LockBudget's two kinds of wait share.
#pragma once

#include "pg/locks.h"

namespace restock {

inline constexpr int64 usecs_per_ms = 1000;

inline LOCKTAG relation_tag(Oid relid)
{
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
    return tag;
}

// Raises 55P03, naming those that hold the lock.
[[noreturn]] void give_up(const LOCKTAG &tag, LOCKMODE mode, const char *name);

// Queues for a lock, and raises 55P03 at the deadline. Runs in a subtransaction.
template <typename Acquire>
void queue_until(TimestampTz deadline, Acquire &&acquire)
{
    with_settings([&] { set_lock_timeout(deadline - GetCurrentTimestamp()); },
                  [&] {
                      acquire();
                      // The timer may have fired just as the lock was granted.
                      CHECK_FOR_INTERRUPTS();
                  });
}

} // namespace restock
