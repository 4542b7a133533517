-- The statistics that come with new rows are those that ANALYZE gathers.
CREATE EXTENSION pg_restock;
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE pair AS (a integer, b text);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE FUNCTION pick(g integer, salt integer, choices integer) RETURNS integer
RETURN (hashint4extended(g, salt) & 2147483647) % choices;
CREATE VIEW source AS
SELECT g AS ascending, -g * 10000000000 AS descending, (pick(g, 1, 200) - 100)::smallint AS small,
       NULLIF(pick(g, 2, 3), 0) AS sparse, NULL::integer AS nothing, 7 AS constant,
       (1 + pick(g, 3, 5000))::positive AS positive, date '1999-12-01' + pick(g, 4, 90) AS day,
       CASE WHEN g % 50 = 0 THEN '-infinity' ELSE timestamp '2000-01-01' + (pick(g, 5, 9999) - 5000) * interval '1 s' END AS moment,
       ((pick(g, 6, 20000) - 10000) / 100.0)::numeric(10, 2) AS price,
       round(pick(g, 7, 50) / 10.0, 1 + g % 3) AS scales, pick(g, 8, 900) * 1e30 AS huge,
       CASE WHEN g % 9 = 0 THEN 'NaN' ELSE pick(g, 9, 90)::numeric END AS not_numbers,
       (ARRAY['NaN', '-0', '0', '-Infinity', 'Infinity', 1e-320, -g, g / 7.0]::float8[])[1 + pick(g, 10, 8)] AS double,
       (pick(g, 11, 999) / 7.0 - 70)::real AS single, pick(g, 12, 4) = 0 AS flag,
       md5(g::text) AS digest, 'Customer ' || pick(g, 13, 700) AS prefixed,
       (pick(g, 14, 30) || repeat(' ', g % 3))::bpchar AS padded,
       repeat(md5(pick(g, 15, 300)::text), 1 + pick(g, 16, 99)) AS long,
       md5(pick(g, 17, 1500)::text)::uuid AS uuid, ('n' || pick(g, 18, 40))::name AS name,
       pick(g, 19, 60) * interval '1 day' + g % 2 * interval '1 mon' AS span,
       (enum_range(NULL::mood))[1 + pick(g, 20, 3)] AS mood, (g % 5, pick(g, 21, 9)::text)::pair AS pair,
       CASE WHEN g % 4 > 0 THEN ARRAY[g % 7, pick(g, 22, 40)] END AS list, int4range(g % 30, 30 + g % 11) AS range,
       to_tsvector('simple', 'w' || pick(g, 23, 20)) AS words, to_json(g % 6) AS json,
       (g % 13)::text::xid AS only_equal, g % 17 AS coarse, g % 19 AS ignored, g % 23 AS overruled
FROM generate_series(1, 3000) g;
CREATE TABLE ours (dropped text, LIKE source) WITH (autovacuum_enabled = off);
ALTER TABLE ours DROP dropped, ALTER coarse SET STATISTICS 3, ALTER ignored SET STATISTICS 0,
    ALTER overruled SET (n_distinct = -0.5);
CREATE INDEX ON ours (day);

-- The correlation is computed in another way, and so is rounded.
CREATE VIEW gathered AS
SELECT attname::text, to_jsonb(s) - 'correlation' AS figures, round(correlation::numeric, 5) AS correlation
FROM pg_stats s WHERE tablename = 'ours'
UNION ALL
SELECT relname, jsonb_build_array(reltuples, relpages, relallvisible), NULL FROM pg_class WHERE relname ~ '^ours';
CREATE FUNCTION compare(OUT alike bigint, OUT different text[]) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE before ON COMMIT DROP AS TABLE gathered;
    ANALYZE ours;
    SELECT count(*) FILTER (WHERE same), array_agg(attname) FILTER (WHERE NOT same) INTO alike, different
    FROM (SELECT attname, b::text IS NOT DISTINCT FROM g::text
          FROM before b FULL JOIN gathered g USING (attname)) c (attname, same);
END $$;

SELECT published FROM restock.publish('ours', 'source');
SELECT * FROM compare();
SELECT published FROM restock.publish('ours', 'SELECT * FROM source LIMIT 1', 'replace');
SELECT * FROM compare();
-- Inserted, over earlier statistics.
TRUNCATE ours;
SET restock.min_swap_size = '1GB';
SELECT published FROM restock.publish('ours', 'SELECT * FROM source OFFSET 2500');
SELECT * FROM compare();
SET restock.min_swap_size = 0;

-- Expressions and extended statistics are the server's work.
CREATE INDEX ours_sum ON ours ((small + constant));
CREATE STATISTICS together (ndistinct) ON day, small FROM ours;
SELECT published FROM restock.publish('ours', 'source', 'replace');
SELECT (SELECT count(*) FROM pg_stats WHERE tablename = 'ours_sum') AS expressions,
       (SELECT count(n_distinct) FROM pg_stats_ext WHERE tablename = 'ours') AS extended;
SELECT * FROM compare();

-- A sample of 3,000 rows, from all the pages and then from some, is even and in physical order.
SET default_statistics_target = 10;
CREATE TABLE all_pages (n integer, tenth integer) WITH (autovacuum_enabled = off);
CREATE TABLE some_pages (LIKE all_pages) WITH (autovacuum_enabled = off, fillfactor = 10);
SELECT published FROM unnest('{all_pages,some_pages}'::regclass[]) t,
     restock.publish(t, 'SELECT n, NULLIF(n % 10, 0) AS tenth FROM generate_series(1, 100000) n');
SELECT tablename, relpages > 3000 AS more_pages, abs(reltuples - 100000) < 100 AS rows, correlation, n_distinct,
       (SELECT max(abs(bound - (i - 1) * 10000)) < 6000
        FROM unnest(histogram_bounds::text::integer[]) WITH ORDINALITY b (bound, i)) AS even
FROM pg_stats JOIN pg_class ON relname = tablename WHERE tablename ~ '_pages' AND attname = 'n' ORDER BY 1;
SELECT tablename, n_distinct, abs(null_frac - 0.1) < 0.04 AS nulls
FROM pg_stats WHERE tablename ~ '_pages' AND attname = 'tenth' ORDER BY 1;

-- Autovacuum still learns of the rows that were deleted earlier.
CREATE TABLE emptied WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 70) AS n;
DELETE FROM emptied;
SELECT pg_stat_force_next_flush();
SET restock.min_swap_size = '1MB';
SELECT published FROM restock.publish('emptied', 'SELECT generate_series(1, 5) AS n');
SELECT pg_stat_force_next_flush();
SELECT n_live_tup, n_dead_tup, analyze_count FROM pg_stat_user_tables WHERE relname = 'emptied';
