CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
CREATE EXTENSION pg_visibility;
CREATE EXTENSION file_fdw;
SET datestyle = ISO;

CREATE TABLE products (id integer PRIMARY KEY);
INSERT INTO products SELECT generate_series(0, 9);
CREATE TABLE sales (
    id bigint GENERATED ALWAYS AS IDENTITY,
    day date NOT NULL,
    product integer REFERENCES products,
    amount numeric(8, 2) DEFAULT 1 CHECK (amount >= 0),
    tax numeric GENERATED ALWAYS AS (amount * 0.2) STORED,
    note text,
    PRIMARY KEY (id, day)
) PARTITION BY RANGE (day);
CREATE INDEX ON sales (product);
CREATE TABLE jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE feb PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE mar PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
ALTER TABLE jan ALTER product SET STATISTICS 0;
CREATE STATISTICS jan_pairs (ndistinct) ON day, amount FROM jan;
CREATE VIEW counts AS SELECT tableoid::regclass AS leaf, count(*), count(DISTINCT id) AS ids FROM sales GROUP BY 1 ORDER BY min(day);
CREATE VIEW files AS SELECT array_agg(pg_relation_filenode(relid) ORDER BY relid) AS files FROM pg_partition_tree('sales');

CREATE TABLE source AS SELECT g % 11 AS product, date '2024-01-01' + g % 60 AS day FROM generate_series(1, 11000) g;

-- A dry run reports, and changes nothing.
SELECT * FROM restock.publish('sales', 'source', exceptions_into => 'rejects', dry_run => true);
SELECT (SELECT count(*) FROM sales), to_regclass('rejects');
SELECT * FROM restock.publish('sales', 'source');
SELECT * FROM restock.publish('sales', 'source', exceptions_into => 'rejects', reject_limit => '9%');

-- Routed, indexed, analyzed and frozen; omitted columns take their defaults.
SELECT (restock.publish('sales', 'source', exceptions_into => 'rejects')).*;
TABLE counts;
SELECT DISTINCT amount, tax, note FROM sales;
SELECT (SELECT count(*) FROM source) AS source, (SELECT count(*) FROM rejects) AS rejects;
SELECT indexrelid::regclass, bt_index_parent_check(indexrelid, true, true) FROM pg_index
WHERE indrelid IN ('jan'::regclass, 'feb'::regclass) ORDER BY indexrelid::regclass::text;
SELECT relname, reltuples, relallvisible = relpages AS all_visible,
       (SELECT all_frozen FROM pg_visibility_map_summary(oid)) = relpages AS all_frozen,
       (SELECT count(*) FROM pg_check_frozen(oid)) + (SELECT count(*) FROM verify_heapam(oid)) AS faults
FROM pg_class WHERE relname IN ('jan', 'feb') ORDER BY 1;
SELECT tablename, n_distinct FROM pg_stats WHERE tablename IN ('jan', 'feb') AND attname = 'product';
SELECT statistics_name, n_distinct FROM pg_stats_ext;

-- The default mode never overwrites or duplicates, and a failure takes nothing along.
SELECT * FROM restock.publish('sales', $$VALUES (date '2024-03-01'), ('2024-01-01')$$);
SELECT * FROM restock.publish('sales', $$SELECT * FROM (VALUES (date '2024-03-01'), ('2024-01-01')) v (day)$$);
\echo :LAST_ERROR_SQLSTATE
TABLE counts;

-- Rows for other partitions can be turned away instead.
SELECT published, rejected, partitions
FROM restock.publish('sales', $$SELECT * FROM (VALUES (date '2024-03-01'), ('2024-01-01')) v (day)$$,
                     exceptions_into => 'strays', reject_limit => '1', only_partitions => '{mar}');
SELECT reject_constraints, reject_reasons, reject_record FROM strays;

-- A small append inserts. It is checked against the rows that stay.
TABLE files \gset
SELECT published, rejected, partitions
FROM restock.publish('sales', $$(SELECT id, day FROM jan ORDER BY id LIMIT 1) UNION ALL SELECT -1, '2024-01-09'$$,
                     'append', 'strays', '1');
SELECT files = :'files' AS same_files FROM files;
SELECT reject_constraints FROM strays ORDER BY reject_batch DESC LIMIT 1;

-- A large one rewrites, and keeps the rows that were there.
CREATE TABLE more AS SELECT day, product, repeat(md5(id::text), (id % 200)::integer) AS note FROM jan;
SELECT published FROM restock.publish('sales', 'more', 'append');
SELECT files = :'files' AS same_files, bt_index_parent_check('jan_pkey', true, true) FROM files;
TABLE counts;

-- Replace touches only the partitions that get rows.
SELECT published, rejected, partitions
FROM restock.publish('sales', $$SELECT * FROM (VALUES (date '2024-01-05', 1), ('2024-02-05', 99)) v (day, product)$$,
                     'replace', 'strays', '50%');
TABLE counts;

-- Keys that point at replaced rows hold.
CREATE TABLE returns (id bigint, day date, FOREIGN KEY (id, day) REFERENCES sales ON DELETE CASCADE);
INSERT INTO returns SELECT id, day FROM jan;
\set VERBOSITY sqlstate
SELECT published FROM restock.publish('sales', $$SELECT date '2024-01-05' AS day$$, 'replace', dry_run => true);
SELECT published FROM restock.publish('sales', $$SELECT date '2024-01-05' AS day$$, 'replace');
\set VERBOSITY default
SELECT published FROM restock.publish('sales', 'SELECT id, day, 5 AS amount FROM jan', 'replace');
SELECT amount, tax FROM returns JOIN sales USING (id, day);
DROP TABLE returns;

