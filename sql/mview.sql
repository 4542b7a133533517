-- Creating, refreshing and dropping views, as an owner who is no superuser.
CREATE EXTENSION pg_restock;
CREATE ROLE regress_mview_owner;
CREATE ROLE regress_mview_other;
CREATE SCHEMA dw AUTHORIZATION regress_mview_owner;
GRANT USAGE, CREATE ON SCHEMA dw TO regress_mview_other;
SET ROLE regress_mview_owner;
SET search_path = dw;
SET datestyle = ISO;
\set VERBOSITY terse

CREATE TABLE products (id int PRIMARY KEY, name text, note text);
INSERT INTO products SELECT g, 'p' || g FROM generate_series(1, 5) g;
CREATE TABLE sales (day date NOT NULL, product int, amount numeric) PARTITION BY RANGE (day);
CREATE TABLE sales_01 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE sales_02 PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE sales_03 PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
INSERT INTO sales SELECT '2024-01-01'::date + g % 91, 1 + g % 3, g FROM generate_series(1, 910) g;

CREATE VIEW state AS
SELECT mview, partition, staleness, reason FROM restock.mview_partitions
ORDER BY mview::text, partition::text;
\i sql/include/wrong.sql

SELECT restock.create_mview('daily', $$
    SELECT day, p.name, sum(amount) AS total FROM sales s JOIN products p ON p.id = s.product
    GROUP BY 1, 2 $$);
CREATE UNIQUE INDEX ON daily (day, name);
SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class
WHERE relname LIKE 'daily%' AND relkind IN ('r', 'p') ORDER BY 1;
SELECT mview, staleness, stale_partitions, last_refresh IS NOT NULL AS refreshed, wrong(mview)
FROM restock.mviews;
SELECT * FROM restock.explain_mview('daily');
SELECT * FROM restock.refresh_mview('daily');

-- Only what changed is recomputed.
INSERT INTO sales VALUES ('2024-02-10', 4, 1);
TABLE state;
SELECT * FROM restock.refresh_mview('daily');
SELECT staleness, wrong(mview) FROM restock.mviews;
SELECT * FROM restock.refresh_mview('daily', 'complete');

-- Dimensions: unused columns and unused keys do not matter.
UPDATE products SET note = 'x';
UPDATE products SET name = name;
INSERT INTO products VALUES (6, 'p6');
UPDATE products SET name = 'five' WHERE id = 5;
SELECT staleness FROM restock.mviews;
SELECT * FROM restock.refresh_mview();
UPDATE products SET name = 'four' WHERE id = 4;
TABLE state;
SELECT * FROM restock.refresh_mview();
-- A new row does matter where a fact row was waiting for it.
INSERT INTO sales VALUES ('2024-03-10', 7, 1);
SELECT * FROM restock.refresh_mview();
INSERT INTO products VALUES (7, 'p7');
TABLE state;
SELECT * FROM restock.refresh_mview();
SELECT staleness, wrong(mview) FROM restock.mviews;

-- The view rolls with the fact.
SELECT restock.add_partition('sales', 'sales_04', '2024-05-01');
SELECT staleness FROM restock.mviews;
INSERT INTO sales VALUES ('2024-04-10', 1, 1);
SELECT restock.drop_partition('sales_01');
TABLE state;
SELECT * FROM restock.refresh_mview();
TABLE state;
SELECT wrong('daily'), count(*) AS indexes FROM pg_index WHERE indrelid = 'daily_04'::regclass;

-- consider_fresh, on a partition and on the view, leaves refresh by partition working.
UPDATE sales SET amount = amount WHERE day IN ('2024-02-02', '2024-03-03');
SELECT restock.consider_fresh('daily', 'daily_02');
TABLE state;
SELECT restock.consider_fresh('daily');
SELECT staleness FROM restock.mviews;
SELECT restock.consider_fresh('daily', verify => true);
SELECT staleness FROM restock.mviews;
UPDATE sales SET amount = amount + 1 WHERE day = '2024-03-03';
SELECT restock.consider_fresh('daily', verify => true);
SELECT restock.consider_fresh('daily', 'sales_02');
SELECT * FROM restock.refresh_mview();

