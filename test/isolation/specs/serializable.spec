# A swap is a write to every row: write skew through it is caught.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE fact (k integer) PARTITION BY LIST (k);
    CREATE TABLE fact_1 PARTITION OF fact DEFAULT;
    CREATE TABLE stage AS SELECT 1 AS k;
    CREATE TABLE totals (n bigint);
}

teardown { DROP TABLE fact, stage, totals; }

session loader
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read     { SELECT count(*) FROM totals; }
step exchange { SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage'); }
step publish  { SELECT published FROM restock.publish('fact', 'stage'); }
step commit   { COMMIT; }

session summer
step total    { BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO totals SELECT count(*) FROM fact; COMMIT; }

permutation read total exchange commit
permutation read total publish commit
