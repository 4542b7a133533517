-- create_partition_join_view, and whose rights a partition join uses.
CREATE EXTENSION pg_restock;
CREATE ROLE regress_join_owner;
CREATE ROLE regress_join_reader;
CREATE SCHEMA dw AUTHORIZATION regress_join_owner;
GRANT USAGE ON SCHEMA dw TO regress_join_reader;
SET ROLE regress_join_owner;
SET search_path = dw, restock;
\set VERBOSITY terse

CREATE TABLE days AS SELECT generate_series(1, 3) AS day;
CREATE TABLE stock ("Shop's" varchar(5) COLLATE "POSIX", day int, quantity numeric(4, 1));
INSERT INTO stock VALUES ('a', 1, 5), ('b', 2, 7);
SELECT create_partition_join_view('filled', 'stock', '{Shop''s}', 'days', 's.day = d.day', '{quantity}');
SELECT attname, format_type(atttypid, atttypmod), attcollation::regcollation FROM pg_attribute
WHERE attrelid = 'filled'::regclass ORDER BY attnum;
TABLE filled;
EXPLAIN (COSTS OFF) TABLE filled;
SELECT count(*) FROM (SELECT f FROM filled f FOR UPDATE) locked;

-- It depends on its tables, follows renames, and survives the trip through text.
DROP TABLE days;
ALTER TABLE stock DROP COLUMN quantity;
ALTER TABLE days RENAME TO calendar;
ALTER TABLE calendar RENAME day TO number;
ALTER TABLE stock RENAME "Shop's" TO shop;
ALTER TABLE stock RENAME quantity TO amount;
SELECT 'CREATE VIEW restored AS ' || pg_get_viewdef('filled') AS command \gset
:command
SET search_path = '';
SELECT count(*), sum(quantity) FROM dw.filled NATURAL JOIN dw.restored;
SET search_path = dw, restock;
SELECT create_partition_join_view('backwards', 'stock', '{shop}', 'calendar', 's.day <= d.number', bounded => true,
    order_by => 'd.number DESC, s.amount');
TABLE backwards;
SELECT create_partition_join_view('stacked', 'filled', '{day}', 'VALUES (''a''), (''c'')', 's."Shop''s" = d.column1');
SELECT count(*), sum(quantity) FROM stacked;

SELECT create_partition_join_view('filled', 'stock', '{shop}', 'calendar', 's.day = d.number');
SELECT create_partition_join_view('bad', 'stock', '{shop}', 'SELECT 1 AS day', 's.day < d.day');
SELECT create_partition_join_view('bad', 'stock', '{shop}', 'calendar', 'true', bounded => true);
SELECT * FROM partition_join_in_view(true, '{}', '{}', false) AS j(day int);
SELECT * FROM partition_join_in_view(EXISTS (TABLE stock), '{}', '{}', false) AS j(day int);
SELECT * FROM calendar c, partition_join_in_view(
    EXISTS (SELECT FROM (SELECT c.number) s, (SELECT 1 AS day) d WHERE true), '{}', '{}', false) AS j(day int);

-- A view reads as its owner; a call reads as the caller.
CREATE VIEW called AS
    SELECT * FROM partition_join('stock', '{shop}', 'calendar', 's.day = d.number') AS j(shop text, number int);
CREATE FUNCTION open_stock() RETURNS refcursor LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE c refcursor = 'c';
BEGIN OPEN c FOR SELECT count(*) FROM called; RETURN c; END $$;
GRANT SELECT ON called, restored TO regress_join_reader;
ALTER VIEW restored SET (security_invoker);
SET ROLE regress_join_reader;
TABLE filled;
TABLE restored;
TABLE called;
EXPLAIN TABLE called;
SELECT create_partition_join_view('mine', 'stock', '{shop}', 'calendar', 's.day = d.number');
BEGIN;
SELECT open_stock();
FETCH c;
COMMIT;
SET ROLE regress_join_owner;
GRANT SELECT ON filled TO regress_join_reader;
SET ROLE regress_join_reader;
SELECT count(*) FROM filled;

-- Row security hides a key too, also from a plan that was made for another role.
SET ROLE regress_join_owner;
GRANT SELECT ON stock, calendar TO regress_join_reader;
ALTER TABLE stock ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_b ON stock USING (shop = 'b');
PREPARE counts AS SELECT (SELECT count(*) FROM called) AS called, (SELECT count(*) FROM restored) AS invoker,
    (SELECT count(*) FROM filled) AS owner;
EXECUTE counts;
SET ROLE regress_join_reader;
EXECUTE counts;

RESET ROLE;
REVOKE EXECUTE ON FUNCTION partition_join FROM PUBLIC;
SET ROLE regress_join_reader;
TABLE called;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_join_owner, regress_join_reader CASCADE;
DROP ROLE regress_join_owner, regress_join_reader;
