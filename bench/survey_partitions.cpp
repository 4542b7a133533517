// The calls that find, add and drop partitions of any star's fact, beside bare DDL.
#include "support/text.h"
#include "survey.h"

namespace restock::bench {
namespace {

using test::fill;

// One call is too short to time, and a session's first also fills its caches. {day} counts from
// the end of the newest partition.
Script ten_times(const Star &star, const std::string &pattern)
{
    Script script;
    for (int n = 1; n <= 10; n++)
        script.push_back(fill(pattern, {{"day", "date '" + star.schema().period.to + "' + {n}"},
                                        {"n", std::to_string(n)}}));
    return script;
}

const char *const create_partition =
    "CREATE TABLE fact_{n} PARTITION OF fact FOR VALUES FROM ({day} - 1) TO ({day})";

std::string partitions_digest()
{
    return "SELECT " + indexes_digest + ", " + rows_digest(R"((
        SELECT relname, pg_get_expr(relpartbound, oid),
               (SELECT count(*) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')
        FROM pg_partition_tree('fact') JOIN pg_class c ON oid = relid))");
}

} // namespace

Comparison create_stage_comparison(const Star &star)
{
    return {.name = "create_stage, " + star.label() + ", 10 calls, beside CREATE TABLE AS",
            .prepare = [star] { return star.prepare(); },
            .ours = ten_times(star, "SELECT restock.create_stage('fact', 'stage_{n}')"),
            .stock = ten_times(star, "CREATE TABLE stage_{n} AS TABLE fact_0 WITH NO DATA"),
            .outcome = "SELECT " + rows_digest(R"((
                SELECT relname, attname, atttypid, atttypmod, attnotnull
                FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relname ~ '^stage_\d+$'))")};
}

// Stock SQL can only read the bounds back from their text.
Comparison partition_for_comparison(const Star &star)
{
    return {.name = "partition_for, " + star.label() + ", 10 calls, beside a catalog query",
            .prepare = [star] { return star.prepare({"CREATE TABLE stage_leaves (leaf text)"}); },
            .ours = ten_times(star, "INSERT INTO stage_leaves "
                                    "SELECT restock.partition_for('fact', {day} - 20)"),
            .stock = ten_times(star, R"(
                INSERT INTO stage_leaves
                SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid,
                                    string_to_array(pg_get_expr(relpartbound, 0), '''') part
                WHERE inhparent = 'fact'::regclass
                  AND {day} - 20 <@ daterange(part[2]::date, part[4]::date))"),
            .outcome = "TABLE stage_leaves"};
}

// CREATE TABLE PARTITION OF would lock out the parent's readers.
Comparison add_partition_comparison(const Star &star)
{
    return {.name = "add_partition, " + star.label() + ", 10 calls, beside CREATE TABLE and ATTACH",
            .prepare = [star] { return star.prepare(); },
            .ours = ten_times(star, "SELECT restock.add_partition('fact', 'fact_{n}', {day})"),
            .stock = ten_times(star, R"(
                CREATE TABLE fact_{n} (LIKE fact INCLUDING DEFAULTS INCLUDING CONSTRAINTS);
                ALTER TABLE fact ATTACH PARTITION fact_{n} FOR VALUES FROM ({day} - 1) TO ({day}))"),
            .outcome = partitions_digest()};
}

Comparison drop_partition_comparison(const Star &star)
{
    return {.name = "drop_partition, " + star.label() + ", 10 calls, beside DROP TABLE",
            .prepare = [star] { return star.prepare(ten_times(star, create_partition)); },
            .ours = ten_times(star, "SELECT restock.drop_partition('fact_{n}')"),
            .stock = ten_times(star, "DROP TABLE fact_{n}"),
            .outcome = partitions_digest()};
}

// The quarter's rows wait in a default partition, and move to the partition that the roll adds.
Comparison roll_window_comparison(const Star &star)
{
    const Range quarter = star.schema().period;
    const Script set_up = {"DROP TABLE fact_0; CREATE TABLE fact_0 PARTITION OF fact DEFAULT",
                           call_publish,
                           "SELECT restock.set_window('fact', '3 months', ahead => 0)"};
    return {.name = "roll_window, " + star.label() + ", out of the default, beside ATTACH",
            .prepare = [=] { return star.prepare(set_up); },
            .ours = {"SELECT * FROM restock.roll_window('fact', '" + quarter.from + "')"},
            .stock = {fill(R"(
                CREATE TABLE fact_2024_q1 AS SELECT * FROM fact_0 WHERE {condition};
                DELETE FROM fact_0 WHERE {condition};
                {checks};
                ANALYZE fact_2024_q1;
                ALTER TABLE fact ATTACH PARTITION fact_2024_q1 {bound})",
                           {{"condition", quarter.condition()},
                            {"checks", star.add_stage_checks("fact_2024_q1")},
                            {"bound", quarter.bound()}})},
            .outcome = partitions_digest() + ", " + rows_digest("fact_0") + ", " +
                       rows_digest("fact_2024_q1")};
}

} // namespace restock::bench
