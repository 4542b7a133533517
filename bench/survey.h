// The survey's comparisons beyond the refresh cycle. Each is written for any star.
#pragma once

#include "refresh.h"

namespace restock::bench {

// Puts the name under the survey's, so that one filter selects them all.
void add_to_survey(Comparison comparison);

// A dirty file into the fact.
Comparison dirty_load_comparison(const Star &star);
// A file into a plain table.
Comparison load_comparison(const Star &star);
Comparison client_load_comparison(const Star &star);
Comparison control_file_comparison(const Star &star);
Comparison sqlldr_comparison(const Star &star);

Comparison create_mview_comparison(const Star &star);
Comparison refresh_mview_comparison(const Star &star);
Comparison rewrite_comparison(const Star &star);
Comparison join_comparison(const Star &star);

Comparison merge_dimension_comparison(const Star &star);
Comparison bulk_update_comparison(const Star &star);

Comparison create_stage_comparison(const Star &star);
Comparison partition_for_comparison(const Star &star);
Comparison add_partition_comparison(const Star &star);
Comparison drop_partition_comparison(const Star &star);
Comparison roll_window_comparison(const Star &star);

} // namespace restock::bench
