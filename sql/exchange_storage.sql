-- What has to travel with a file, and what must not happen to one.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;

CREATE TABLE fact (k integer, v integer) PARTITION BY LIST (k);
CREATE INDEX ON fact (v);
CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
INSERT INTO fact SELECT 1, generate_series(1, 100);

-- TRUNCATE empties a file in place if it is new in the transaction. The one received is not.
BEGIN;
CREATE TABLE stage (LIKE fact_1 INCLUDING INDEXES);
SELECT * FROM restock.exchange_partition('fact_1', 'stage');
TRUNCATE stage;
ROLLBACK;
SELECT count(*), bt_index_parent_check('fact_1_v_idx', true) FROM fact;

CREATE TABLE stage (LIKE fact_1 INCLUDING INDEXES);
INSERT INTO stage SELECT 1, generate_series(1, 7);
BEGIN;
TRUNCATE fact_1;
SELECT * FROM restock.exchange_partition('fact_1', 'stage');
TRUNCATE fact_1;
ROLLBACK;
SELECT count(*), bt_index_parent_check('stage_v_idx', true) FROM stage;

BEGIN;
SAVEPOINT first;
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
SAVEPOINT second;
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
ROLLBACK TO second;
SELECT count(*) FROM fact;
ROLLBACK TO first;
SELECT count(*) FROM fact;
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
PREPARE TRANSACTION 'restock_exchange';
ROLLBACK PREPARED 'restock_exchange';
SELECT (SELECT count(*) FROM fact) AS fact, (SELECT count(*) FROM stage) AS stage;

-- Rows older than a column take its value from the catalog, and the horizon guards their xids.
ALTER TABLE fact ADD added integer DEFAULT 5;
ALTER TABLE stage ADD added integer DEFAULT 7;
SELECT relfrozenxid AS horizon FROM pg_class WHERE relname = 'fact_1' \gset
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
SELECT (SELECT min(added) FROM fact) AS fact, (SELECT min(added) FROM stage) AS stage,
       (SELECT relfrozenxid = :'horizon' FROM pg_class WHERE relname = 'stage') AS same_horizon;
ALTER TABLE stage SET UNLOGGED;
ALTER TABLE fact ADD later text DEFAULT 'fact';
ALTER TABLE stage ADD later text;
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
SELECT DISTINCT 'fact' AS now_in, added, later FROM fact UNION SELECT 'stage', added, later FROM stage ORDER BY 1;
DROP TABLE stage;

-- A stage has its partition's dropped columns, so its indexes are still carried.
ALTER TABLE fact DROP added;
SELECT restock.create_stage('fact_1', 'stage');
CREATE INDEX ON stage (v);
INSERT INTO stage VALUES (1, 1, 'new');
SELECT * FROM restock.exchange_partition('fact_1', 'stage');
SELECT (SELECT later FROM fact), (SELECT sum(v) FROM stage);
DROP TABLE stage;

-- An index built over a broken HOT chain stays closed to old snapshots.
CREATE TABLE hot (k integer, v integer) PARTITION BY LIST (k);
CREATE TABLE hot_1 PARTITION OF hot DEFAULT;
CREATE TABLE stage (LIKE hot);
CREATE INDEX ON stage (v);
INSERT INTO hot VALUES (1, 1);
BEGIN;
UPDATE hot SET v = 2;
CREATE INDEX ON hot_1 (v);
SELECT indexes_carried FROM restock.exchange_partition('hot_1', 'stage');
SELECT indexrelid::regclass, indcheckxmin FROM pg_index
WHERE indrelid IN ('hot_1'::regclass, 'stage'::regclass) ORDER BY indexrelid::regclass::text;
COMMIT;
DROP TABLE stage;

