#include "flow/schedule.h"

#include "pg/arrays.h"

namespace restock {

Schedule::Schedule(const Run &run, Scope scope, const char *step)
{
    const Records found = record_sql(
        R"(WITH chosen AS (
               SELECT name, position, after FROM restock.step_catalog
               WHERE flow_id = $1 AND $4::text IS NULL AND ($5::text IS NULL OR $5 = ANY (after))
               UNION ALL
               SELECT name, position, after FROM restock.step_catalog WHERE flow_id = $1 AND name = $4)
           SELECT s.name, s.after, l.done, l.started, l.attempts, s.position
           FROM (TABLE chosen UNION ALL
                 SELECT name, NULL, '{}' FROM (SELECT unnest(after) FROM chosen
                                               EXCEPT SELECT name FROM chosen) earlier (name)) s,
                LATERAL (SELECT bool_or(status IN ('succeeded', 'recovered')) AS done,
                                bool_or(resumes = $3) AS started, max(attempt) AS attempts
                         FROM restock.step_log WHERE run_id = $2 AND step = s.name) l
           ORDER BY s.position NULLS LAST)",
        {integer_value(run.flow.id), bigint_value(run.id), integer_value(run.resumes),
         text_value(scope == Scope::step ? step : nullptr),
         text_value(scope == Scope::followers ? step : nullptr)});

    steps_.reserve(found.rows.size());
    Vector<const Step *> by_name;
    for (size_t row = 0; row < found.rows.size(); row++) {
        const Step::State state = found.boolean(row, 2)   ? Step::State::done
                                  : found.boolean(row, 3) ? Step::State::started
                                                          : Step::State::pending;
        by_name.push_back(&steps_.push_back(
            {found.string(row, 0), found.integer(row, 5), {}, state, found.integer(row, 4)}));
        count_ += found.value(row, 5).has_value() ? 1 : 0;
    }

    const auto name_of = [](const Step *step) { return std::string_view(step->name); };
    std::ranges::sort(by_name, {}, name_of);
    for (size_t row = 0; row < found.rows.size(); row++) {
        for (const std::string_view name : text_elements(found.datum(row, 1))) {
            const Step **earlier = std::ranges::lower_bound(by_name, name, {}, name_of);
            steps_[row].after.push_back(*earlier);
        }
    }
}

Step *Schedule::first_ready() const
{
    for (Step &step : steps())
        if (is_ready(step))
            return &step;
    return nullptr;
}

Step *Schedule::first_ready_after(Step &step) const
{
    const Step::State state = std::exchange(step.state, Step::State::done);
    Step *next = first_ready();
    step.state = state;
    return next;
}

bool Schedule::is_done() const
{
    return std::ranges::all_of(steps(),
                               [](const Step &step) { return step.state == Step::State::done; });
}

bool Schedule::is_ready(const Step &step)
{
    return step.state == Step::State::pending && blocker_of(step) == nullptr;
}

const Step *Schedule::blocker_of(const Step &step)
{
    if (step.state == Step::State::pending)
        for (const Step *earlier : step.after)
            if (earlier->state != Step::State::done)
                return earlier;
    return nullptr;
}

} // namespace restock
