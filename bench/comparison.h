// A benchmark is a comparison: one of our calls beside the stock SQL for the same job.
#pragma once

#include "support/connection.h"

#include <functional>

namespace restock::bench {

// Each element is sent on its own, and is one transaction even if it holds several statements.
using Script = std::vector<std::string>;

// A program and its arguments, to which "-d CONNINFO" is added.
using Command = std::vector<std::string>;

// Brings a database to the starting state, and gives its conninfo.
using Preparation = std::function<std::string()>;

enum class Metric {
    time,
    // The longest that a second connection waits for Comparison::probe while the script runs.
    longest_stall,
    // Also the peak private memory of the backend and its workers together.
    time_and_memory,
};

struct Comparison {
    std::string name;
    std::string goal = "1x";
    // Before each run of either side.
    Preparation prepare;
    Script ours = {};
    Script stock = {};
    // A query whose result must be the same after either side.
    std::string outcome;
    Metric metric = Metric::time;
    std::string probe = {};
    // Calls that take milliseconds are noisier, so they get five times the repetitions.
    bool brief = false;
    // Between the set-up and the run. The first change to each page then logs the whole page.
    bool checkpoint = true;
    // Is timed in place of a side's script, from its start to its exit.
    Command our_command = {};
    Command stock_command = {};
};

struct Options {
    int64_t rows;
    int repetitions;
    bool scaling;
    // Of partitions or steps: a thousand, or fewer in a very small run.
    int many;
};

const Options &options();

void add(Comparison comparison);
void add(Comparison comparison, const std::string &goal);

// Puts it among those that SCALING=yes adds, which also report their peak memory.
void add_to_scaling(Comparison comparison);

// Prepares only for the first run, and runs the script before each.
Preparation once(Preparation prepare, Script before_each_run = {});

// A feature's file defines one of these, with the function that adds its comparisons. Features run
// in the order of their positions.
struct Feature {
    Feature(int position, void (*add_comparisons)()) noexcept;
};

// 2000000 as "2M".
std::string short_count(int64_t count);

} // namespace restock::bench
