// Time and memory at the usual size and at ten times that. Run with SCALING=yes.
#include "survey.h"

namespace restock::bench {
namespace {

void add_comparisons()
{
    if (!options().scaling)
        return;
    for (const auto make : {capture_comparison, exchange_comparison, publish_comparison,
                            load_comparison, create_mview_comparison, roll_window_comparison})
        for (const Star &star : {Star{}, Star{options().rows * 10}})
            add_to_scaling(make(star));
}

const Feature feature(50, add_comparisons);

} // namespace

void add_to_scaling(Comparison comparison)
{
    comparison.name = "scaling, " + comparison.name;
    comparison.metric = Metric::time_and_memory;
    add(std::move(comparison), "linear in rows");
}

} // namespace restock::bench
