// Running steps, and their records.
#pragma once

#include "flow/schedule.h"

namespace restock {

// What statement_timeout limits.
enum class Timeout { whole_call, each_step };

// Until no step is ready, makes the first one's attempts, tries its on_failure, and updates its
// state. It raises a cancel, once that is on record, but no other error of a step. Starts and ends
// in a new transaction.
void run_steps(const Run &run, const Schedule &schedule, Timeout timeout);

void skip_step(const Run &run, const Step &step, const Step &blocker);

} // namespace restock
