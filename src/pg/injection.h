// Places at which a test can hold a call, in order to cancel it, crash it or race it there.
#pragma once

#include "pg/server.h"

namespace restock {

extern char *injection_point_setting; // restock.injection_point

// If the setting names this point, waits for whoever holds the advisory lock (0, 0).
inline void injection_point(const char *name)
{
    if (injection_point_setting == nullptr || strcmp(injection_point_setting, name) != 0)
        return;
    DirectFunctionCall2(pg_advisory_lock_shared_int4, 0, 0);
    DirectFunctionCall2(pg_advisory_unlock_shared_int4, 0, 0);
}

} // namespace restock
