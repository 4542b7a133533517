# A report whose snapshot predates the load sees the partition's new rows whole: never an empty
# partition, and never a rejected row.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE fact (k integer, v integer CHECK (v > 0)) PARTITION BY LIST (k);
    CREATE INDEX ON fact (v);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    INSERT INTO fact VALUES (1, 100);
    SELECT restock.create_stage('fact_1', 'stage') IS NOT NULL AS created;
    CREATE INDEX ON stage (v);
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE IF EXISTS fact, stage, rejects;
}

session loader
step load     { INSERT INTO stage VALUES (1, 1), (1, -2), (1, 3); }
step capture  { SELECT rejected FROM restock.capture_rejects('stage', 'fact_1', 'rejects'); }
step exchange { SELECT * FROM restock.exchange_partition('fact_1', 'stage'); }
step publish  { SELECT published FROM restock.publish('fact', 'stage', 'replace', 'rejects', '1'); }

session report
step begin    { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot_taken; }
step scan     { SELECT v FROM fact ORDER BY v + 0; }
step lookup   { SET LOCAL enable_seqscan = off; SELECT v FROM fact WHERE v < 1000 ORDER BY v; }
step commit   { COMMIT; }

permutation begin load capture exchange scan lookup commit
permutation load begin capture exchange scan lookup commit
permutation begin load publish scan lookup commit

# A report that has read the partition keeps its old rows, and the swap waits for it.
permutation load capture begin scan exchange scan commit scan