-- A prebuilt table: other bounds, another column order, and a limit on a column.
CREATE TABLE monthly (total numeric(12, 2), junk int, month date) PARTITION BY RANGE (month);
ALTER TABLE monthly DROP junk;
CREATE TABLE monthly_q1 PARTITION OF monthly FOR VALUES FROM ('2024-01-01') TO ('2024-04-01');
CREATE TABLE monthly_q2 PARTITION OF monthly FOR VALUES FROM ('2024-04-01') TO ('2024-07-01');
INSERT INTO monthly SELECT sum(amount), date_trunc('month', day)::date FROM sales GROUP BY 2;
SELECT restock.create_mview('monthly', 'SELECT day AS month FROM sales', prebuilt => true);
SELECT restock.create_mview('monthly', 'SELECT day AS month, 1 AS total FROM sales', prebuilt => true);
SELECT restock.create_mview('monthly', $$
    SELECT date_trunc('month', day)::date AS month, sum(amount) AS total FROM sales GROUP BY 1 $$,
    prebuilt => true);
SELECT restock.create_mview('monthly', 'SELECT 1', prebuilt => true);
SELECT * FROM state WHERE mview = 'monthly'::regclass;
SELECT restock.consider_fresh('monthly', 'monthly_q2', verify => true);
INSERT INTO sales VALUES ('2024-02-10', 1, 0.5);
SELECT * FROM restock.refresh_mview('monthly');
SELECT * FROM state WHERE mview = 'monthly'::regclass;
SELECT * FROM monthly ORDER BY month;
BEGIN;
INSERT INTO sales VALUES ('2024-02-10', 1, 0.001);
SELECT * FROM restock.refresh_mview('monthly');
ROLLBACK;
BEGIN;
ALTER TABLE monthly ADD CHECK (total > 0);
INSERT INTO sales VALUES ('2024-04-10', 1, -5);
SELECT * FROM restock.refresh_mview('monthly');
ROLLBACK;
BEGIN;
ALTER TABLE monthly ADD extra int;
SELECT * FROM state WHERE mview = 'monthly'::regclass;
SELECT * FROM restock.refresh_mview('monthly');
ROLLBACK;

-- Views on views.
SELECT restock.create_mview('by_name', 'SELECT name, sum(total) AS total FROM daily GROUP BY 1');
SELECT restock.create_mview('by_day', 'SELECT day, sum(total) AS total FROM daily GROUP BY 1');
SELECT * FROM restock.refresh_mview();
INSERT INTO sales VALUES ('2024-04-11', 2, 3);
SELECT * FROM state WHERE mview::text LIKE 'by%';
SELECT * FROM restock.refresh_mview('by_day');
SELECT * FROM restock.refresh_mview();
SELECT restock.add_partition('sales', 'sales_05', '2024-06-01');
INSERT INTO sales VALUES ('2024-05-11', 2, 3);
SELECT restock.drop_partition('sales_02');
SELECT * FROM restock.refresh_mview();
SELECT mview, staleness, CASE WHEN NOT prebuilt THEN wrong(mview) END FROM restock.mviews ORDER BY mview::text;
SELECT restock.drop_mview('daily');

-- Renames and moves.
ALTER TABLE sales RENAME TO facts;
ALTER TABLE facts RENAME amount TO price;
ALTER TABLE products RENAME id TO product_id;
ALTER TABLE daily RENAME TO days;
ALTER TABLE days RENAME total TO sum;
RESET ROLE;
CREATE SCHEMA elsewhere AUTHORIZATION regress_mview_owner;
SET ROLE regress_mview_owner;
ALTER TABLE days SET SCHEMA elsewhere;
SELECT staleness, query FROM restock.mviews WHERE mview = 'elsewhere.days'::regclass;
UPDATE products SET name = 'two' WHERE product_id = 2;
SELECT * FROM restock.refresh_mview('elsewhere.days');
SELECT wrong('elsewhere.days');

