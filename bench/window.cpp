// roll_window, adding one daily partition and dropping one, beside pg_partman and bare DDL.
#include "comparison.h"
#include "support/cluster.h"

#include <iostream>

namespace restock::bench {
namespace {

using std::to_string;

// In one session, so that the first roll's cold caches count for little on either side.
constexpr int rolls = 10;

// Without fsync, so that the commit does not hide the work.
const test::Cluster &server()
{
    static const test::Cluster cluster(test::Cluster::Settings{
        "fsync=off", "autovacuum=off", "timezone=UTC", "max_locks_per_transaction=1024"});
    return cluster;
}

bool has_partman()
{
    return test::Database().connect().number(
               "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_partman'") > 0;
}

// The partitions end with today's, and each has a row. pg_partman needs them to have its names.
std::string prepare(int partitions, bool with_partman)
{
    server().connect().exec("DROP DATABASE IF EXISTS rolling WITH (FORCE)");
    server().connect().exec("CREATE DATABASE rolling");
    test::Connection db = server().connect("rolling");
    const std::string oldest = "current_date - " + to_string(partitions - 1);
    db.exec(R"(CREATE EXTENSION pg_restock;
        CREATE TABLE events (day date NOT NULL, amount int) PARTITION BY RANGE (day);
        CREATE FUNCTION name_of(date) RETURNS text RETURN to_char($1, '"events_p"YYYY_MM_DD'))");
    db.exec("DO $$ DECLARE d date; BEGIN FOR d IN SELECT generate_series(" + oldest +
            ", current_date, '1 day') LOOP EXECUTE format('CREATE TABLE %I PARTITION OF events FOR "
            "VALUES FROM (%L) TO (%L)', name_of(d), d, d + 1); END LOOP; END $$");
    db.exec("INSERT INTO events SELECT generate_series(" + oldest + ", current_date, '1 day'), 1");
    db.exec("SELECT restock.set_window('events', '1 day', retire => 'drop', keep => " +
            to_string(partitions - rolls) + ", ahead => " + to_string(rolls) + ")");
    if (with_partman)
        db.exec(R"(CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;
            CREATE TABLE partman.template (LIKE events);
            INSERT INTO partman.part_config (parent_table, control, partition_type,
                partition_interval, datetime_string, template_table, retention_keep_table,
                retention_keep_index, jobmon)
            VALUES ('public.events', 'day', 'native', '1 day', 'YYYY_MM_DD', 'partman.template',
                false, false, false))");
    return server().conninfo("rolling");
}

// Each side's last roll leaves `rolls` days ahead of today, and that many fewer behind.
std::string our_roll(int step)
{
    return "SELECT * FROM restock.roll_window('events', now() - interval '" +
           to_string(rolls - step) + " days')";
}

// It has no as_of, so its settings move instead.
std::string partman_roll(int step, int partitions)
{
    return "UPDATE partman.part_config SET premake = " + to_string(step) + ", retention = '" +
           to_string(partitions - step - 1) +
           " days'; SELECT partman.run_maintenance('public.events', false, false)";
}

std::string bare_roll(test::Connection &db, int step, int partitions)
{
    return db
        .exec(R"(SELECT format(
            'CREATE TABLE %I PARTITION OF events FOR VALUES FROM (%L) TO (%L); DROP TABLE %I',
            to_char(d, f), d, d + 1, to_char(d - $2::int, f))
        FROM (SELECT current_date + $1::int AS d, '"events_p"YYYY_MM_DD' AS f) s)",
              {to_string(step), to_string(partitions)})
        .lines()[0];
}

void add_comparison(int partitions, bool with_partman, const std::string &goal)
{
    Comparison comparison{
        .name = "roll_window, " + to_string(rolls) + " rolls of " + short_count(partitions) +
                " partitions, no fsync, beside " + (with_partman ? "pg_partman" : "bare DDL"),
        .goal = goal,
        .prepare = [=] { return prepare(partitions, with_partman); },
        .ours = {},
        .stock = {},
        .outcome = "SELECT count(*), min(b), max(b), (SELECT count(*) FROM events) FROM pg_class, "
                   "pg_get_expr(relpartbound, oid) b WHERE relispartition",
        .brief = partitions < 1000};
    const test::Database scratch;
    test::Connection db = scratch.connect();
    db.exec("SET timezone = UTC");
    for (int step = 1; step <= rolls; step++) {
        comparison.ours.push_back(our_roll(step));
        comparison.stock.push_back(with_partman ? partman_roll(step, partitions)
                                                : bare_roll(db, step, partitions));
    }
    add(std::move(comparison));
}

void add_comparisons()
{
    if (has_partman()) {
        add_comparison(36, true, "3x");
        add_comparison(1000, true, "8x");
    } else {
        std::cout << "skipped: roll_window beside pg_partman, which this server does not have\n";
    }
    add_comparison(36, false, "the floor");
    add_comparison(1000, false, "the floor");
    if (options().scaling)
        add_comparison(10000, false, "the floor");
}

const Feature feature(60, add_comparisons);

} // namespace
} // namespace restock::bench
