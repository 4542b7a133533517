-- Rows below restock.min_swap_size are inserted; more are swapped in.
CREATE EXTENSION pg_restock;
SET restock.min_swap_size = '64kB';
CREATE TABLE fact (day integer, n integer) PARTITION BY LIST (day);
CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
CREATE TABLE fact_2 PARTITION OF fact FOR VALUES IN (2);
CREATE UNIQUE INDEX ON fact (day, n);
SELECT restock.create_mview('daily', 'SELECT day, sum(n) FROM fact GROUP BY 1');
CREATE TABLE files (relid regclass, file oid);
CREATE FUNCTION publish(rows_1 integer, rows_2 integer, mode text, OUT swapped text, OUT right_and_fresh boolean)
LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE files;
    INSERT INTO files SELECT oid, relfilenode FROM pg_class WHERE relname ~ '^(fact|daily)_\d$';
    PERFORM restock.publish('fact', format('SELECT 1 AS day, generate_series(1, %s) AS n UNION ALL
                                            SELECT 2, generate_series(1, %s)', rows_1, rows_2), mode);
    swapped := string_agg(relid::text, ' ' ORDER BY relid::text) FROM files WHERE file <> pg_relation_filenode(relid);
    right_and_fresh := (SELECT staleness = 'fresh' FROM restock.mviews) AND
        ARRAY(SELECT sum FROM daily ORDER BY day) = ARRAY(SELECT sum(n) FROM fact GROUP BY day ORDER BY day);
END $$;

SELECT * FROM publish(10, 10, 'new');
SELECT count(*) AS analyzed FROM pg_stats WHERE tablename ~ '^fact_';
\set SHOW_CONTEXT never
SELECT * FROM publish(10, 0, 'new');
-- A replacement is always a swap.
SELECT * FROM publish(20, 0, 'replace');
-- All or none, for the sake of older snapshots: beside more rows, or the pages of many deleted ones.
TRUNCATE fact;
SELECT * FROM publish(10, 5000, 'new');
DELETE FROM fact;
SELECT * FROM publish(10, 10, 'new');
BEGIN;
TRUNCATE fact_1;
SELECT * FROM publish(10, 0, 'new');
COMMIT;
TRUNCATE fact;
SET restock.min_swap_size = 0;
SELECT * FROM publish(1, 1, 'new');

-- No reader has to wait for rows that are inserted, and a rollback takes them back.
TRUNCATE fact;
SET restock.min_swap_size = '64kB';
BEGIN;
SELECT published FROM restock.publish('fact', 'SELECT 1 AS day, 1 AS n');
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND locktype = 'relation';
ROLLBACK;
SELECT count(*) FROM fact;

-- Values count with what they have in TOAST.
CREATE TABLE documents (body text);
CREATE TABLE arrived AS SELECT string_agg(md5(g::text), '') AS body FROM generate_series(1, 3000) g;
SELECT pg_relation_filenode('documents') AS file \gset
SELECT published FROM restock.publish('documents', 'arrived');
SELECT pg_relation_filenode('documents') <> :file AS swapped;

-- So do a view's, and a table whose join can multiply the rows.
CREATE TABLE one AS SELECT 1 AS k;
CREATE TABLE many AS SELECT 1 AS k, g FROM generate_series(1, 5000) g;
CREATE TABLE keyed AS SELECT generate_series(1, 5000) AS k;
CREATE UNIQUE INDEX ON keyed (k);
CREATE FUNCTION refresh_swaps(mview regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    file oid := pg_relation_filenode(mview);
BEGIN
    PERFORM restock.refresh_mview(mview, 'complete');
    RETURN file <> pg_relation_filenode(mview);
END $$;
SELECT restock.create_mview('long', $$SELECT (SELECT string_agg(md5(g::text), '') FROM generate_series(k, 3000) g) FROM one$$),
       restock.create_mview('multiplied', 'SELECT max(g) FROM one LEFT JOIN many USING (k)'),
       restock.create_mview('looked_up', 'SELECT max(keyed.k) FROM one LEFT JOIN keyed USING (k)');
SELECT v, refresh_swaps(v) FROM unnest('{long,multiplied,looked_up}'::regclass[]) v;

-- A new view gets its frozen rows with no swap. A later refresh needs one, for the views that read it.
BEGIN;
CREATE TABLE numbers (n integer);
SELECT restock.create_mview('filled', 'SELECT g FROM many'), restock.create_mview('blank', 'TABLE numbers'),
       restock.create_mview('of_blank', 'SELECT count(*) FROM blank');
SELECT relfilenode = oid AS first_file, relallvisible = relpages AS frozen, reltuples FROM pg_class WHERE relname = 'filled';
INSERT INTO numbers VALUES (1);
SELECT refresh_swaps('blank');
SELECT staleness FROM restock.mviews WHERE mview = 'of_blank'::regclass;
COMMIT;

-- A refresh checks the view's deferred constraints at once.
SELECT restock.create_mview('keys', 'SELECT k FROM one');
ALTER TABLE keys ADD UNIQUE (k) INITIALLY DEFERRED;
INSERT INTO one VALUES (1);
\set VERBOSITY sqlstate
SELECT rows_written FROM restock.refresh_mview('keys');
ALTER TABLE keys DROP CONSTRAINT keys_k_key, ADD FOREIGN KEY (k) REFERENCES keyed (k) INITIALLY DEFERRED;
SELECT rows_written FROM restock.refresh_mview('keys');
INSERT INTO one VALUES (0);
SELECT rows_written FROM restock.refresh_mview('keys');
\set VERBOSITY default

-- A view is swapped where DELETE would be refused: with no replica identity, or no right on the schema.
CREATE ROLE regress_small;
CREATE SCHEMA open AUTHORIZATION regress_small;
CREATE SCHEMA closed;
SET ROLE regress_small;
CREATE TABLE open.fact (day integer) PARTITION BY LIST (day);
CREATE TABLE open.fact_1 PARTITION OF open.fact FOR VALUES IN (1);
CREATE TABLE open.total (count bigint);
SELECT restock.create_mview('open.total', 'SELECT count(*) FROM open.fact', prebuilt => true),
       restock.create_mview('open.days', 'SELECT day, count(*) FROM open.fact GROUP BY 1');
INSERT INTO open.fact VALUES (1);
RESET ROLE;
SET client_min_messages = error;
CREATE PUBLICATION totals FOR TABLE open.total;
ALTER TABLE open.days_1 SET SCHEMA closed;
SELECT mview, rows_written FROM unnest('{open.total,open.days}'::regclass[]) v, restock.refresh_mview(v);
DROP OWNED BY regress_small CASCADE;
DROP ROLE regress_small;
