-- Query rewrite takes from a view only what is fresh, and only for roles that may read the tables.
\set ECHO none
\i sql/include/rewrite.sql
\set ECHO all

SELECT restock.create_mview('monthly', $$
    SELECT date_trunc('month', day)::date AS month, name, count(*), sum(amount)
    FROM sales JOIN products USING (prod_id) GROUP BY 1, 2 $$);
\set total 'SELECT count(*), sum(amount) FROM sales'
PREPARE total AS :total;
PREPARE named(text) AS SELECT count(*) FROM sales JOIN products USING (prod_id) WHERE name = $1;
PREPARE since(date) AS SELECT count(*) FROM sales WHERE day >= $1;
SELECT scanned('EXECUTE total');
EXECUTE total;
SELECT scanned($$EXECUTE since('2024-03-01')$$), scanned($$EXECUTE since('2024-03-02')$$);
SET plan_cache_mode = force_generic_plan;
SELECT scanned($$EXECUTE named('milk')$$);

-- A cached plan sees the transaction's own writes, and their rollback.
BEGIN;
DELETE FROM sales WHERE day = '2024-02-10';
SELECT scanned('EXECUTE total'), scanned($$EXECUTE named('milk')$$);
EXECUTE total;
EXECUTE named('milk');
ROLLBACK;
SELECT scanned('EXECUTE total');
EXECUTE named('milk');
RESET plan_cache_mode;

-- A cursor keeps its snapshot, and a function's plans follow its writes.
BEGIN;
DECLARE early SCROLL CURSOR FOR :total;
DELETE FROM sales WHERE day = '2024-02-10';
FETCH early;
FETCH FIRST FROM early;
DO $$ BEGIN
    FOR i IN 1..2 LOOP
        RAISE NOTICE '%', (SELECT count(*) FROM sales);
        DELETE FROM sales WHERE day = '2024-03-10';
    END LOOP;
END $$;
ROLLBACK;

-- Stale and new ranges come from the fact.
UPDATE sales SET amount = 0 WHERE day = '2024-02-10';
CREATE TABLE sales_4 PARTITION OF sales FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
INSERT INTO sales (day, prod_id, amount) VALUES ('2024-04-02', 1, 5);
SELECT tried(:'total');
SELECT tried($$SELECT sum(amount) FROM sales WHERE day < '2024-02-01'$$);

-- The levels
SET restock.query_rewrite_integrity = stale_tolerated;
SELECT tried(:'total');
SELECT restock.consider_fresh('monthly', 'monthly_2');
SET restock.query_rewrite_integrity = trusted;
SELECT scanned('EXECUTE total');
RESET restock.query_rewrite_integrity;
SELECT tried(:'total');
SELECT method FROM restock.refresh_mview('monthly', 'complete');
SELECT scanned('EXECUTE total');
SET restock.query_rewrite = off;
SELECT scanned('EXECUTE total');
SELECT tried(:'total');
SET restock.query_rewrite = on;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT scanned('EXECUTE total');
SELECT tried(:'total');
COMMIT;

-- A refresh is never answered from a view, at any level.
SELECT restock.create_mview('spread', 'SELECT DISTINCT count(*) FROM sales');
DELETE FROM sales WHERE day = '2024-01-10';
SET restock.query_rewrite_integrity = stale_tolerated;
SELECT method FROM restock.refresh_mview('spread');
TABLE spread;
RESET restock.query_rewrite_integrity;
SELECT restock.drop_mview('spread');

