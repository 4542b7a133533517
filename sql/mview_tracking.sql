-- Every route by which a table can change makes a view stale, and no other does.
CREATE EXTENSION pg_restock;
SET client_min_messages = warning;
SET datestyle = ISO;
\set VERBOSITY terse

CREATE TABLE categories (id int PRIMARY KEY, name text);
CREATE TABLE products (id int PRIMARY KEY, category int, name text, note text);
CREATE TABLE sales (id int, day int, product int REFERENCES products ON DELETE CASCADE ON UPDATE CASCADE,
                    amount numeric, note text, UNIQUE (id, day)) PARTITION BY RANGE (day);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (10) TO (20);
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM (20) TO (30);
CREATE TABLE sales_3 (note text, amount numeric, product int, day int, id int);
ALTER TABLE sales ATTACH PARTITION sales_3 FOR VALUES FROM (30) TO (40);
INSERT INTO categories VALUES (1, 'c1'), (2, 'c2'), (3, 'c3');
INSERT INTO products VALUES (1, 1, 'p1'), (2, 1, 'p2'), (3, 2, 'p3'), (4, 3, 'p4');
INSERT INTO sales VALUES (1, 11, 1, 1), (2, 21, 2, 2), (3, 31, 3, 3), (4, 32, 1, 4);
CREATE FUNCTION inner_rate() RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT 2';
CREATE FUNCTION taxed(numeric) RETURNS numeric IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 * inner_rate(); END';

CREATE VIEW q AS
SELECT day, c.name, sum(taxed(amount)) AS total
FROM sales s JOIN products p ON p.id = s.product LEFT JOIN categories c ON c.id = p.category GROUP BY 1, 2;
SELECT restock.create_mview('v', $$
    SELECT day, c.name, sum(taxed(amount)) AS total
    FROM sales s JOIN products p ON p.id = s.product LEFT JOIN categories c ON c.id = p.category GROUP BY 1, 2 $$);

