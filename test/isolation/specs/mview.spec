# Writers, refreshes and readers of one view. gate() holds a refresh in the middle of its query.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE products (id int PRIMARY KEY, name text);
    CREATE TABLE sales (day int, product int, amount int) PARTITION BY RANGE (day);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (10) TO (20);
    CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM (20) TO (30);
    INSERT INTO products VALUES (1, 'a'), (2, 'b');
    INSERT INTO sales VALUES (10, 1, 1), (20, 2, 2);
    CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
        'BEGIN IF n = 100 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN n; END';
    DO $$ BEGIN PERFORM restock.create_mview('v',
        'SELECT day, name, sum(gate(amount)) FROM sales JOIN products ON id = product GROUP BY 1, 2'); END $$;
}

teardown
{
    DROP TABLE v;
    DROP TABLE sales, products;
    DROP FUNCTION gate;
}

session writer
setup           { SET restock.min_swap_size = 0; }
step w_begin    { BEGIN; }
step w_insert   { INSERT INTO sales VALUES (10, 1, 10); }
step w_rename   { UPDATE products SET name = 'z' WHERE id = 2; }
step w_attach   { CREATE TABLE sales_3 (LIKE sales); INSERT INTO sales_3 VALUES (30, 1, 3);
                  ALTER TABLE sales ATTACH PARTITION sales_3 FOR VALUES FROM (30) TO (40); }
step w_refresh  { SELECT method FROM restock.refresh_mview('v'); }
step w_commit   { COMMIT; }
step w_rollback { ROLLBACK; }

session refresher
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM products; }
step r_insert   { INSERT INTO sales VALUES (10, 2, 100), (20, 2, 100); }
step r_refresh  { SELECT method, partitions_refreshed FROM restock.refresh_mview('v'); }
step r_create   { SELECT restock.create_mview('w', 'SELECT sum(amount) FROM sales'); }
step r_drop     { SELECT staleness, sum FROM restock.mviews, w WHERE mview = 'w'::regclass; DROP TABLE w; }
step r_commit   { COMMIT; }

session observer
step o_close    { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step o_open     { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step o_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step o_state    { SELECT partition, staleness FROM restock.mview_partitions; }
step o_read     { SELECT * FROM v ORDER BY 1, 2; }
step o_commit   { COMMIT; }

# Writers do not wait for each other or for a refresh; a write counts once it commits.
permutation w_begin w_insert r_insert r_refresh o_state w_commit o_state r_refresh o_read
permutation w_begin w_insert w_rename w_rollback o_state

# Writes that commit during a refresh leave it stale. Readers see the old rows meanwhile.
permutation r_insert o_close r_refresh w_insert o_read o_open o_state o_read
permutation r_insert o_close r_refresh w_attach o_open o_state

# Only the new rows of v_1 use product 2, whose change was under way before the refresh.
permutation w_begin w_rename r_insert r_refresh w_commit o_state r_refresh o_read

# Two refreshes take turns, and the second finds nothing to do.
permutation r_insert o_close r_refresh w_refresh o_open o_state

# A refresh works on the latest rows at any isolation level.
permutation r_snapshot w_insert w_refresh w_rename r_refresh r_commit o_state o_read

# An old snapshot is not told that rows swapped in since match its own view of the fact.
permutation o_snapshot w_insert w_refresh o_state o_commit

# A new view waits for a writer that knows nothing of it.
permutation w_begin w_insert r_create w_commit r_drop
