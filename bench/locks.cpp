// How long a reader of the partition is held up, which must not depend on the number of rows.
//
// The stock side does all the slow work first, and then detaches and attaches in a transaction of
// its own. That is slower overall than a bare ATTACH, but blocks readers least.
#include "refresh.h"

namespace restock::bench {
namespace {

void add_stall(Comparison comparison, const std::string &name, Script preparation)
{
    comparison.name = "reader's stall, " + name;
    comparison.metric = Metric::longest_stall;
    // This locks the parent and the partition, whichever table that is by now.
    comparison.probe = "SELECT FROM sales WHERE time_id = '2024-02-01' LIMIT 0";
    comparison.stock = std::move(preparation);
    comparison.stock.insert(comparison.stock.end(),
                            {add_stage_checks, add_stage_foreign_keys, stock_swap()});
    add(std::move(comparison));
}

void add_comparisons()
{
    const std::string goal = "under 5 ms";
    for (const Star &star : {Star{options().rows / 100}, Star{}}) {
        Comparison exchange = exchange_comparison(star, goal);
        add_stall(exchange, "exchange building indexes, " + star.label(), {create_stage_indexes});

        exchange.prepare = [star] {
            return star.prepare({call_capture_rejects, create_stage_indexes});
        };
        add_stall(exchange, "exchange carrying indexes, " + star.label(), {});

        add_stall(publish_comparison(star, goal), "publish, " + star.label(),
                  {stock_capture(star), create_stage_indexes, "ANALYZE stage"});
    }
}

const Feature feature(40, add_comparisons);

} // namespace
} // namespace restock::bench