-- Names the stale partitions, and checks that a refresh then gives the query's rows. Undoes it all.
CREATE FUNCTION stale_after(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    stale text;
BEGIN
    EXECUTE change;
    SELECT coalesce(string_agg(coalesce(partition::text, 'new'), ' ' ORDER BY partition::text), 'none')
    INTO stale FROM restock.mview_partitions WHERE mview = 'v'::regclass AND staleness <> 'fresh';
    PERFORM restock.refresh_mview('v');
    ASSERT (SELECT staleness FROM restock.mviews WHERE mview = 'v'::regclass) = 'fresh';
    ASSERT NOT EXISTS ((TABLE v EXCEPT ALL TABLE q) UNION ALL (TABLE q EXCEPT ALL TABLE v));
    RAISE SQLSTATE 'RS000';
EXCEPTION WHEN SQLSTATE 'RS000' THEN
    RETURN stale;
END $$;

SELECT name, stale_after(change) FROM (VALUES
    ('insert', 'INSERT INTO sales VALUES (9, 12, 1, 1)'),
    ('insert into a leaf', 'INSERT INTO sales_3 (day, product, amount) VALUES (33, 1, 1)'),
    ('update', 'UPDATE sales SET amount = 9 WHERE id = 2'),
    ('update of no row', 'UPDATE sales SET amount = 9 WHERE id = 0'),
    ('delete', 'DELETE FROM sales_3 WHERE id = 3'),
    ('row movement', 'UPDATE sales SET day = 35 WHERE id = 1'),
    ('on conflict', 'INSERT INTO sales VALUES (2, 21, 2, 5) ON CONFLICT (id, day) DO UPDATE SET amount = 7'),
    ('merge', 'MERGE INTO sales s USING (VALUES (1), (8)) n(id) ON s.id = n.id
               WHEN MATCHED THEN UPDATE SET day = 25 WHEN NOT MATCHED THEN INSERT VALUES (8, 38, 1, 1)'),
    ('cascaded delete', 'DELETE FROM products WHERE id = 2'),
    ('cascaded update', 'UPDATE products SET id = 9 WHERE id = 3'),
    ('replica role', 'SET LOCAL session_replication_role = replica; DELETE FROM sales WHERE id = 1'),
    ('truncate a leaf', 'TRUNCATE sales_2'),
    ('truncate the fact', 'TRUNCATE sales'),
    ('detach', 'ALTER TABLE sales DETACH PARTITION sales_1'),
    ('drop', 'DROP TABLE sales_2'),
    ('attach', 'CREATE TABLE s (LIKE sales); INSERT INTO s VALUES (9, 41, 1, 1);
                ALTER TABLE sales ATTACH PARTITION s FOR VALUES FROM (40) TO (50)'),
    ('attach an empty table', 'CREATE TABLE s PARTITION OF sales FOR VALUES FROM (40) TO (50)'),
    ('default partition', 'CREATE TABLE s PARTITION OF sales DEFAULT; INSERT INTO sales VALUES (9, NULL, 1, 1)'),
    ('write while detached', 'ALTER TABLE sales DETACH PARTITION sales_1; UPDATE sales_1 SET amount = 0;
                              ALTER TABLE sales ATTACH PARTITION sales_1 FOR VALUES FROM (10) TO (20)'),
    ('change of type', 'ALTER TABLE sales ALTER note TYPE int USING 1'),
    ('triggers disabled', 'ALTER TABLE sales_2 DISABLE TRIGGER USER'),
    ('write while disabled', 'ALTER TABLE sales_2 DISABLE TRIGGER USER; DELETE FROM sales_2;
                              ALTER TABLE sales_2 ENABLE TRIGGER USER'),
    ('triggers dropped', $$DO 'DECLARE t name; BEGIN FOR t IN SELECT tgname FROM pg_trigger
        WHERE tgrelid = ''products''::regclass AND NOT tgisinternal
        LOOP EXECUTE format(''DROP TRIGGER %I ON products'', t); END LOOP; END'$$),
    ('replaced function', $$CREATE OR REPLACE FUNCTION taxed(numeric) RETURNS numeric IMMUTABLE RETURN $1$$),
    ('replaced callee', $$CREATE OR REPLACE FUNCTION inner_rate() RETURNS numeric IMMUTABLE RETURN 3$$),
    ('write to the view', 'UPDATE v SET total = 0 WHERE day = 21'),
    ('truncate the view', 'TRUNCATE v_3'),
    ('drop part of the view', 'DROP TABLE v_1'),
    ('used column', $$UPDATE products SET category = 2 WHERE id = 1$$),
    ('unused column', $$UPDATE products SET name = 'x', note = 'y'$$),
    ('unused key', $$UPDATE products SET category = 1 WHERE id = 4$$),
    ('new dimension row', $$INSERT INTO products VALUES (5, 1, 'p5')$$),
    ('outer dimension', $$UPDATE categories SET name = 'x' WHERE id = 2$$),
    ('outer dimension, unused', $$DELETE FROM categories WHERE id = 3$$),
    ('outer dimension, new key', $$UPDATE categories SET id = 7 WHERE id = 2$$),
    ('truncate a dimension', 'TRUNCATE categories'),
    ('harmless DDL', 'CREATE INDEX ON sales (product); ALTER TABLE sales ADD extra int DEFAULT 1; ANALYZE sales;
                      GRANT SELECT ON sales_1 TO PUBLIC; ALTER FUNCTION taxed COST 5'),
    ('another view', $$SELECT restock.create_mview('w', 'SELECT name FROM products')$$),
    ('rolled back', $$DO 'BEGIN DELETE FROM sales; TRUNCATE categories; ALTER TABLE sales DISABLE TRIGGER USER;
                          RAISE EXCEPTION ''undo''; EXCEPTION WHEN raise_exception THEN END'$$),
    ('again after a rollback', $$DO 'BEGIN DELETE FROM sales_1; RAISE EXCEPTION ''undo'';
                                     EXCEPTION WHEN raise_exception THEN DELETE FROM sales_1; END'$$),
    ('write, refresh, write', $$UPDATE sales_1 SET amount = 5; UPDATE categories SET name = 'a' WHERE id = 2;
        SELECT restock.refresh_mview('v');
        UPDATE sales_1 SET amount = 6; UPDATE categories SET name = 'b' WHERE id = 2$$),
    ('truncate, load, refresh, truncate', $$TRUNCATE sales_1; INSERT INTO sales VALUES (1, 11, 1, 1);
        SELECT restock.refresh_mview('v'); TRUNCATE sales_1$$)
) t(name, change);

COPY sales_2 (day, product, amount) FROM stdin;
22	1	1
\.
COPY sales (day, product, amount) FROM stdin;
33	1	1
\.
SELECT stale_after('SELECT');
-- A statement logs a leaf once, and a refresh empties the log.
INSERT INTO sales SELECT g, 10 + g % 30, 1, 1 FROM generate_series(100, 1100) g;
SELECT count(*) FROM restock.mview_log;
SELECT method FROM restock.refresh_mview('v');
SELECT count(*) FROM restock.mview_log;

-- A column that the view uses cannot be replaced under it.
ALTER TABLE sales ALTER amount TYPE int;
BEGIN;
ALTER TABLE sales DROP amount CASCADE, ADD amount numeric;
SELECT count(*) FROM restock.mviews;
ROLLBACK;
SELECT restock.drop_mview('v');

-- Other things that a result depends on.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE moods AS SELECT 'low'::mood AS m;
CREATE TABLE parent (n int);
CREATE TABLE child () INHERITS (parent);
CREATE TABLE whole AS SELECT 1 AS a;
CREATE VIEW plain AS SELECT 1 AS n;
SELECT count(restock.create_mview(name, query)) FROM (VALUES
    ('labels', 'SELECT m::text FROM moods'), ('family', 'SELECT sum(n) FROM parent'),
    ('whole_rows', 'SELECT row_to_json(w)::text FROM whole w'), ('through', 'TABLE plain')) t(name, query);
ALTER TYPE mood RENAME VALUE 'low' TO 'blue';
INSERT INTO child VALUES (1);
ALTER TABLE whole ADD b int;
CREATE OR REPLACE VIEW plain AS SELECT 2 AS n;
SELECT mview, staleness, reason FROM restock.mview_partitions ORDER BY mview::text;
SELECT count(*) FROM restock.refresh_mview();
CREATE TABLE child_2 () INHERITS (parent);
INSERT INTO child_2 VALUES (10);
SELECT method FROM restock.refresh_mview('family');
INSERT INTO child_2 VALUES (100);
SELECT method FROM restock.refresh_mview('family');
SELECT * FROM labels, family, whole_rows, through;
DROP TABLE labels, family, whole_rows, through;

-- What cannot be tracked is never fresh, and says why.
CREATE ROLE regress_tracking;
GRANT CREATE ON SCHEMA public TO regress_tracking;
CREATE UNLOGGED TABLE volatile_rows AS SELECT 1 AS n;
CREATE FOREIGN DATA WRAPPER nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
CREATE FOREIGN TABLE remote (n int) SERVER nowhere;
CREATE MATERIALIZED VIEW native AS SELECT 1 AS n;
CREATE FUNCTION stable_lookup() RETURNS bigint STABLE RETURN (SELECT count(*) FROM whole);
CREATE FUNCTION lying_lookup() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM whole); END';
CREATE TABLE secured AS SELECT generate_series(1, 4) AS n;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON secured USING (n < 3);
GRANT SELECT ON ALL TABLES IN SCHEMA public TO regress_tracking;
GRANT TRIGGER ON volatile_rows, secured TO regress_tracking;
SET ROLE regress_tracking;
SELECT count(restock.create_mview(name, query)) FROM (VALUES
    ('u_unlogged', 'TABLE volatile_rows'), ('u_native', 'TABLE native'), ('u_stable', 'SELECT stable_lookup()'),
    ('u_lying', 'SELECT lying_lookup()'), ('u_rights', 'SELECT day, count(*) FROM sales GROUP BY 1'),
    ('u_secured', 'SELECT sum(n) FROM secured'), ('u_catalog', 'SELECT min(amname) FROM pg_am'),
    ('u_setting', $$SELECT current_setting('work_mem')$$)) t(name, query);
CREATE TABLE u_foreign (n int);
SELECT restock.create_mview('u_foreign', 'TABLE remote', prebuilt => true);
SELECT DISTINCT mview::text, staleness, reason FROM restock.mview_partitions ORDER BY 1;
SELECT * FROM restock.explain_mview('u_unlogged') WHERE capability = 'change_tracking';
TABLE u_secured;
SELECT * FROM restock.refresh_mview('u_rights');
SELECT restock.consider_fresh('u_stable', verify => true);
SELECT staleness FROM restock.mviews WHERE mview = 'u_stable'::regclass;
SELECT method FROM restock.refresh_mview('u_stable');
RESET ROLE;
GRANT TRIGGER ON sales TO regress_tracking;
SELECT * FROM restock.refresh_mview('u_rights');
SELECT staleness FROM restock.mviews WHERE mview = 'u_rights'::regclass;
DROP OWNED BY regress_tracking;
DROP ROLE regress_tracking;
SELECT count(*) FROM restock.mviews;
