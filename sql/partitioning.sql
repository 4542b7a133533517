-- partition_for, exchange_partition and publish over each kind of partitioning.
CREATE EXTENSION pg_restock;

CREATE TABLE t (year integer, month integer, region text, id bigint) PARTITION BY RANGE (year, month);
CREATE TABLE t_early PARTITION OF t FOR VALUES FROM (MINVALUE, MINVALUE) TO (2024, 1);
CREATE TABLE t_h1 PARTITION OF t FOR VALUES FROM (2024, 1) TO (2024, 7) PARTITION BY LIST (lower(region));
CREATE TABLE t_h1_north PARTITION OF t_h1 FOR VALUES IN ('north', NULL);
CREATE TABLE t_h1_other PARTITION OF t_h1 DEFAULT PARTITION BY HASH (id);
CREATE TABLE t_h1_other_0 PARTITION OF t_h1_other FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE t_h1_other_1 PARTITION OF t_h1_other FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE t_h2 PARTITION OF t FOR VALUES FROM (2024, 7) TO (2025, 1) PARTITION BY RANGE (month);
CREATE TABLE t_h2_q3 PARTITION OF t_h2 FOR VALUES FROM (7) TO (10);
CREATE INDEX ON t (id);

SELECT restock.partition_for('t', 1999, 1), restock.partition_for('t', '2024', '8'),
       restock.partition_for('t', 2024, 11), restock.partition_for('t', 2025, 1),
       restock.partition_for('t', NULL, 1), restock.partition_for('t', 2024, 1, NULL),
       restock.partition_for('t', VARIADIC ARRAY[2023, 12]);

-- The server routes the same rows to the same leaves.
CREATE TABLE source AS
SELECT 2023 + g % 2 AS year, 1 + g % 9 AS month, (ARRAY['North', 'south', NULL, 'west', 'east'])[1 + g % 5] AS region, g AS id
FROM generate_series(1, 3000) g;
SELECT published, partitions FROM restock.publish('t', 'source');
CREATE TABLE published AS SELECT tableoid AS leaf, * FROM t;
TRUNCATE t;
INSERT INTO t TABLE source;
SELECT count(*) AS agreed FROM t JOIN published p USING (id)
WHERE t.tableoid = p.leaf AND t.tableoid = restock.partition_for('t', t.year, t.month, lower(t.region), t.id);

\set VERBOSITY terse
SELECT restock.partition_for('t', 2024, 1);
SELECT restock.partition_for('t_h2', 7, 1);
SELECT restock.partition_for('t', true, 1);
SELECT restock.partition_for('t_early', 1);
SELECT restock.partition_for(NULL, 1);
\set VERBOSITY default

-- A leaf's bound includes its ancestors', and a default's excludes its siblings'.
SELECT restock.create_stage('t_h1_other_0', 'stage');
INSERT INTO stage SELECT * FROM source;
SELECT accepted = (SELECT count(*) FROM t_h1_other_0) AS as_routed FROM restock.capture_rejects('stage', 't_h1_other_0', 'rejects');
SELECT rows_in = rows_out AS same_count, indexes_built FROM restock.exchange_partition('t_h1_other_0', 'stage');
DROP TABLE stage;

-- A subpartitioned partition trades with a table partitioned alike.
CREATE TABLE stage (id bigint, region text, month integer, year integer) PARTITION BY LIST (lower(region));
CREATE TABLE stage_rest PARTITION OF stage DEFAULT PARTITION BY HASH (id);
CREATE TABLE stage_rest_1 PARTITION OF stage_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE stage_rest_0 (LIKE t);
ALTER TABLE stage_rest ATTACH PARTITION stage_rest_0 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE INDEX ON stage (id);
SELECT * FROM restock.exchange_partition('t_h1', 'stage');
CREATE TABLE stage_north PARTITION OF stage FOR VALUES IN (NULL, 'north');
INSERT INTO stage VALUES (1, 'NORTH', 1, 2024), (2, 'west', 2, 2024), (3, 'west', 3, 2024), (4, 'west', 8, 2024);
SELECT * FROM restock.exchange_partition('t_h1', 'stage');
SELECT checked, rejected FROM restock.capture_rejects('stage', 't_h1', 'rejects');
SELECT * FROM restock.exchange_partition('t_h1', 'stage');
SELECT tableoid::regclass, * FROM t_h1 ORDER BY id;
SELECT count(*) FROM stage JOIN source USING (id, month, year);

-- A partition key that raises rejects that row only.
CREATE TABLE ratios (n integer) PARTITION BY RANGE ((100 / n));
CREATE TABLE ratios_all PARTITION OF ratios DEFAULT;
SELECT published FROM restock.publish('ratios', 'SELECT generate_series(-1, 1) AS n',
                                      exceptions_into => 'ratio_rejects', reject_limit => '1');
SELECT n, reject_constraints, reject_reasons FROM ratio_rejects;

-- A table with no partition yet takes nothing.
CREATE TABLE bare (n integer) PARTITION BY HASH (n);
SELECT * FROM restock.publish('bare', 'SELECT 1 AS n');

-- Very many small partitions are filled without a swap for each.
CREATE TABLE many (n integer PRIMARY KEY) PARTITION BY RANGE (n);
DO $$ BEGIN
    FOR i IN 0..59 LOOP
        EXECUTE format('CREATE TABLE many_%s PARTITION OF many FOR VALUES FROM (%s) TO (%s)', i, i * 10, i * 10 + 10);
    END LOOP;
END $$;
SELECT published, cardinality(partitions) FROM restock.publish('many', 'SELECT g * 7 % 600 AS n FROM generate_series(1, 600) g');
SELECT count(*), sum(n), (SELECT count(*) FROM pg_stats WHERE tablename LIKE 'many\_%') AS analyzed FROM many;

-- hashtext() returns a negative integer without extending its sign.
CREATE TABLE hashed (k text, h integer GENERATED ALWAYS AS (hashtext(k)) STORED CHECK (h < hashtext('1')))
    PARTITION BY RANGE (hashtext(k));
CREATE TABLE hashed_negative PARTITION OF hashed FOR VALUES FROM (MINVALUE) TO (0);
CREATE TABLE hashed_positive PARTITION OF hashed FOR VALUES FROM (0) TO (MAXVALUE);
SELECT published = (SELECT count(*) FROM generate_series(1, 1000) g WHERE hashtext(g::text) < hashtext('1')) AS as_the_server_judges
FROM restock.publish('hashed', 'SELECT g::text AS k FROM generate_series(1, 1000) g', 'new', 'hashed_rejects', 'unlimited');
ALTER TABLE hashed DROP CONSTRAINT hashed_h_check;
SELECT published FROM restock.publish('hashed', 'SELECT g::text AS k FROM generate_series(1, 1000) g', 'replace');
SELECT count(*) AS misrouted FROM hashed WHERE (h + 0 < 0) <> (tableoid = 'hashed_negative'::regclass);
