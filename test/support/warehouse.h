// A small warehouse, and one call of each kind that swaps storage in it.
#pragma once

#include "support/amcheck.h"

namespace restock::test {

inline const char *const warehouse = R"(
    DROP SCHEMA IF EXISTS public CASCADE;
    CREATE SCHEMA public;
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE EXTENSION amcheck;
    CREATE TABLE first_table ();
    CREATE TABLE dim AS SELECT generate_series(0, 9) AS id;
    ALTER TABLE dim ADD PRIMARY KEY (id);
    CREATE TABLE fact (k integer, n integer, d integer REFERENCES dim, note text, PRIMARY KEY (k, n))
        PARTITION BY LIST (k);
    CREATE INDEX ON fact (d);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    CREATE TABLE fact_2 PARTITION OF fact FOR VALUES IN (2);
    INSERT INTO fact SELECT 1 + g % 2, -g, g % 10, 'old' FROM generate_series(1, 200) g;
    SELECT restock.create_mview('summary', 'SELECT k, d, count(*) FROM fact GROUP BY 1, 2');
    CREATE INDEX ON summary (d);
    UPDATE fact SET d = 0 WHERE n = -2;

    CREATE TABLE stage (LIKE fact);
    CREATE VIEW dirty AS SELECT 1 AS k, g AS n, g % 11 AS d, md5(g::text) AS note FROM generate_series(1, 5500) g;

    CREATE TABLE events (day date, n integer) PARTITION BY RANGE (day);
    CREATE INDEX ON events (n);
    CREATE TABLE events_jan PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE events_rest PARTITION OF events DEFAULT;
    INSERT INTO events SELECT date '2024-01-01' + g % 100, g FROM generate_series(1, 3000) g;
    SELECT restock.set_window('events', '1 month', ahead => 1))";

struct Call {
    const char *name;
    const char *sql;
    // What a report reads, and what it finds in the state before and after.
    const char *report;
    const char *before;
    const char *after;
    std::vector<const char *> injection_points;
};

inline std::vector<Call> swapping_calls()
{
    const char *const fact = "SELECT count(*), max(d) FROM fact WHERE k = 1";
    const std::vector<const char *> all = {
        "checked", "writing_pages", "indexing", "before_exclusive_lock", "swapping", "swapped"};
    return {
        {"exchange",
         "INSERT INTO stage TABLE dirty; SELECT restock.capture_rejects('stage', 'fact_1', "
         "'rejects');"
         "SELECT restock.exchange_partition('fact_1', 'stage');",
         fact, "100|8", "5000|9", all},
        {"publish", "SELECT restock.publish('fact', 'dirty', 'replace', 'rejects');", fact, "100|8",
         "5000|9", all},
        {"refresh",
         "SELECT restock.refresh_mview('summary');",
         "SELECT sum(count), max(count) FROM summary WHERE k = 1",
         "100|20",
         "100|21",
         {all.begin() + 1, all.end()}},
        {"roll",
         "SELECT restock.roll_window('events', '2024-02-15');",
         "SELECT count(*), count(DISTINCT n) FROM events",
         "3000|3000",
         "3000|3000",
         {all.begin() + 1, all.end()}},
    };
}

// Every row of every table, and where it is.
inline std::string warehouse_state(Connection &db)
{
    std::string state;
    for (const char *table : {"fact", "stage", "summary", "events"})
        state +=
            db.value(
                std::string("SELECT count(*), sum(hashtext(tableoid::regclass || t::text)) FROM ") +
                table + " t") +
            " ";
    const bool has_rejects = db.value("SELECT to_regclass('rejects') IS NOT NULL") == "t";
    return state + (has_rejects ? db.value("SELECT count(*) FROM rejects") : "none");
}

inline void amcheck_warehouse(Connection &db)
{
    for (const char *table : {"fact", "stage", "summary", "events"})
        amcheck(db, table);
}

} // namespace restock::test
