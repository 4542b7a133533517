CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
SET datestyle = ISO;

CREATE FUNCTION sound(t regclass) RETURNS boolean LANGUAGE sql AS $$
    SELECT bt_index_parent_check(indexrelid, true, true)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
    WHERE indrelid = t AND amname = 'btree';
    SELECT NOT EXISTS (SELECT FROM verify_heapam(t, check_toast => true));
$$;
CREATE FUNCTION index_files(t regclass) RETURNS oid[] LANGUAGE sql AS $$
    SELECT array_agg(pg_relation_filenode(indexrelid) ORDER BY pg_relation_filenode(indexrelid))
    FROM pg_index WHERE indrelid = t
$$;
-- Counts through each kind of index.
CREATE FUNCTION by_index(t regclass) RETURNS bigint[] LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    test text;
    n bigint;
    counts bigint[];
BEGIN
    FOREACH test IN ARRAY ARRAY['id < 100', $t$day = '2024-01-02'$t$, 'tags @> ARRAY[3]', 'span && int4range(5, 7)', 'product = 2'] LOOP
        EXECUTE format('SELECT count(*) FROM %s WHERE %s', t, test) INTO n;
        counts := counts || n;
    END LOOP;
    RETURN counts;
END $$;

CREATE TABLE products (id integer PRIMARY KEY);
INSERT INTO products SELECT generate_series(0, 9);
CREATE TABLE sales (
    id integer GENERATED ALWAYS AS IDENTITY,
    day date NOT NULL,
    product integer REFERENCES products,
    tags integer[],
    span int4range,
    note text,
    doubled integer GENERATED ALWAYS AS (product * 2) STORED,
    PRIMARY KEY (id, day)
) PARTITION BY RANGE (day);
CREATE INDEX ON sales USING brin (day);
CREATE INDEX ON sales USING gin (tags);
CREATE INDEX ON sales USING gist (span);
CREATE INDEX ON sales USING hash (product);
CREATE TABLE sales_q1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-04-01')
    WITH (fillfactor = 80, toast.autovacuum_enabled = false);
CREATE VIEW q1_count AS SELECT count(*) FROM sales_q1;
GRANT SELECT ON sales_q1 TO PUBLIC;
INSERT INTO sales (day, product, note) VALUES ('2024-01-02', 2, 'old');

CREATE PROCEDURE fill(t regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        INSERT INTO %s (id, day, product, tags, span, note)
        SELECT g, date '2024-01-01' + g %% 90, g %% 10, ARRAY[g %% 7], int4range(g %% 50, g %% 50 + 1),
               CASE WHEN g %% 500 = 0 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 300) i) END
        FROM generate_series(1, 2000) g$q$, t);
