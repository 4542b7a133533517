// The planner's side of the partition join.
#pragma once

namespace restock {

// Needs no preloading: planning a call runs its support function, which loads the library in time.
void install_join_hook();

} // namespace restock
