// exchange_partition, validating and building five indexes, beside ATTACH PARTITION.
#include "refresh.h"

namespace restock::bench {
namespace {

void add_comparisons()
{
    add(exchange_comparison({}), "6x");
}

const Feature feature(20, add_comparisons);

} // namespace

// ATTACH builds the indexes and validates the foreign keys that the stage lacks.
std::string stock_swap(const Star &star)
{
    return "ALTER TABLE fact DETACH PARTITION fact_0;"
           "ALTER TABLE fact ATTACH PARTITION stage " +
           star.schema().period.bound() + ";";
}

Comparison exchange_comparison(const Star &star)
{
    return {.name = "exchange_partition, " + star.label(),
            .prepare = [star] { return star.prepare({call_capture_rejects(star)}); },
            .ours = {"SELECT * FROM restock.exchange_partition('fact_0', 'stage')"},
            .stock = {star.add_stage_checks() + ";" + stock_swap(star)},
            .outcome = "SELECT " + rows_digest("fact") + ", " + indexes_digest,
            .brief = star.is_small()};
}

} // namespace restock::bench
