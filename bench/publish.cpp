// publish beside the stock rejects pass, ATTACH PARTITION and ANALYZE; a small append beside
// INSERT.
#include "refresh.h"

namespace restock::bench {
namespace {

const char *const statistics_digest = R"((
    SELECT count(*) FROM pg_partition_tree('sales') JOIN pg_statistic ON starelid = relid
    WHERE isleaf))";

// The partition is loaded once. The batch has a day to itself, which makes it easy to take out.
std::string prepare_append(std::string &conninfo)
{
    if (conninfo.empty())
        conninfo = Star{}.prepare({
            "SELECT restock.publish('sales', 'stage', exceptions_into => 'rejects')",
            "TRUNCATE stage, rejects;"
            "INSERT INTO stage SELECT * FROM sales LIMIT 100;"
            "UPDATE stage SET time_id = '2024-03-31'",
        });
    test::Connection db(conninfo);
    db.exec("DELETE FROM sales WHERE time_id = '2024-03-31'");
    db.exec("VACUUM sales_q1");
    return conninfo;
}

Comparison append_comparison()
{
    return {.name = "publish, appending 100 rows to " + short_count(options().rows),
            .goal = "like INSERT",
            .prepare = [conninfo = std::string()]() mutable { return prepare_append(conninfo); },
            .ours = {"SELECT * FROM restock.publish('sales', 'stage', mode => 'append', "
                     "exceptions_into => 'rejects')"},
            .stock = {"INSERT INTO sales SELECT * FROM stage"},
            .outcome = "SELECT count(*), " +
                       rows_digest("(SELECT * FROM sales WHERE time_id = '2024-03-31')") +
                       " FROM sales",
            .brief = true};
}

void add_comparisons()
{
    add(publish_comparison({}, "5x"));
    for (const Star &star : other_stars())
        add(publish_comparison(star, never_slower));
    add(append_comparison());
}

const Feature feature(30, add_comparisons);

} // namespace

Comparison publish_comparison(const Star &star, const std::string &goal)
{
    return {.name = "publish, " + star.label(),
            .goal = goal,
            .prepare = [star] { return star.prepare(); },
            .ours = {"SELECT * FROM restock.publish('sales', 'stage', "
                     "exceptions_into => 'rejects')"},
            .stock = {stock_capture(star) + add_stage_checks + "; ANALYZE stage;" + stock_swap()},
            .outcome = "SELECT " + rows_digest("sales") + ", " + rejects_digest + ", " +
                       indexes_digest + ", " + statistics_digest,
            .brief = star.is_small()};
}

} // namespace restock::bench
