// Which steps of a run can start. run_flow and the client both go by this.
#pragma once

#include "flow/run.h"

namespace restock {

struct Step {
    // Resuming a run makes all that are not done pending again.
    enum class State { pending, started, done };

    const char *name;
    int position;
    Vector<const Step *> after;
    State state;
    int attempts; // so far, in the whole run
};

class Schedule {
public:
    // The flow's steps, as the run's records stand.
    explicit Schedule(const Run &run) : Schedule(run, Scope::all, nullptr) {}

    // Only some of them. Those that they come after are known too, but are not among steps().
    enum class Scope { all, step, followers };
    Schedule(const Run &run, Scope scope, const char *step);

    // In the order in which they were added.
    std::span<Step> steps() const { return {steps_.data(), count_}; }
    Step *first_ready() const;
    bool is_done() const;

    static bool is_ready(const Step &step);
    // The step that a pending one still waits for, or nullptr.
    static const Step *blocker_of(const Step &step);

private:
    Vector<Step> steps_;
    size_t count_ = 0;
};

} // namespace restock
