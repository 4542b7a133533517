// What a table's existing bounds say about its periods.
#pragma once

#include "window/calendar.h"

namespace restock {

// Raises 22023 unless the period is from an hour to a year, and the key can tell periods apart.
void require_period(const Bounds &bounds, const Interval &every);

// `usual` is the zone to prefer, and the answer if the bounds imply none.
pg_tz *implied_zone(const Bounds &bounds, const Interval &every, pg_tz *usual);

// The local time at which some period starts.
Timestamp implied_origin(const Bounds &bounds, const Interval &every, pg_tz *zone);

} // namespace restock
