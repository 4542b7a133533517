// publish beside the stock rejects pass, ATTACH PARTITION and ANALYZE; a small append beside
// INSERT.
#include "refresh.h"
#include "support/text.h"

namespace restock::bench {
namespace {

const char *const statistics_digest = R"((
    SELECT count(*) FROM pg_partition_tree('fact') JOIN pg_statistic ON starelid = relid
    WHERE isleaf))";

// Where a partition gets few rows, inserting them beats attaching. The pass for rejects has checked
// the foreign keys, so their triggers are left out, and the dimensions locked instead.
std::string stock_insert(const Star &star)
{
    Names dimensions;
    for (const Reference &reference : star.schema().references)
        dimensions.push_back(reference.table);
    return "LOCK " + test::join(dimensions) + " IN SHARE MODE;" + stock_capture(star) +
           "SET LOCAL session_replication_role = replica; INSERT INTO fact TABLE stage; ANALYZE " +
           test::join(star.partitions());
}

std::string stock_publish(const Star &star)
{
    if (star.layout == Layout::spread || star.is_tiny())
        return stock_insert(star);
    return stock_capture(star) + star.add_stage_checks() + "; ANALYZE stage;" + stock_swap(star);
}

// The partition is loaded once. The batch has a day to itself, which makes it easy to take out.
Preparation prepare_append()
{
    const Script set_up = {call_publish, "TRUNCATE stage, rejects;"
                                         "INSERT INTO stage SELECT * FROM fact LIMIT 100;"
                                         "UPDATE stage SET time_id = '2024-03-31'"};
    return once([=] { return Star{}.prepare(set_up); },
                {"DELETE FROM fact WHERE time_id = '2024-03-31'", "VACUUM fact_0"});
}

Comparison append_comparison()
{
    return {.name = "publish, appending 100 rows to " + short_count(options().rows),
            .goal = "like INSERT",
            .prepare = prepare_append(),
            .ours = {"SELECT * FROM restock.publish('fact', 'stage', mode => 'append', "
                     "exceptions_into => 'rejects')"},
            .stock = {"INSERT INTO fact SELECT * FROM stage"},
            .outcome = "SELECT count(*), " +
                       rows_digest("(SELECT * FROM fact WHERE time_id = '2024-03-31')") +
                       " FROM fact",
            .brief = true};
}

void add_comparisons()
{
    add(publish_comparison({}), "5x");
    add(append_comparison());
}

const Feature feature(30, add_comparisons);

} // namespace

// One flight in six is bad.
const char *const call_publish = "SELECT * FROM restock.publish('fact', 'stage', "
                                 "exceptions_into => 'rejects', reject_limit => '25%')";

Comparison publish_comparison(const Star &star)
{
    return {.name = "publish, " + star.label(),
            .prepare = [star] { return star.prepare(); },
            .ours = {call_publish},
            .stock = {stock_publish(star)},
            .outcome = "SELECT " + rows_digest("fact") + ", " + rejects_digest(star) + ", " +
                       indexes_digest + ", " + statistics_digest,
            .brief = star.is_small()};
}

} // namespace restock::bench