-- What is refused.
SELECT restock.create_mview('v', 'SELECT random()');
SELECT restock.create_mview('v', 'SELECT * FROM facts WHERE day > now()');
SELECT restock.create_mview('v', 'SELECT * FROM facts WHERE day > current_date');
SELECT restock.create_mview('v', $$SELECT * FROM facts WHERE day > 'today'$$);
SELECT restock.create_mview('v', 'SELECT age(day) FROM facts');
SELECT restock.create_mview('v', 'SELECT current_user');
SELECT restock.create_mview('v', 'SELECT ctid AS c FROM facts');
SELECT restock.create_mview('v', 'SELECT * FROM facts TABLESAMPLE system (1)');
SELECT restock.create_mview('v', 'SELECT * FROM facts FOR UPDATE');
SELECT restock.create_mview('v', 'DELETE FROM facts');
SELECT restock.create_mview('v', 'SELECT day, day FROM facts');
SELECT restock.create_mview('pg_temp.v', 'SELECT 1');
SELECT restock.create_mview('products', 'SELECT * FROM products', prebuilt => true);
SELECT restock.create_mview('v', 'SELECT sum(price) FROM facts', keep_history => true);
SELECT restock.create_mview(NULL, 'SELECT 1');
SELECT restock.refresh_mview('facts');
SELECT restock.refresh_mview('monthly', 'fast');

-- Another role sees and changes nothing, and its writes are tracked.
GRANT INSERT ON facts TO regress_mview_other;
SELECT count(*) FROM restock.refresh_mview();
SET ROLE regress_mview_other;
SELECT (SELECT count(*) FROM restock.mviews) AS mviews, (SELECT count(*) FROM restock.mview_catalog) AS catalog;
SELECT count(*) FROM restock.mview_log;
SELECT count(*) FROM restock.mview_keys;
DELETE FROM restock.mview_catalog;
SELECT * FROM restock.mview_status('monthly');
SELECT restock.refresh_mview('monthly');
SELECT restock.consider_fresh('monthly');
SELECT restock.drop_mview('monthly');
SELECT restock.explain_mview('monthly');
SELECT restock.note_write('facts'::regclass);
SELECT restock.create_mview('v', 'SELECT * FROM facts');
SELECT count(*) FROM restock.refresh_mview();
INSERT INTO facts VALUES ('2024-05-12', 1, 1);
RESET ROLE;
SELECT mview, staleness FROM restock.mviews ORDER BY mview::text;

-- A new owner gets the definition, which then runs with that owner's rights.
ALTER TABLE monthly OWNER TO regress_mview_other;
SET ROLE regress_mview_other;
SELECT staleness, reason FROM restock.mview_partitions;
SET ROLE regress_mview_owner;
GRANT SELECT ON facts TO regress_mview_other;
SET ROLE regress_mview_other;
SELECT * FROM restock.refresh_mview();

-- Drops leave nothing behind, and a prebuilt table stays.
SELECT restock.drop_mview('monthly');
SELECT count(*) FROM monthly;
SET ROLE regress_mview_owner;
DROP TABLE by_day;
SELECT restock.drop_mview('by_name');
SELECT to_regclass('by_name');
SET client_min_messages = warning;
DROP TABLE products CASCADE;
RESET ROLE;
SELECT (SELECT count(*) FROM restock.mview_catalog) + (SELECT count(*) FROM restock.mview_log)
     + (SELECT count(*) FROM restock.mview_states) + (SELECT count(*) FROM restock.mview_keys)
     + (SELECT count(*) FROM restock.mview_watches) AS bookkeeping,
       (SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'restock%') AS triggers,
       (SELECT count(*) FROM pg_class WHERE relname LIKE '%\_query\_%') AS definitions;

DROP SCHEMA dw, elsewhere CASCADE;
DROP ROLE regress_mview_owner, regress_mview_other;
