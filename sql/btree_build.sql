-- Our B-trees against amcheck and against the server's own.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
SELECT setseed(0.25);
CREATE TABLE source AS
SELECT g AS serial,
       (random() * 6 - 3)::smallint AS tiny,
       CASE WHEN g > 20000 AND g % 7 = 0 THEN NULL ELSE (random() * 4e9 - 2e9)::integer END AS late_nulls,
       ((random() - 0.5) * 1.8e19)::bigint AS wide,
       CASE g % 997 WHEN 0 THEN date 'infinity' WHEN 1 THEN '-infinity' ELSE date '1999-12-01' + g % 90 END AS day,
       timestamptz '2000-01-01 00:00+00' + (g % 5000 - 2500) * interval '1 hour' AS moment,
       nullif(md5((g % 9000)::text), md5('1'))::uuid AS token,
       nullif(repeat(chr(65 + g % 50), g % 9) || g % 300, '0') AS label,
       (g % 40 / 4.0)::numeric(5, 2) AS amount,
       round(g % 10 / 2.0, 1 + g % 3) AS mixed_scale,
       (ARRAY[0, '-0', 'NaN', 1.5]::float8[])[1 + g % 4] AS ratio,
       (enum_range(NULL::mood))[1 + g % 3] AS mood,
       g % 2 = 0 AS flag,
       ('n' || g % 11)::name AS identifier,
       repeat('x', g % 400) AS long_text,
       NULL::integer AS nothing
FROM generate_series(1, 30000) g;

CREATE TABLE ours (LIKE source);
CREATE TABLE theirs AS TABLE source;
CREATE TABLE definitions AS SELECT * FROM unnest(ARRAY[
    'UNIQUE INDEX %I ON %I (serial)', 'INDEX %I ON %I (tiny)', 'INDEX %I ON %I (late_nulls DESC)',
    'INDEX %I ON %I (wide)', 'INDEX %I ON %I (day DESC NULLS LAST) WITH (fillfactor = 10)',
    'INDEX %I ON %I (moment) WITH (deduplicate_items = off, fillfactor = 100)', 'INDEX %I ON %I (token NULLS FIRST)',
    'INDEX %I ON %I (label)', 'INDEX %I ON %I (label DESC, tiny)', 'INDEX %I ON %I (label text_pattern_ops)',
    'INDEX %I ON %I (amount)', 'INDEX %I ON %I (mixed_scale)', 'INDEX %I ON %I (ratio)', 'INDEX %I ON %I (mood, flag)',
    'INDEX %I ON %I (identifier)', 'INDEX %I ON %I (long_text)', 'UNIQUE INDEX %I ON %I (nothing)',
    'INDEX %I ON %I (tiny, moment DESC, token)', 'INDEX %I ON %I (token, wide, moment, late_nulls)',
    'INDEX %I ON %I (tiny) INCLUDE (serial)', 'INDEX %I ON %I ((serial %% 9)) WHERE flag'
]) WITH ORDINALITY AS d (definition, n);
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT format('CREATE ' || definition, t || '_' || n, t) FROM definitions, unnest('{ours,theirs}'::text[]) t LOOP
        EXECUTE statement;
    END LOOP;
END $$;

CREATE VIEW verdict AS
SELECT count(bt_index_parent_check(('ours_' || n)::regclass, true, true)::text) AS sound,
       array_agg(definition) FILTER (WHERE pg_relation_size('ours_' || n) > pg_relation_size('theirs_' || n) * 1.03 + 8192) AS larger
FROM definitions;

SELECT published FROM restock.publish('ours', 'source');
TABLE verdict;

-- They take inserts and vacuums like any other.
UPDATE ours SET serial = -serial, tiny = 0 WHERE serial % 10 = 0;
VACUUM ours;
SELECT sound FROM verdict;

-- Merged from runs on disk, with dictionaries that do not fit.
SET maintenance_work_mem = '1MB';
SELECT published FROM restock.publish('ours', 'source', 'replace');
TABLE verdict;

SELECT published FROM restock.publish('ours', 'TABLE source LIMIT 1', 'replace');
TABLE verdict;
