// Whether a flow is running. Every session that works on a run holds its flow, with a lock that
// outlasts commits and rollbacks but not the session. A hold is taken only under the lock on the
// flow's row, so whoever has that and finds the flow idle knows that it stays so.
#pragma once

#include "flow/owned.h"

namespace restock {

inline constexpr OwnedKind flows{"flow", "flow_catalog"};

void hold_flow(int32 flow);
bool is_held_here(int32 flow);
bool is_held_elsewhere(int32 flow);
void wait_for_other_holders(int32 flow);

// Raises 55006 if any session holds the flow.
void require_idle(const Owned &flow);

// A step may call pg_advisory_unlock_all(). The first of these keeps the holds until its
// transaction ends all the same, and the second takes them again in the next.
void pin_holds();
void renew_holds();

void release_flow(int32 flow);
size_t count_holds();
void release_holds_after(size_t count);

// Runs body, and releases the holds that it took if it fails.
template <typename Body>
void release_holds_on_error(Body body)
{
    const size_t count = count_holds();
    PG_TRY();
    {
        body();
    }
    PG_CATCH();
    {
        release_holds_after(count);
        PG_RE_THROW();
    }
    PG_END_TRY();
}

} // namespace restock
