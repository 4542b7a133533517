// Running one step, and its records.
#pragma once

#include "flow/schedule.h"

namespace restock {

// Makes the step's attempts and then tries its on_failure, and updates its state. It raises a
// cancel, once that is on record, but no other error of the step. Starts and ends in a new
// transaction.
void run_step(const Run &run, Step &step);

void skip_step(const Run &run, const Step &step, const Step &blocker);

} // namespace restock
