// How long a reader of the partition is held up, which must not depend on the number of rows.
//
// The stock side does all the slow work first, and then detaches and attaches in a transaction of
// its own. That is slower overall than a bare ATTACH, but blocks readers least.
#include "refresh.h"

namespace restock::bench {
namespace {

void add_stall(const Star &star, Comparison comparison, const std::string &name, Script preparation)
{
    comparison.name = "reader's stall, " + name + ", " + star.label();
    comparison.metric = Metric::longest_stall;
    // This locks the parent and the partition, whichever table that is by now.
    comparison.probe = "SELECT FROM fact WHERE time_id = '2024-02-01' LIMIT 0";
    comparison.stock = std::move(preparation);
    comparison.stock.insert(
        comparison.stock.end(),
        {star.add_stage_checks(), star.schema().add_foreign_keys("stage"), stock_swap(star)});
    add(std::move(comparison), "under 5 ms");
}

void add_comparisons()
{
    for (const Star &star : {Star{options().rows / 100}, Star{}}) {
        const std::string create_indexes = star.schema().create_indexes("stage");
        Comparison exchange = exchange_comparison(star);
        add_stall(star, exchange, "exchange building indexes", {create_indexes});

        exchange.prepare = [=] {
            return star.prepare({call_capture_rejects(star), create_indexes});
        };
        add_stall(star, exchange, "exchange carrying indexes", {});

        add_stall(star, publish_comparison(star), "publish",
                  {stock_capture(star), create_indexes, "ANALYZE stage"});
    }
}

const Feature feature(40, add_comparisons);

} // namespace
} // namespace restock::bench
