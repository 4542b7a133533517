-- Adopting tables, and the bounds and names of new partitions.
CREATE EXTENSION pg_restock;
SET datestyle = ISO;
SET timezone = 'UTC';
\set VERBOSITY terse
\pset format unaligned
\pset footer off
CREATE FUNCTION roll(t regclass, at timestamptz) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', action, partition, substr(bound, 12), nullif(rows_moved, 0))
    FROM restock.roll_window(t, at) $$;
-- A table with one partition between each two bounds.
CREATE PROCEDURE make(name text, type text, VARIADIC bounds text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (k %s) PARTITION BY RANGE (k)', name, type);
    FOR i IN 2 .. cardinality(bounds) LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES FROM (%s) TO (%s)', 'p' || i || name, name,
            regexp_replace(bounds[i - 1], '^\d.*', '''\&'''), regexp_replace(bounds[i], '^\d.*', '''\&'''));
    END LOOP;
END $$;

-- Uneven widths, a gap and missed runs. A second run does nothing.
CALL make('uneven', 'date', 'MINVALUE', '2022-01-01', '2023-01-01', '2023-04-01', '2023-06-01', '2023-07-01');
DROP TABLE p5uneven;
SELECT restock.set_window('uneven', '1 month', ahead => 1);
SELECT roll('uneven', '2023-08-15');
SELECT roll('uneven', '2023-08-15');

-- Quarters, years, weeks from Sunday, months' ends, and days that give way to months.
CALL make('quarters', 'timestamp', '2023-10-01', '2024-01-01');
CALL make('years', 'date', '2022-04-01', '2023-04-01');
CALL make('weeks', 'date', '2024-01-07', '2024-01-14');
CALL make('ends', 'date', '2024-01-31', '2024-02-29');
CALL make('coarser', 'date', '2024-01-15', '2024-01-16');
CALL make('ancient', 'date', '1969-11-01', '1969-12-01');
SELECT roll(t::regclass, at::date)
FROM (VALUES ('quarters', '3 months', '2024-01-01'), ('years', '1 year', '2024-01-01'),
             ('weeks', '1 week', '2024-01-20'), ('ends', '1 month', '2024-03-01'),
             ('coarser', '1 month', '2024-01-20'), ('ancient', '1 month', '1969-12-31')) v (t, every, at)
WHERE restock.set_window(t::regclass, every::interval, ahead => 1) IS NOT NULL;

-- Integer keys, also with bounds that are no dates.
CALL make('by_day', 'int', '20240227', '20240228');
CALL make('by_month', 'bigint', '202412', '202413');
CALL make('sentinel', 'int', '0', '20240101', '99999999');
SELECT restock.set_window('by_day', '1 day', ahead => 2), restock.set_window('by_month', '1 month', ahead => 1),
       restock.set_window('sentinel', '1 month', ahead => 0);
SELECT roll('by_day', '2024-02-28') UNION ALL SELECT roll('by_month', '2025-01-10')
UNION ALL SELECT roll('sentinel', '2024-01-10');
SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'p3sentinel';

-- The zone is stored: days from 05:00 and hours, across daylight saving, from any client.
SET timezone = 'America/New_York';
CALL make('shifts', 'timestamptz', '2024-03-08 05:00', '2024-03-09 05:00');
CALL make('hours', 'timestamptz', '2024-11-02 23:00', '2024-11-03 00:00');
CALL make('implied', 'timestamptz', '2024-03-01', '2024-04-01');
SELECT restock.set_window('shifts', '1 day', ahead => 1), restock.set_window('hours', '1 hour');
SET timezone = 'Asia/Tokyo';
SET datestyle = 'German';
SELECT restock.set_window('implied', '1 month', ahead => 0);
SELECT roll('shifts', '2024-03-09 12:00+00') UNION ALL SELECT roll('hours', '2024-11-03 04:00+00')
UNION ALL SELECT roll('implied', '2024-04-02');
SET timezone = 'UTC';
SET datestyle = ISO;

-- No partitions yet, one for everything, and long or taken names.
CALL make('bare', 'timestamptz', 'MINVALUE');
CREATE TABLE bare_2024_01_01 ();
SELECT restock.set_window('bare', '1 week', ahead => 0, time_zone => 'europe/berlin');
SELECT roll('bare', '2024-01-03');
CALL make('whole', 'date', 'MINVALUE', 'MAXVALUE');
INSERT INTO whole VALUES ('1999-01-01'), ('2024-01-05'), ('2030-01-01');
SELECT restock.set_window('whole', '1 month', ahead => 0);
SELECT roll('whole', '2024-01-03');
SELECT tableoid::regclass, k FROM whole;
INSERT INTO p2whole VALUES ('2024-01-06');
SELECT repeat('é', 30) AS long \gset
CALL make(:'long', 'date', '2024-01-01', '2024-02-01');
SELECT restock.set_window(quote_ident(:'long'), '1 month', ahead => 0);
SELECT roll(quote_ident(:'long'), '2024-02-01');

-- Bad input.
CALL make('ids', 'int', '1', '100');
CALL make('words', 'text', '1', '2');
SELECT restock.set_window('ids', '1 day');
SELECT restock.set_window('words', '1 day');
SELECT restock.set_window('p2ids', '1 day');
SELECT restock.set_window('hours', '59 min');
SELECT restock.set_window('hours', '13 months');
SELECT restock.set_window('hours', '1 month 1 day');
SELECT restock.set_window('uneven', '1 hour');
SELECT restock.set_window('by_month', '1 week');
SELECT restock.set_window('hours', '1 day', keep => 0);
SELECT restock.set_window('hours', '1 day', ahead => -1);
SELECT restock.set_window('hours', '1 day', time_zone => 'Nowhere');
SELECT restock.set_window('hours', '1 day', retire => 'archive');
SELECT restock.set_window('hours', '1 day', retire => 'archive', archive_to => 'nowhere');
SELECT roll('hours', 'infinity');
SELECT roll('hours', '2124-01-01');
SELECT roll('ids', now());
SELECT restock.drop_window('ids');

-- Renames and drops are followed.
ALTER TABLE weeks RENAME TO renamed;
ALTER TABLE renamed RENAME k TO day;
SELECT roll('renamed', '2024-01-21');
SELECT restock.drop_window('years');
DROP TABLE uneven, quarters, ends, coarser, ancient, by_day, by_month, sentinel, whole, implied, :"long";
SELECT target, every, time_zone FROM restock.window_catalog ORDER BY target::text;
