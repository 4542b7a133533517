-- Views under exchange_partition and publish.
CREATE EXTENSION pg_restock;
CREATE ROLE regress_publisher;
GRANT CREATE ON SCHEMA public TO regress_publisher;
SET ROLE regress_publisher;
SET datestyle = ISO;
\set VERBOSITY terse

CREATE TABLE products (id int PRIMARY KEY, name text);
INSERT INTO products VALUES (1, 'a'), (2, 'b');
CREATE TABLE sales (day date, product int REFERENCES products, amount int) PARTITION BY RANGE (day);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
SELECT restock.add_partition('sales', 'sales_2', '2024-03-01');
INSERT INTO sales SELECT date '2024-01-01' + g, 1 + g % 2, 1 FROM generate_series(0, 59) g;
SELECT count(restock.create_mview(name, query)) FROM (VALUES
    ('daily', 'SELECT day, name, sum(amount) FROM sales JOIN products ON id = product GROUP BY 1, 2'),
    ('weekly', $$SELECT date_trunc('week', day)::date AS week, sum(sum) FROM daily GROUP BY 1$$),
    ('total', 'SELECT sum(sum) FROM weekly'),
    ('names', 'SELECT count(*) FROM products')) t(name, query);
CREATE VIEW state AS
SELECT (SELECT sum(amount) FROM sales) AS fact, (TABLE total) AS total,
       array(SELECT coalesce(partition::text, 'new') FROM restock.mview_partitions WHERE staleness <> 'fresh' ORDER BY 1) AS stale;

-- A new month: the views get their partitions and their rows in the same call.
SELECT restock.add_partition('sales', 'sales_3', '2024-04-01');
CREATE VIEW march AS SELECT date '2024-03-01' + g AS day, 1 AS product, 10 AS amount FROM generate_series(0, 30) g;
SELECT refreshed FROM restock.publish('sales', 'march', dry_run => true);
TABLE state;
SELECT refreshed FROM restock.publish('sales', 'march');
TABLE state;
SELECT refreshed FROM restock.publish('sales', 'SELECT * FROM march LIMIT 2', 'replace');
TABLE state;
SELECT refreshed FROM restock.publish('sales', 'SELECT * FROM march LIMIT 1', 'append');
TABLE state;

-- Partitions that are stale for other reasons are left to a refresh.
DELETE FROM sales WHERE day = '2024-01-02';
SELECT refreshed FROM restock.publish('sales', 'march', 'replace');
TABLE state;
SELECT refreshed FROM restock.publish('sales', 'march', 'append', refresh => false);
TABLE state;
SELECT count(*) FROM restock.refresh_mview();

-- A dimension as the target.
SELECT refreshed FROM restock.publish('products', $$SELECT 3 AS id, 'c' AS name$$, 'append');
TABLE state;

-- All or nothing.
ALTER TABLE total ADD CHECK (sum < 1000);
SELECT refreshed FROM restock.publish('sales', 'SELECT day, product, 100 AS amount FROM march', 'replace');
TABLE state;

-- Exchanging back returns the old file, which may have been written to in between.
SELECT restock.create_stage('sales_1', 'stage');
BEGIN;
SELECT rows_in FROM restock.exchange_partition('sales_1', 'stage');
ROLLBACK;
TABLE state;
VACUUM FREEZE sales_1;
SELECT pg_relation_filenode('sales_1') AS file \gset
SELECT rows_in FROM restock.exchange_partition('sales_1', 'stage');
UPDATE stage SET amount = 2;
VACUUM FREEZE stage;
SELECT rows_in FROM restock.exchange_partition('sales_1', 'stage');
SELECT pg_relation_filenode('sales_1') = :file AS same_file, * FROM state;
SELECT count(*) FROM restock.refresh_mview();

-- Another role's view is left stale.
RESET ROLE;
SELECT restock.create_mview('others', 'SELECT sum(amount) FROM sales');
SET ROLE regress_publisher;
SELECT refreshed FROM restock.publish('sales', 'march', 'replace');
RESET ROLE;
TABLE state;

SET client_min_messages = warning;
DROP OWNED BY regress_publisher CASCADE;
DROP ROLE regress_publisher;
