# A key that the target gets while a stage is being checked counts for the partitions met after it.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE FUNCTION gate(n integer) RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT n > 0';
    CREATE TABLE fact (k integer, n integer CHECK (gate(n))) PARTITION BY LIST (k);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    CREATE TABLE stage AS SELECT 1 AS k, unnest(ARRAY[1, 2, 2]) AS n;
}

teardown
{
    DROP TABLE fact, stage, rejects;
    DROP FUNCTION gate;
}

session loader
step capture { SELECT accepted, rejected FROM restock.capture_rejects('stage', 'fact', 'rejects'); }

session owner
setup        { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step add_key { CREATE UNIQUE INDEX ON fact (k, n); }
step open    { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }

permutation capture add_key open
