// One run of one side of a comparison.
#pragma once

#include "comparison.h"

namespace restock::bench {

struct Sample {
    double seconds = 0;
    double megabytes = 0;
    std::vector<std::string> outcome;
};

Sample measure(const Comparison &comparison, const Script &script, const Command &command);

// Throws if the program fails.
void run_command(Command command, const std::string &conninfo);

} // namespace restock::bench
