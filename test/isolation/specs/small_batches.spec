# Few rows are inserted rather than swapped in, but not where an older snapshot could tell.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE fact (k integer, v integer) PARTITION BY RANGE (k);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES FROM (0) TO (10);
    CREATE TABLE fact_rest PARTITION OF fact DEFAULT;
    INSERT INTO fact VALUES (1, 1), (15, 7);
    SELECT restock.create_mview('sums', 'SELECT k, sum(v) FROM fact GROUP BY 1') IS NOT NULL AS created;
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE sums;
    DROP TABLE fact;
}

session writer
setup         { SET restock.min_swap_size = '128kB'; }
step empty    { DELETE FROM fact_1; }
step change   { UPDATE fact SET v = v + 1; }
step grow     { INSERT INTO fact SELECT 1, 1 FROM generate_series(1, 5000); }
step move     { DELETE FROM fact_rest; CREATE TABLE fact_2 PARTITION OF fact FOR VALUES FROM (10) TO (20);
                INSERT INTO fact VALUES (15, 8); }
step refresh  { SELECT method FROM restock.refresh_mview('sums'); }
step reload   { BEGIN; TRUNCATE fact_1; SELECT published FROM restock.publish('fact', 'SELECT 2 AS k, 2 AS v'); COMMIT; }
step exchange { BEGIN; CREATE TABLE old (LIKE fact); DO $$ BEGIN PERFORM restock.exchange_partition('fact_1', 'old'); END $$;
                SELECT published FROM restock.publish('fact', 'SELECT 2 AS k, 2 AS v'); DROP TABLE old; COMMIT; }
step twice    { BEGIN; INSERT INTO fact SELECT 1, 1 FROM generate_series(1, 5000); SELECT method FROM restock.refresh_mview('sums');
                TRUNCATE fact_1; INSERT INTO fact VALUES (1, 9); SELECT method FROM restock.refresh_mview('sums'); COMMIT; }

session report
setup         { SET restock.min_swap_size = '128kB'; BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN PERFORM 1; END'; }
step publish  { SELECT published FROM restock.publish('fact', 'SELECT 1 AS k, 5 AS v'); }
step fact     { SELECT * FROM fact ORDER BY k; }
step view     { SELECT * FROM sums ORDER BY k; }
step key_15   { SELECT * FROM sums WHERE k = 15; }
teardown      { COMMIT; }

# All of a refresh or none of it.
permutation change refresh view
permutation change grow refresh view

# A key that moves out of the view's default partition is there once.
permutation move refresh view key_15

# A publisher does not see deleted rows beside its own, nor a report an empty partition.
permutation empty publish fact
permutation reload fact

# Nor what an earlier swap of the same transaction left.
permutation exchange fact
permutation twice view
