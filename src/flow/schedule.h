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
    // The flow's steps, as the run's records stand. With a step, only that one or those that come
    // right after it. The steps that those wait for are known too, but are not among steps().
    enum class Scope { step, followers };
    explicit Schedule(const Run &run, Scope scope = Scope::step, const char *step = nullptr);

    // In the order in which they were added.
    std::span<Step> steps() const { return {steps_.data(), count_}; }
    Step *first_ready() const;
    // The same, once this ready step is done.
    Step *first_ready_after(Step &step) const;
    bool is_done() const;

    static bool is_ready(const Step &step);
    // The step that a pending one still waits for, or nullptr.
    static const Step *blocker_of(const Step &step);

private:
    Vector<Step> steps_;
    size_t count_ = 0;
};

} // namespace restock
