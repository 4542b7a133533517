// exchange_partition, validating and building five indexes, beside ATTACH PARTITION.
#include "refresh.h"

namespace restock::bench {
namespace {

void add_comparisons()
{
    add(exchange_comparison({}, "6x"));
    for (const Star &star : other_stars())
        add(exchange_comparison(star, never_slower));
}

const Feature feature(20, add_comparisons);

} // namespace

// ATTACH builds the indexes and validates the foreign keys that the stage lacks.
std::string stock_swap()
{
    return "ALTER TABLE sales DETACH PARTITION sales_q1;"
           "ALTER TABLE sales ATTACH PARTITION stage " +
           quarter_bound + ";";
}

Comparison exchange_comparison(const Star &star, const std::string &goal)
{
    return {.name = "exchange_partition, " + star.label(),
            .goal = goal,
            .prepare = [star] { return star.prepare({call_capture_rejects}); },
            .ours = {"SELECT * FROM restock.exchange_partition('sales_q1', 'stage')"},
            .stock = {add_stage_checks + ";" + stock_swap()},
            .outcome = "SELECT " + rows_digest("sales") + ", " + indexes_digest,
            .brief = star.is_small()};
}

} // namespace restock::bench