END $$;
CREATE PROCEDURE add_indexes(t regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE UNIQUE INDEX ON %1$s (id, day); CREATE INDEX ON %1$s USING brin (day);
                    CREATE INDEX ON %1$s USING gin (tags); CREATE INDEX ON %1$s USING gist (span);
                    CREATE INDEX ON %1$s USING hash (product)', t);
END $$;

-- Every kind of index is carried over, and the partition stays what it was.
SELECT restock.create_stage('sales_q1', 'stage');
\d stage
CALL fill('stage');
CALL add_indexes('stage');
ANALYZE stage;
SELECT index_files('stage') AS files, 'sales_q1'::regclass::oid AS partition_oid, by_index('stage') AS counts \gset
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', dry_run => true);
TABLE q1_count;
BEGIN;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT relation::regclass, mode FROM pg_locks
WHERE pid = pg_backend_pid() AND relation IN ('sales'::regclass, 'products'::regclass) AND mode <> 'AccessShareLock';
COMMIT;
SELECT index_files('sales_q1') = :'files' AS same_files, 'sales_q1'::regclass::oid = :partition_oid AS same_oid,
       by_index('sales') = :'counts' AS same_counts, sound('sales_q1'), sound('stage');
SELECT (TABLE q1_count), (SELECT note FROM stage), (SELECT sum(length(note)) FROM sales) AS toasted;
SELECT c.reloptions, t.reloptions, t.relname = 'pg_toast_' || c.oid AS toast_named, c.reltuples,
       has_table_privilege('public', c.oid, 'SELECT') AS granted
FROM pg_class c JOIN pg_class t ON t.oid = c.reltoastrelid WHERE c.relname IN ('sales_q1', 'stage') ORDER BY c.relname;
SELECT tablename, n_distinct FROM pg_stats WHERE tablename IN ('sales_q1', 'stage') AND attname = 'product';

-- Again, and it is undone.
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT (TABLE q1_count), index_files('stage') = :'files' AS same_files, sound('sales_q1'), sound('stage');
DROP TABLE stage;

-- Loaded, changed and cleaned in the same transaction: the rows are frozen, the indexes still carried.
BEGIN;
SELECT restock.create_stage('sales_q1', 'stage');
CALL fill('stage');
CALL add_indexes('stage');
UPDATE stage SET note = 'hot' WHERE id % 3 = 1;
UPDATE stage SET product = 99 WHERE id % 11 = 0;
SELECT rejected FROM restock.capture_rejects('stage', 'sales_q1', 'rejects');
SELECT index_files('stage') AS files, by_index('stage') AS counts \gset
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
COMMIT;
SELECT index_files('sales_q1') = :'files' AS same_files, by_index('sales') = :'counts' AS same_counts, sound('sales_q1');
VACUUM sales_q1;
SELECT by_index('sales') = :'counts' AS same_counts, sound('sales_q1'), (SELECT sum(length(note)) FROM sales) AS toasted;
DROP TABLE stage;

-- An index on one side only is built, for either side, and neither table gains one.
SELECT restock.create_stage('sales_q1', 'stage');
CALL fill('stage');
CREATE UNIQUE INDEX ON stage (id DESC, day);
UPDATE stage SET note = 'hot' WHERE id % 3 = 1;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT by_index('sales'), sound('sales_q1'), sound('stage'), cardinality(index_files('stage')) AS stage_indexes;
DROP TABLE stage;

-- With no WAL, each table keeps its persistence, and the indexes are copied.
SELECT restock.create_stage('sales_q1', 'stage');
ALTER TABLE stage SET UNLOGGED;
CALL fill('stage');
CALL add_indexes('stage');
DELETE FROM stage WHERE id > 1500;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT by_index('sales'), by_index('stage'), sound('sales_q1'), sound('stage');
SELECT relname, relpersistence FROM pg_class WHERE relname IN ('sales_q1', 'stage') ORDER BY 1;
DROP TABLE stage;
SELECT restock.create_stage('sales_q1', 'pg_temp.stage');
CALL fill('stage');
CALL add_indexes('stage');
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT by_index('sales'), by_index('stage'), sound('sales_q1'), sound('stage');
DROP TABLE stage;
SELECT sum(length(note)) AS toasted FROM sales;

-- Another column order, and a dropped column.
CREATE TABLE stage (note text, junk bigint, product integer, day date, id integer, span int4range, tags integer[],
                    doubled integer GENERATED ALWAYS AS (product * 2) STORED);
ALTER TABLE stage DROP junk;
CALL fill('stage');
CREATE INDEX ON stage (product);
DELETE FROM stage WHERE id > 1000;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT by_index('sales'), by_index('stage'), sound('sales_q1'), sound('stage');
SELECT id, day, product, doubled, length(note) FROM sales WHERE id = 500;
DROP TABLE stage;

-- Bad rows stop it, with the server's SQLSTATE, unless they are trusted.
SELECT restock.create_stage('sales_q1', 'stage');
INSERT INTO stage (id, day, product) VALUES (1, '2024-04-01', 1);
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
\echo :LAST_ERROR_SQLSTATE
UPDATE stage SET day = '2024-01-01', product = 10;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
\echo :LAST_ERROR_SQLSTATE
BEGIN;
SELECT rows_in FROM restock.exchange_partition('sales_q1', 'stage', validate => false);
SELECT product FROM sales;
ROLLBACK;
UPDATE stage SET product = 1;
INSERT INTO stage (id, day) VALUES (1, '2024-01-01');
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', validate => false);
\echo :LAST_ERROR_SQLSTATE
DELETE FROM stage WHERE product IS NULL;

-- The old rows must suit the stage's own constraints.
ALTER TABLE stage ADD CONSTRAINT in_2024 CHECK (day < '2025-01-01'), ADD CONSTRAINT only_1 CHECK (product = 1);
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', validate => false);
ALTER TABLE stage DROP CONSTRAINT only_1;

-- Keys that point at the fact hold.
CREATE TABLE returns (id integer, day date, FOREIGN KEY (id, day) REFERENCES sales ON DELETE CASCADE);
INSERT INTO returns VALUES (2, '2024-01-03');
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', validate => false);
\echo :LAST_ERROR_SQLSTATE
INSERT INTO stage (id, day) VALUES (2, '2024-01-03');
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
SELECT count(*) FROM returns JOIN sales USING (id, day);
DROP TABLE returns;

-- Trusted, indexed and all-visible: no row is read.
CALL add_indexes('stage');
VACUUM (FREEZE) stage;
BEGIN;
SELECT pg_stat_get_xact_tuples_returned('stage'::regclass) AS before \gset
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', validate => false);
SELECT pg_stat_get_xact_tuples_returned('stage'::regclass) - :before AS rows_read;
COMMIT;

-- A real mismatch names its column.
\set VERBOSITY terse
CREATE PROCEDURE try_with(change text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'ALTER TABLE stage ' || change;
    PERFORM restock.exchange_partition('sales_q1', 'stage');
END $$;
CALL try_with('ADD extra integer');
CALL try_with('DROP note');
CALL try_with('ALTER note TYPE varchar(10)');
CALL try_with('ALTER note TYPE text COLLATE "POSIX"');
CALL try_with('ALTER doubled DROP EXPRESSION');
SELECT * FROM restock.exchange_partition('sales', 'stage');
SELECT * FROM restock.exchange_partition('sales_q1', 'sales_q1');
SELECT * FROM restock.exchange_partition('sales_q1', 'q1_count');
SELECT * FROM restock.exchange_partition('sales_q1', 'stage', lock_wait => '-1s');
BEGIN;
DECLARE open_cursor CURSOR FOR TABLE stage;
SELECT * FROM restock.exchange_partition('sales_q1', 'stage');
ROLLBACK;

SELECT relname FROM pg_class WHERE relname LIKE 'pg\_restock%';
