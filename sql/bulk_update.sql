-- bulk_update commits in batches, and skips the rows that have their values.
CREATE EXTENSION pg_restock;
\pset null ~
-- Every partition has the same TIDs.
CREATE TABLE sale (id integer, part integer, price numeric(6, 2) CHECK (price < 1000), doc json, note text)
PARTITION BY LIST (part);
CREATE TABLE sale_0 PARTITION OF sale FOR VALUES IN (0);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_rest PARTITION OF sale DEFAULT PARTITION BY HASH (id);
CREATE TABLE sale_2 PARTITION OF sale_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sale_3 (note text, doc json, price numeric(6, 2) CONSTRAINT sale_price_check CHECK (price < 1000), part integer, id integer);
ALTER TABLE sale_rest ATTACH PARTITION sale_3 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sale SELECT i, i / 100, 1, '{}', 'kept' FROM generate_series(0, 399) i;

CREATE TABLE fix AS SELECT i::text AS id, 2.004 AS price, '{}'::json AS doc FROM generate_series(0, 68) i;
CALL restock.bulk_update('sale', 'fix', '{id}', batch_size => 20);
SELECT price, note, count(*), min(id), max(id), count(DISTINCT xmin::text) AS transactions FROM sale GROUP BY 1, 2 ORDER BY 1;
CALL restock.bulk_update('sale', 'fix', '{id}');
UPDATE fix SET doc = CASE id WHEN '1' THEN '[]'::json END WHERE id IN ('1', '2');
CALL restock.bulk_update('sale', 'fix', '{id}');

-- A failed run keeps the batches that it committed, and the next one does the rest.
CREATE TABLE more AS SELECT i AS id, CASE WHEN i = 125 THEN 1000 ELSE 3 END AS price FROM generate_series(100, 199) i;
\set VERBOSITY terse
CALL restock.bulk_update('sale', 'more', '{id}', 10);
SELECT count(*) FROM sale WHERE price = 3;
UPDATE more SET price = 3;
CALL restock.bulk_update('sale', 'more', '{id}', 10);
SELECT count(*) FROM sale WHERE price = 3;
SELECT count(*) AS files_left FROM pg_ls_tmpdir();

-- Rows move to other partitions. A key may match many rows, and as in a join, NULL matches none.
CALL restock.bulk_update('sale', 'SELECT id, (part + 1) % 4 AS part FROM sale', '{id}', 30);
SELECT part, count(*), min(id), max(id) FROM sale GROUP BY 1 ORDER BY 1;
INSERT INTO sale VALUES (400, NULL, 1, NULL, 'kept');
CALL restock.bulk_update('sale', $$SELECT * FROM (VALUES (2, 'two'), (NULL, 'a'), (NULL, 'b'), (9, 'nine')) v (part, note)$$, '{part}');
SELECT note, count(*) FROM sale GROUP BY 1 ORDER BY 1;

-- Duplicate keys, and values that do not convert, are refused before any change.
CALL restock.bulk_update('sale', $$SELECT id % 400 AS id, 'no' AS note FROM sale$$, '{id}', 1);
CALL restock.bulk_update('sale', $$SELECT id, 'no' AS note, 10 + id * 25 AS price FROM sale$$, '{id}', 1);
CALL restock.bulk_update('sale', $$SELECT 'one' AS id, 'no' AS note$$, '{id}');
SELECT count(*) FROM sale WHERE note = 'no';

-- Triggers fire for each batch, and can watch the progress. Here the source goes away after the first.
CREATE TABLE doc (id integer PRIMARY KEY, body text);
INSERT INTO doc SELECT generate_series(1, 4);
CREATE TABLE bodies AS SELECT id, (SELECT string_agg(md5(id || '.' || i), '') FROM generate_series(1, 500) i) AS body FROM doc;
CREATE TABLE digests AS SELECT id, md5(body) FROM bodies;
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%', (SELECT (target, call, phase, phase_percent, rows_checked) FROM restock.progress WHERE pid = pg_backend_pid());
    TRUNCATE bodies;
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON doc EXECUTE FUNCTION watch();
CALL restock.bulk_update('doc', 'bodies', '{id}', 1);
SELECT count(*) FROM doc JOIN digests USING (id) WHERE md5(body) = md5;

-- More than fits in memory, from inside another procedure, with a child by plain inheritance.
CREATE TABLE big (id integer, v text);
CREATE TABLE big_child (extra integer) INHERITS (big);
INSERT INTO big SELECT i, md5(i::text) FROM generate_series(1, 30000) i;
INSERT INTO big_child VALUES (7, 'child', 1);
SET maintenance_work_mem = '1MB';
DO $$ BEGIN
    CALL restock.bulk_update('big', 'SELECT i AS id, md5((i + i % 2)::text) AS v FROM generate_series(1, 31000) i', '{id}');
END $$;
SELECT count(*) FROM big WHERE v = md5((id + id % 2)::text);
-- Each batch still keeps to one stretch of the table.
SELECT min(id), max(id) FROM ONLY big WHERE id % 2 = 1 GROUP BY xmin::text ORDER BY 1;

-- A batch spans partitions, up to 32. With a trigger, each has a statement that locks no other.
CREATE TABLE wide (id integer, c0 integer) PARTITION BY RANGE (id);
DO $$ BEGIN
    FOR i IN 0..39 LOOP
        EXECUTE format('CREATE TABLE wide_%s PARTITION OF wide FOR VALUES FROM (%s) TO (%s)', i, i * 2, i * 2 + 2);
    END LOOP;
END $$;
INSERT INTO wide SELECT generate_series(0, 79), 0;
CALL restock.bulk_update('wide', 'SELECT generate_series(0, 79) AS id, 1 AS c0', '{id}');
SELECT min(id), max(id), sum(c0) FROM wide GROUP BY xmin::text ORDER BY 1;
CREATE FUNCTION count_locks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    ASSERT current_schema = 'public';
    NEW.c0 := count(DISTINCT relation) FROM pg_locks WHERE pid = pg_backend_pid() AND relation::regclass::text ~ '^wide_';
    RETURN NEW;
END $$;
CREATE TRIGGER count_locks BEFORE UPDATE ON wide FOR EACH ROW EXECUTE FUNCTION count_locks();
CALL restock.bulk_update('wide', 'SELECT generate_series(0, 79) AS id, 9 AS c0', '{id}', 5);
SELECT c0 AS partitions_locked, count(*) FROM wide GROUP BY 1 ORDER BY 1;

-- Bad calls.
CALL restock.bulk_update('sale', 'fix', '{id}', 0);
CALL restock.bulk_update('sale', 'fix', '{id}', NULL);
CALL restock.bulk_update('sale', 'fix', '{part}');
CALL restock.bulk_update('sale', 'SELECT 1 AS id', '{id}');
CALL restock.bulk_update('sale', 'SELECT 1 AS id, 2 AS nothing', '{id}');
BEGIN;
CALL restock.bulk_update('sale', 'fix', '{id}');
ROLLBACK;