-- Only an index with the same entries in the same order is a match.
CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TABLE coded (k integer, c code, r int4range) PARTITION BY HASH (k);
CREATE TABLE coded_0 PARTITION OF coded FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE FUNCTION carried(ours text, theirs text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    matched boolean;
BEGIN
    PERFORM restock.create_stage('coded_0', 'stage');
    INSERT INTO stage VALUES (1, 'b', '[1,2)'), (2, 'A', '[2,3)'), (3, NULL, NULL);
    EXECUTE format(ours, 'coded_0');
    EXECUTE format(theirs, 'stage');
    SELECT indexes_carried = 1 INTO matched FROM restock.exchange_partition('coded_0', 'stage');
    RAISE EXCEPTION USING ERRCODE = 'P0100';
EXCEPTION WHEN SQLSTATE 'P0100' THEN
    RETURN matched;
END $$;
SELECT ours, theirs, carried('CREATE INDEX ON %s ' || ours, 'CREATE INDEX ON %s ' || theirs)
FROM (VALUES ('(lower(c)) WHERE k > 1', '(lower(c)) WHERE k > 1'),
             ('(lower(c)) WHERE k > 1', '(lower(c))'),
             ('(c) WITH (fillfactor = 50)', '(c)'),
             ('(c)', '(c NULLS FIRST)'),
             ('(c)', '(c text_pattern_ops)'),
             ('(c)', '(c COLLATE "POSIX")'),
             ('(c)', '(c) INCLUDE (k)'),
             ('USING brin (k int4_bloom_ops)', 'USING brin (k int4_bloom_ops (false_positive_rate = 0.1))')) v (ours, theirs);
SELECT theirs, carried('ALTER TABLE %s ADD EXCLUDE USING gist (r WITH &&)', theirs)
FROM (VALUES ('ALTER TABLE %s ADD EXCLUDE USING gist (r WITH &&)'),
             ('ALTER TABLE %s ADD EXCLUDE USING gist (r WITH =)'),
             ('CREATE INDEX ON %s USING gist (r)')) v (theirs);

-- A domain, and an exclusion constraint whose index is built, are enforced.
\set VERBOSITY sqlstate
ALTER TABLE coded_0 ADD EXCLUDE USING gist (r WITH &&);
SELECT restock.create_stage('coded_0', 'stage');
INSERT INTO stage VALUES (1, '', '[1,5)'), (2, 'a', '[4,6)');
SELECT * FROM restock.exchange_partition('coded_0', 'stage');
UPDATE stage SET c = 'a';
SELECT * FROM restock.exchange_partition('coded_0', 'stage');
\set VERBOSITY default
DROP TABLE stage;

-- Expression and extended statistics travel too.
CREATE INDEX fact_1_parity ON fact_1 ((v % 2));
CREATE STATISTICS of_fact (ndistinct) ON k, v FROM fact_1;
SELECT restock.create_stage('fact_1', 'stage');
CREATE INDEX stage_parity ON stage ((v % 2));
CREATE STATISTICS of_stage (ndistinct) ON k, v FROM stage;
INSERT INTO stage SELECT 1, generate_series(1, 40);
ANALYZE stage;
SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage');
SELECT tablename, n_distinct FROM pg_stats WHERE tablename LIKE '%parity';
SELECT statistics_name, n_distinct FROM pg_stats_ext;
DROP TABLE stage;

-- Each table stays in its tablespace.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_restock_space LOCATION '';
ALTER INDEX fact_1_v_idx SET TABLESPACE regress_restock_space;
SELECT restock.create_stage('fact_1', 'stage');
CREATE INDEX ON stage (v);
INSERT INTO stage VALUES (1, 8);
SELECT * FROM restock.exchange_partition('fact_1', 'stage');
ALTER TABLE stage SET TABLESPACE regress_restock_space;
SELECT * FROM restock.exchange_partition('fact_1', 'stage');
SELECT relname FROM pg_class WHERE reltablespace > 16383 AND relname NOT LIKE 'pg\_toast%' ORDER BY 1;
SELECT count(*), bt_index_parent_check('fact_1_v_idx', true), bt_index_parent_check('stage_v_idx', true) FROM fact;
DROP TABLE stage, fact;
DROP TABLESPACE regress_restock_space;

-- Only one of the two needs a TOAST table.
CREATE TABLE plain (k integer, v text) PARTITION BY LIST (k);
ALTER TABLE plain ALTER v SET STORAGE PLAIN;
CREATE TABLE plain_1 PARTITION OF plain DEFAULT;
CREATE TABLE stage AS SELECT 1 AS k, string_agg(md5(g::text), '') AS v FROM generate_series(1, 150) g;
SELECT md5(v) AS wanted FROM stage \gset
SELECT rows_in FROM restock.exchange_partition('plain_1', 'stage');
INSERT INTO stage SELECT 1, string_agg(md5(g::text), '') FROM generate_series(1, 1000) g;
DROP TABLE stage;
SELECT md5(v) = :'wanted' AS intact FROM plain;