-- Replay: a corrected row is published and leaves; one that did not convert needs a value first.
CREATE TABLE texts (day text, product text, amount text);
INSERT INTO texts VALUES ('2024-03-02', '10', '1'), ('2024-03-03', '1', 'n/a'), ('2024-03-04', '1', '1e9');
SELECT published, rejected FROM restock.publish('sales', 'texts', 'append', 'replays', 'unlimited');
INSERT INTO products VALUES (10);
SELECT published, rejected FROM restock.publish('sales', 'replays', 'append', 'replays', 'unlimited');
SELECT day, amount, reject_constraints, reject_reasons, reject_source, reject_record FROM replays ORDER BY day;
UPDATE replays SET amount = 7 WHERE day = '2024-03-03';
SELECT published, rejected FROM restock.publish('sales', 'replays', 'append', 'elsewhere', 'unlimited');
SELECT (SELECT count(*) FROM replays) AS replays, (SELECT count(*) FROM elsewhere) AS elsewhere;
UPDATE replays SET amount = 9;
SELECT published, rejected FROM restock.publish('sales', 'replays', 'append');
SELECT day, product, amount, (SELECT count(*) FROM replays) AS left_over FROM mar ORDER BY day;

-- Views and foreign tables as sources; a plain table and a leaf as targets.
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE remote (id integer) SERVER files OPTIONS (program 'seq 5 12');
CREATE TABLE plain (id integer UNIQUE REFERENCES products, who text DEFAULT current_user);
SELECT published, rejected, partitions FROM restock.publish('plain', 'remote', 'new', 'plain_rejects', '2');
CREATE VIEW "Small ids" AS SELECT id FROM products WHERE id < 6;
SELECT published, rejected FROM restock.publish('plain', 'public."Small ids"', 'append', 'plain_rejects', '1');
SELECT count(*), bool_and(who = current_user) AS defaulted FROM plain;
SELECT published, rejected, partitions
FROM restock.publish('feb', 'SELECT day FROM source LIMIT 40', 'replace', 'strays', 'unlimited');
SELECT * FROM restock.publish('plain', 'SELECT 1 AS id WHERE false', 'replace');
SELECT count(*) FROM plain;

-- A default that writes keeps its effects when another row fails.
CREATE TABLE counter AS SELECT 0 AS n;
CREATE FUNCTION next_number() RETURNS integer LANGUAGE sql AS 'UPDATE counter SET n = n + 1 RETURNING n';
CREATE TABLE numbered (n integer DEFAULT next_number(), d integer, q integer GENERATED ALWAYS AS (n / d) STORED);
SELECT published FROM restock.publish('numbered', 'SELECT g % 2 AS d FROM generate_series(1, 4) g', 'new', 'numbered_rejects', '2');
SELECT n, q FROM numbered UNION ALL SELECT n, q FROM numbered_rejects ORDER BY n;

-- Rows that the source itself writes to the target are not swapped away.
SET restock.min_swap_size = 0;
CREATE TABLE loop (n integer);
CREATE FUNCTION sneak(integer) RETURNS integer LANGUAGE sql AS 'INSERT INTO loop VALUES (-1) RETURNING $1';
SELECT * FROM restock.publish('loop', 'SELECT CASE WHEN g = 900 THEN sneak(g) ELSE g END AS n FROM generate_series(1, 1000) g');

-- Text is read as the column's type would read it, also from a cstring.
CREATE TABLE typed (a text, days interval day, n integer);
SELECT published FROM restock.publish('typed', $$SELECT textout('hello') AS a, '5' AS days, '7' AS n$$);
SELECT a, days = interval '5 days' AS five_days, n FROM typed;

-- An append of any size works while a query of this session has the table open.
BEGIN;
DECLARE open_cursor CURSOR FOR TABLE typed;
SELECT published FROM restock.publish('typed', 'SELECT generate_series(1, 10000) AS n', 'append');
COMMIT;
SELECT count(*) FROM typed;

-- Bad calls.
\set VERBOSITY terse
SELECT * FROM restock.publish('plain', 'nowhere');
SELECT * FROM restock.publish('plain', 'SELECT 1 AS id, 2 AS id');
SELECT * FROM restock.publish('plain', 'SELECT 1 AS id; DROP TABLE products');
SELECT * FROM restock.publish('plain', 'DELETE FROM products RETURNING id');
SELECT * FROM restock.publish('plain', 'WITH d AS (DELETE FROM texts RETURNING 1 AS id) TABLE d');
SELECT * FROM restock.publish('plain', 'SELECT 1 / 0 AS id', exceptions_into => 'plain_rejects');
SELECT * FROM restock.publish('plain', 'remote', 'overwrite');
SELECT * FROM restock.publish('plain', NULL);
SELECT * FROM restock.publish('counts', 'remote');
SELECT * FROM restock.publish('sales', 'source', only_partitions => '{plain}');

SELECT relname FROM pg_class WHERE relname LIKE 'pg\_restock%';