-- Nor is the check of a foreign key.
CREATE TABLE orders AS SELECT prod_id, repeat('x', 200) FROM sales LIMIT 2000;
SELECT restock.create_mview('ordered', 'SELECT prod_id FROM ONLY orders');
INSERT INTO orders VALUES (99);
ANALYZE orders, ordered;
BEGIN;
SET LOCAL restock.query_rewrite_integrity = stale_tolerated;
SELECT scanned('SELECT prod_id FROM ONLY orders LEFT JOIN products p USING (prod_id) WHERE p.prod_id IS NULL');
ALTER TABLE orders ADD FOREIGN KEY (prod_id) REFERENCES products;
ROLLBACK;
DROP TABLE ordered, orders;
CREATE TABLE kinds (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE kinds_1 PARTITION OF kinds FOR VALUES IN (1);
CREATE TABLE kinds_2 PARTITION OF kinds FOR VALUES IN (2);
INSERT INTO kinds VALUES (1), (2);
CREATE TABLE orders (id int REFERENCES kinds, padding text);
INSERT INTO orders SELECT 1, repeat('x', 200) FROM generate_series(1, 2000);
SELECT restock.create_mview('ordered', 'SELECT id FROM ONLY orders');
INSERT INTO orders VALUES (2);
ANALYZE orders, ordered;
BEGIN;
SET LOCAL restock.query_rewrite_integrity = stale_tolerated;
SELECT scanned('SELECT id FROM ONLY orders JOIN kinds_2 USING (id)');
\set VERBOSITY sqlstate
ALTER TABLE kinds DETACH PARTITION kinds_2;
\set VERBOSITY default
ROLLBACK;
DROP TABLE ordered, orders, kinds;

-- A join that the query lacks must have lost no row, whatever its foreign key says.
SET session_replication_role = replica;
INSERT INTO sales (day, prod_id, amount) VALUES ('2024-01-02', 9, 5);
RESET session_replication_role;
SELECT method FROM restock.refresh_mview('monthly');
SELECT tried(:'total');
DELETE FROM sales WHERE prod_id = 9;
SELECT method FROM restock.refresh_mview('monthly');
ALTER TABLE sales DROP CONSTRAINT sales_prod_id_fkey;
SELECT tried(:'total');
SELECT restock.drop_mview('monthly');
SELECT restock.create_mview('by_category', $$SELECT c.name, prod_id, count(*)
    FROM sales JOIN products USING (prod_id) JOIN categories c USING (cat_id) GROUP BY 1, 2$$);
\set joined 'SELECT count(*) FROM sales JOIN products USING (prod_id)'
SELECT tried(:'joined');
ALTER TABLE products DROP CONSTRAINT products_cat_id_fkey,
    ADD CONSTRAINT category FOREIGN KEY (cat_id) REFERENCES categories NOT VALID;
SET restock.query_rewrite_integrity = trusted;
SELECT tried(:'joined');
SELECT restock.rely('products', 'category');
SELECT tried(:'joined');
RESET restock.query_rewrite_integrity;
SELECT tried(:'joined');
SELECT restock.drop_mview('by_category');

-- Weeks straddle the fact's partitions, so one of those feeds both sides below.
SELECT restock.create_mview('weekly', $$SELECT date_trunc('week', day)::date AS week, count(*), sum(amount)
    FROM sales GROUP BY 1$$, keep_history => true);

-- History answers nothing, at any level, even when its period gets a partition again.
DROP TABLE sales_1;
SELECT method FROM restock.refresh_mview('weekly');
SELECT tried(:'total');
SET restock.query_rewrite_integrity = stale_tolerated;
SELECT tried(:'total');
RESET restock.query_rewrite_integrity;
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
SELECT tried(:'total');
SELECT restock.drop_mview('weekly');
SELECT scanned('EXECUTE total');

-- Rights are those on the query's tables, columns and functions.
CREATE FUNCTION doubled(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 2 * $1; END';
REVOKE EXECUTE ON FUNCTION doubled FROM PUBLIC;
SELECT restock.create_mview('sums', $$SELECT channel, count(*), sum(amount), sum(doubled(quantity)) AS twice
    FROM sales GROUP BY ROLLUP (1)$$);
CREATE ROLE regress_rewrite_reader;
CREATE ROLE regress_rewrite_analyst;
GRANT SELECT ON sums TO regress_rewrite_reader;
SELECT scanned('EXECUTE total');
SET ROLE regress_rewrite_reader;
EXECUTE total;
SELECT restock.explain_rewrite(:'total');
RESET ROLE;
REVOKE SELECT ON sums FROM regress_rewrite_reader;
GRANT SELECT (channel, quantity) ON sales TO regress_rewrite_reader;
SET ROLE regress_rewrite_reader;
SELECT tried('SELECT channel, count(*) FROM sales GROUP BY 1');
EXECUTE total;
SELECT sum(doubled(quantity)) FROM sales;
RESET ROLE;

-- A plain view that is merged into the query keeps its own rights.
CREATE VIEW everything AS SELECT * FROM sales;
SET ROLE regress_rewrite_reader;
SELECT sum(amount) FROM everything;
RESET ROLE;
GRANT SELECT ON everything TO regress_rewrite_reader;
SET ROLE regress_rewrite_reader;
SELECT tried('SELECT sum(amount) FROM everything');
RESET ROLE;

-- Row security turns rewrite off for those to whom it applies.
GRANT SELECT ON sales TO regress_rewrite_reader;
ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
CREATE POLICY web ON sales USING (channel = 'web');
SELECT method FROM restock.refresh_mview('sums');
SELECT scanned('EXECUTE total');
SET ROLE regress_rewrite_reader;
SELECT scanned('EXECUTE total');
SELECT tried(:'total');
RESET ROLE;
ALTER TABLE sales DISABLE ROW LEVEL SECURITY;
SELECT method FROM restock.refresh_mview('sums');

-- A view of a role that only reads the fact answers nobody else's queries.
GRANT SELECT, TRIGGER ON sales TO regress_rewrite_analyst;
GRANT EXECUTE ON FUNCTION doubled TO regress_rewrite_analyst;
ALTER TABLE sums OWNER TO regress_rewrite_analyst;
SELECT tried(:'total');
SET ROLE regress_rewrite_analyst;
SELECT tried(:'total');
RESET ROLE;
DROP TABLE sums;

-- Nor does one whose tables it cannot track, at any level.
REVOKE TRIGGER ON sales FROM regress_rewrite_analyst;
GRANT CREATE ON SCHEMA public TO regress_rewrite_analyst;
SET ROLE regress_rewrite_analyst;
SELECT restock.create_mview('blind', :'total');
SET restock.query_rewrite_integrity = stale_tolerated;
SELECT tried(:'total');
RESET ROLE;
DROP TABLE blind;
DROP OWNED BY regress_rewrite_reader, regress_rewrite_analyst;
DROP ROLE regress_rewrite_reader, regress_rewrite_analyst;

-- A publish adds the partitions that its rows need, and not those that a stale view knows of.
RESET ROLE;
CREATE TABLE feed AS SELECT date '2024-03-05' AS day FROM generate_series(1, 3000);
SELECT restock.create_mview('feed_days', 'SELECT day, count(*) FROM feed GROUP BY 1');
INSERT INTO feed VALUES ('2024-01-05');
ANALYZE feed;
CREATE TABLE windowed (day date) PARTITION BY RANGE (day);
SELECT restock.set_window('windowed', '1 month');
SET restock.query_rewrite_integrity = stale_tolerated;
SELECT published FROM restock.publish('windowed', 'feed');

-- A loop whose query was rewritten to a view can refresh that view, and keeps its own rows.
RESET restock.query_rewrite_integrity;
CREATE TABLE visits (day date, page int) PARTITION BY RANGE (day);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE visits_2 PARTITION OF visits FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
INSERT INTO visits SELECT date '2024-01-01' + n % 60, n % 120 FROM generate_series(1, 12000) n;
ANALYZE visits;
\set by_day 'SELECT day, count(*) FROM visits GROUP BY 1'
\set by_page 'SELECT page, count(*) FROM visits GROUP BY 1'
SELECT restock.create_mview('by_day', :'by_day'), restock.create_mview('by_page', :'by_page');
CREATE FUNCTION total_while_refreshing(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    r record;
    total bigint := 0;
BEGIN
    FOR r IN EXECUTE query LOOP
        IF total < 300 THEN
            INSERT INTO visits VALUES ('2024-01-31', 100), ('2024-02-29', 119);
            PERFORM restock.refresh_mview('by_day'), restock.refresh_mview('by_page');
        END IF;
        total := total + r.count;
    END LOOP;
    RETURN total;
END $$;
SELECT scanned(:'by_day'), scanned(:'by_page');
SELECT count(*) AS before FROM visits \gset
SELECT total_while_refreshing(:'by_day') = :before;
SELECT count(*) AS before FROM visits \gset
SELECT total_while_refreshing(:'by_page') = :before;
SELECT tried(:'by_day');
SELECT tried(:'by_page');
-- So can a publish, which adds a partition to the view.
CREATE TABLE visits_3 PARTITION OF visits FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
BEGIN;
DECLARE pages CURSOR FOR :by_page;
DECLARE days CURSOR FOR :by_day;
SELECT refreshed FROM restock.publish('visits', $$ SELECT date '2024-03-01' AS day, 500 AS page $$);
FETCH ALL pages \g /dev/null
\echo :ROW_COUNT
COMMIT;
SELECT tried(:'by_day');
SELECT tried(:'by_page');
