-- Which queries refresh by partition, what partitions they get, and keep_history.
CREATE EXTENSION pg_restock;
SET client_min_messages = warning;
SET datestyle = ISO;
SET timezone = 'UTC';
\set VERBOSITY terse

CREATE FUNCTION bounds(t regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT relname || ' ' || replace(pg_get_expr(relpartbound, c.oid), 'FOR VALUES ', '')
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = t ORDER BY relname $$;
\i sql/include/wrong.sql

CREATE TABLE times AS
SELECT d::date AS day, to_char(d, 'Dy') AS weekday, to_char(d + interval '6 days', '"F"YYYY-MM') AS fiscal_month
FROM generate_series(timestamp '2024-01-01', '2024-12-31', '1 day') d;
CREATE TABLE sales (day date, shop int, amount int) PARTITION BY RANGE (day);
CREATE TABLE sales_01 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
SELECT count(restock.add_partition('sales', 'sales_0' || m, make_date(2024, m + 1, 1))) FROM generate_series(2, 4) m;
INSERT INTO sales SELECT '2024-01-01'::date + g % 121, g % 3, 1 FROM generate_series(1, 1210) g;

SELECT count(restock.create_mview(name, query)) FROM (VALUES
    ('detail', 'SELECT * FROM sales WHERE shop = 1'),
    ('joined_key', 'SELECT t.day, sum(amount) FROM sales s JOIN times t ON t.day = s.day GROUP BY 1'),
    ('weekly', $$SELECT date_trunc('week', day)::date AS week, sum(amount) FROM sales GROUP BY 1$$),
    ('yearly', $$SELECT extract(year FROM day)::int AS year, sum(amount) FROM sales GROUP BY 1$$),
    ('fiscal', 'SELECT weekday, fiscal_month, sum(amount) FROM sales JOIN times USING (day) GROUP BY 1, 2'),
    ('rolled', 'SELECT day, shop, sum(amount) FROM sales GROUP BY day, ROLLUP (shop)'),
    ('ranked', 'SELECT day, rank() OVER (PARTITION BY day ORDER BY shop) FROM sales'),
    ('n_total', 'SELECT shop, sum(amount) FROM sales GROUP BY 1'),
    ('n_month_number', 'SELECT extract(month FROM day) AS month, sum(amount) FROM sales GROUP BY 1'),
    ('n_cube', 'SELECT day, shop, sum(amount) FROM sales GROUP BY CUBE (day, shop)'),
    ('n_running', 'SELECT day, sum(sum(amount)) OVER (ORDER BY day) FROM sales GROUP BY 1'),
    ('n_top', 'SELECT day, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3'),
    ('n_distinct_on', 'SELECT DISTINCT ON (shop) shop, day FROM sales ORDER BY 1, 2'),
    ('n_share', 'SELECT day, sum(amount) * 1000 / (SELECT count(*) FROM sales) AS share FROM sales GROUP BY 1'),
    ('n_nullable', 'SELECT t.day, count(amount) FROM times t LEFT JOIN sales s USING (day) GROUP BY 1'),
    ('n_union', 'SELECT day FROM sales UNION SELECT day FROM times')) t(name, query);
SELECT mview, e.possible, e.reason FROM restock.mviews, restock.explain_mview(mview) e
WHERE capability = 'partition_refresh' ORDER BY mview::text COLLATE "C";
SELECT bounds('weekly') UNION ALL SELECT bounds('yearly') UNION ALL SELECT bounds('fiscal');

-- 1 March lies in a week and in a fiscal month that start in February.
UPDATE sales SET amount = 5 WHERE day = '2024-03-01';
SELECT mview, method, partitions_refreshed FROM restock.refresh_mview() ORDER BY mview::text COLLATE "C";
SELECT DISTINCT staleness, wrong(mview) FROM restock.mviews;

-- The calendar changes: a day moves to another fiscal month, and then to a new one.
INSERT INTO times VALUES ('2025-01-01', 'Wed', 'F2025-01');
SELECT staleness FROM restock.mviews WHERE mview = 'fiscal'::regclass;
UPDATE times SET fiscal_month = 'F2024-05' WHERE day = '2024-01-02';
SELECT partition FROM restock.mview_partitions WHERE mview = 'fiscal'::regclass AND staleness = 'stale' ORDER BY partition::text;
UPDATE times SET fiscal_month = NULL WHERE day = '2024-01-03';
SELECT method, wrong('fiscal') FROM restock.refresh_mview('fiscal');
SELECT bounds('fiscal');

-- A default partition, and a period carved out of it.
CREATE TABLE sales_rest PARTITION OF sales DEFAULT;
INSERT INTO sales VALUES (NULL, 1, 1), ('2024-05-02', 1, 1), ('2024-05-20', 1, 1), ('2024-07-01', 1, 1), ('infinity', 1, 1);
DROP TABLE yearly;
SELECT count(*) FROM restock.refresh_mview();
SELECT DISTINCT staleness, wrong(mview) FROM restock.mviews;
DELETE FROM sales WHERE day = '2024-05-02' OR day = '2024-05-20';
SELECT restock.add_partition('sales', 'sales_05', '2024-06-01');
INSERT INTO sales VALUES ('2024-05-02', 1, 2), ('2024-05-20', 1, 2);
SELECT count(*) FROM restock.refresh_mview();
SELECT DISTINCT staleness, wrong(mview) FROM restock.mviews;
SELECT bounds('weekly');
DROP TABLE sales_rest;

-- History: a dropped month's rows stay, and so does the whole of a bucket that it shared.
SELECT count(restock.create_mview(name, query, keep_history => true)) FROM (VALUES
    ('h_daily', 'SELECT day, sum(amount) FROM sales GROUP BY 1'),
    ('h_weekly', $$SELECT date_trunc('week', day)::date AS week, sum(amount) FROM sales GROUP BY 1$$),
    ('h_fiscal', 'SELECT fiscal_month, sum(amount) FROM sales JOIN times USING (day) GROUP BY 1')) t(name, query);
CREATE VIEW totals AS SELECT (SELECT sum(sum) FROM h_daily) AS daily, (SELECT sum(sum) FROM h_weekly) AS weekly,
    (SELECT sum(sum) FROM h_fiscal) AS fiscal, (SELECT sum(sum) FROM weekly) AS without, (SELECT sum(amount) FROM sales) AS fact;
SELECT count(*) FROM restock.refresh_mview();
TABLE totals;
SELECT restock.drop_partition('sales_01');
DELETE FROM times WHERE day < '2024-02-01';
SELECT count(*) FROM restock.refresh_mview();
TABLE totals;
SELECT count(*) FROM restock.refresh_mview(method => 'complete');
TABLE totals;
SELECT count(restock.consider_fresh(mview, verify => true)), min(staleness), max(staleness) FROM restock.mviews;
-- The 20th is in a week with no retired day, and in a fiscal month that has some.
INSERT INTO sales VALUES ('2024-02-20', 1, 1000);
SELECT count(*) FROM restock.refresh_mview();
TABLE totals;
-- A live bucket that is renamed is not history, and an empty partition leaves none.
UPDATE times SET fiscal_month = 'April' WHERE fiscal_month = 'F2024-04';
SELECT restock.add_partition('sales', 'sales_06', '2024-07-01');
SELECT count(*) FROM restock.refresh_mview();
DROP TABLE sales_06;
INSERT INTO sales VALUES ('2024-05-31', 1, 10000);
SELECT count(*) FROM restock.refresh_mview();
TABLE totals;
-- A period that comes back is computed again.
CREATE TABLE sales_01 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
INSERT INTO sales VALUES ('2024-01-30', 1, 7);
SELECT count(*) FROM restock.refresh_mview();
SELECT wrong('h_daily'), wrong('h_weekly');

-- A prebuilt table may bring older rows than the fact has.
CREATE TABLE h_prebuilt (month date, sum bigint) PARTITION BY RANGE (month);
CREATE TABLE h_prebuilt_all PARTITION OF h_prebuilt FOR VALUES FROM (MINVALUE) TO (MAXVALUE);
INSERT INTO h_prebuilt VALUES ('2020-01-01', 42), ('2024-01-01', -1);
SELECT restock.create_mview('h_prebuilt', $$SELECT date_trunc('month', day)::date AS month, sum(amount) FROM sales GROUP BY 1$$,
                            prebuilt => true, keep_history => true);
SELECT method FROM restock.refresh_mview('h_prebuilt', 'complete');
SELECT * FROM h_prebuilt ORDER BY 1 LIMIT 2;
DROP VIEW totals;
DROP TABLE sales CASCADE;

-- A view keeps its time zone. Here clocks went back from 00:01 to 23:01, across a day and a bound.
SET timezone = 'America/St_Johns';
CREATE TABLE events (at timestamptz) PARTITION BY RANGE (at);
CREATE TABLE events_a PARTITION OF events FOR VALUES FROM ('2006-10-01') TO ('2006-10-29 00:00-02:30');
SELECT restock.add_partition('events', 'events_b', '2006-12-01');
INSERT INTO events SELECT generate_series(timestamptz '2006-10-27', '2006-10-31', '30 s');
SELECT restock.create_mview('local_days', 'SELECT at::date AS day, count(*) FROM events GROUP BY 1');
SET timezone = 'Asia/Tokyo';
DELETE FROM events_b WHERE at = '2006-10-28 23:30-03:30';
SELECT * FROM restock.refresh_mview('local_days');
SET timezone = 'America/St_Johns';
SELECT staleness, wrong(mview) FROM restock.mviews;

-- List, hash, several columns, an expression, integer dates, and several levels.
CREATE TABLE by_list (k text, n int) PARTITION BY LIST (k);
CREATE TABLE by_list_ab PARTITION OF by_list FOR VALUES IN ('a', 'b', NULL);
CREATE TABLE by_list_rest PARTITION OF by_list DEFAULT;
CREATE TABLE by_hash (k int, n int) PARTITION BY HASH (k);
CREATE TABLE by_hash_0 PARTITION OF by_hash FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE by_hash_1 PARTITION OF by_hash FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE by_two (y int, m int, n int) PARTITION BY RANGE (y, m);
CREATE TABLE by_two_a PARTITION OF by_two FOR VALUES FROM (1, 1) TO (2, 7);
CREATE TABLE by_two_b PARTITION OF by_two FOR VALUES FROM (2, 7) TO (4, MINVALUE);
CREATE TABLE by_two_rest PARTITION OF by_two DEFAULT;
CREATE TABLE by_expr (k int, n int) PARTITION BY LIST ((k % 2));
CREATE TABLE by_expr_0 PARTITION OF by_expr FOR VALUES IN (0);
CREATE TABLE by_expr_1 PARTITION OF by_expr FOR VALUES IN (1);
CREATE TABLE by_int (k int, n int) PARTITION BY RANGE (k);
CREATE TABLE by_int_23 PARTITION OF by_int FOR VALUES FROM (MINVALUE) TO (20240101) PARTITION BY HASH (n);
CREATE TABLE by_int_23_0 PARTITION OF by_int_23 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE by_int_24 PARTITION OF by_int FOR VALUES FROM (20240101) TO (20250101) PARTITION BY RANGE (k);
CREATE TABLE by_int_24_a PARTITION OF by_int_24 FOR VALUES FROM (MINVALUE) TO (20240615);
CREATE TABLE by_int_24_b PARTITION OF by_int_24 FOR VALUES FROM (20240615) TO (MAXVALUE);
CREATE TABLE v_divided (k int, n int, count bigint) PARTITION BY LIST (n);
CREATE TABLE v_divided_1 PARTITION OF v_divided FOR VALUES IN (1);
SELECT restock.create_mview('v_divided', 'SELECT k, n, count(*) FROM by_hash GROUP BY 1, 2', prebuilt => true);
SELECT count(restock.create_mview(name, query)) FROM (VALUES
    ('v_list', 'SELECT k, sum(n) FROM by_list GROUP BY 1'), ('v_hash', 'SELECT k, sum(n) FROM by_hash GROUP BY 1'),
    ('v_two', 'SELECT m, y, sum(n) FROM by_two GROUP BY 1, 2'), ('v_first', 'SELECT y, sum(n) FROM by_two GROUP BY 1'),
    ('v_expr', 'SELECT k % 2 AS odd, sum(n) FROM by_expr GROUP BY 1'),
    ('v_int', 'SELECT k / 100 AS month, sum(n) FROM by_int GROUP BY 1')) t(name, query);
INSERT INTO by_list VALUES ('a', 1), (NULL, 2), ('z', 3);
INSERT INTO by_hash SELECT g, 1 FROM generate_series(1, 9) g;
INSERT INTO by_two VALUES (1, 5, 1), (2, 6, 2), (2, 7, 4), (3, 1, 8), (3, NULL, 16), (9, 9, 32);
INSERT INTO by_expr VALUES (1, 1), (3, 1);
INSERT INTO by_int VALUES (20230505, 1), (20240614, 2), (20240615, 4), (20241231, 8);
SELECT * FROM restock.refresh_mview() WHERE mview::text LIKE 'v\_%' ORDER BY mview::text;
SELECT DISTINCT staleness, wrong(mview) FROM restock.mviews;
SELECT bounds(mview) FROM restock.mviews WHERE mview::text LIKE 'v\_%' ORDER BY 1;
INSERT INTO by_hash VALUES (1, 2);
SELECT * FROM restock.refresh_mview('v_divided');

-- A view's table with a foreign key is refreshed row by row, and the key holds.
CREATE TABLE keys (k text PRIMARY KEY);
INSERT INTO keys VALUES ('a'), ('z');
ALTER TABLE v_list ADD FOREIGN KEY (k) REFERENCES keys;
CREATE TABLE by_list_c PARTITION OF by_list FOR VALUES IN ('c');
CREATE TABLE v_list_c PARTITION OF v_list FOR VALUES IN ('c');
INSERT INTO by_list VALUES ('a', 1), ('c', 1);
SELECT * FROM restock.refresh_mview('v_list');
INSERT INTO keys VALUES ('c');
SELECT * FROM restock.refresh_mview('v_list');
SELECT staleness, wrong(mview) FROM restock.mviews WHERE mview = 'v_list'::regclass;
