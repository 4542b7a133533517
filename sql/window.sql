-- add_partition and drop_partition, as an owner who is no superuser.
CREATE EXTENSION pg_restock;
CREATE ROLE regress_window_owner;
CREATE ROLE regress_window_reader;
CREATE SCHEMA dw AUTHORIZATION regress_window_owner;
GRANT USAGE, CREATE ON SCHEMA dw TO regress_window_reader;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_window_space OWNER regress_window_owner LOCATION '';
SET ROLE regress_window_owner;
SET search_path = dw;
SET datestyle = ISO;
SET timezone = 'UTC';
\set VERBOSITY terse

CREATE FUNCTION parts(t regclass) RETURNS TABLE (name name, bound text) LANGUAGE sql AS $$
    SELECT relname, pg_get_expr(relpartbound, c.oid) FROM pg_partition_tree(t) p
    JOIN pg_class c ON c.oid = p.relid WHERE level > 0 ORDER BY 1 $$;

CREATE TABLE products (id int PRIMARY KEY);
CREATE TABLE sales (day date, product int REFERENCES products, note text DEFAULT 'n' CHECK (note <> ''),
                    twice int GENERATED ALWAYS AS (product * 2) STORED) PARTITION BY RANGE (day);
CREATE INDEX ON sales (product);
SELECT restock.add_partition('sales', 'sales_old', '2024-01-01');
ALTER TABLE sales_old SET (fillfactor = 70, toast.autovacuum_enabled = off), SET TABLESPACE regress_window_space,
    REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON sales_old FOR SELECT TO regress_window_reader USING (product < 3);
CREATE POLICY "all" ON sales_old AS RESTRICTIVE USING (true) WITH CHECK (product > 0);
GRANT SELECT, UPDATE (note) ON sales_old TO regress_window_reader;
SET datestyle = 'SQL, DMY';
SELECT restock.add_partition('sales', '"Sales ''24"', '01/02/2024');
SET datestyle = ISO;
SELECT restock.add_partition('sales', 'dw.sales_02', timestamp '2024-03-01');
SELECT * FROM parts('sales');
SELECT c.relowner::regrole, c.relacl[2:], c.reloptions, t.reloptions AS toast, s.spcname, c.relreplident, c.relrowsecurity
FROM pg_class c JOIN pg_class t ON t.oid = c.reltoastrelid JOIN pg_tablespace s ON s.oid = c.reltablespace
WHERE c.oid = 'sales_02'::regclass;
SELECT attacl FROM pg_attribute WHERE attrelid = 'sales_02'::regclass AND attname = 'note';
SELECT policyname, permissive, roles, cmd, qual, with_check FROM pg_policies WHERE tablename = 'sales_02' ORDER BY 1;
SELECT count(*) AS indexes FROM pg_index WHERE indrelid = 'sales_02'::regclass;
INSERT INTO sales_02 VALUES ('2024-02-02', 1);
INSERT INTO products VALUES (1);
INSERT INTO sales_02 VALUES ('2024-02-02', 1) RETURNING *;

-- Bad bounds.
SELECT restock.add_partition('sales', 'p', '2024-03-01');
SELECT restock.add_partition('sales', 'p', '2023-03-01');
SELECT restock.add_partition('sales', 'p', 'soon');
SELECT restock.add_partition('sales', 'p', 5);
SELECT restock.add_partition('sales', 'p', NULL);
SELECT restock.add_partition('sales', 'p', '2025-01-01', 1);
SELECT restock.add_partition('sales', 'sales_02', '2025-01-01');
SELECT restock.add_partition('products', 'p', 1);

-- Rows in the default partition are not lost.
CREATE TABLE sales_rest PARTITION OF sales DEFAULT;
INSERT INTO sales VALUES ('2024-04-04', 1);
SELECT restock.add_partition('sales', 'sales_03', '2024-04-01');
SELECT restock.add_partition('sales', 'sales_04', '2024-05-01');
SELECT tableoid::regclass, day, to_regclass('sales_04') FROM sales ORDER BY day;
DELETE FROM sales_rest;
SELECT restock.add_partition('sales', 'sales_last', 'MAXVALUE');
SELECT restock.add_partition('sales', 'p', '2030-01-01');

-- Several columns, an expression, and subpartitions.
CREATE TABLE events (year int, at timestamptz, region text, id int) PARTITION BY RANGE ((year + 0), at);
CREATE TABLE events_a PARTITION OF events FOR VALUES FROM (2020, MINVALUE) TO (2024, '2024-06-01 00:00+00')
    PARTITION BY LIST (region);
CREATE TABLE events_a_east PARTITION OF events_a FOR VALUES IN ('east', NULL) PARTITION BY HASH (id);
CREATE TABLE events_a_east_0 PARTITION OF events_a_east FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 50);
CREATE TABLE events_a_east_1 PARTITION OF events_a_east FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE events_a_rest PARTITION OF events_a DEFAULT;
SELECT restock.add_partition('events', 'events_b', 2025, 'MAXVALUE');
SELECT * FROM parts('events') WHERE name LIKE 'events_b%';
SELECT reloptions FROM pg_class WHERE relname = 'events_b_east_0';
\set VERBOSITY sqlstate
SELECT restock.add_partition('events', 'events_c', 'MAXVALUE', '2024-01-01');
\set VERBOSITY terse

-- Subpartitions on the same key belong to their own period.
CREATE TABLE logs (day date) PARTITION BY RANGE (day);
CREATE TABLE logs_24 PARTITION OF logs FOR VALUES FROM ('2024-01-01') TO ('2025-01-01') PARTITION BY RANGE (day);
CREATE TABLE logs_24_h1 PARTITION OF logs_24 FOR VALUES FROM ('2024-01-01') TO ('2024-07-01');
CREATE TABLE logs_24_h2 PARTITION OF logs_24 FOR VALUES FROM ('2024-07-01') TO ('2025-01-01');
SELECT restock.add_partition('logs', 'logs_25', '2026-01-01');
SELECT * FROM parts('logs_25');

-- A superuser's new partition belongs to the owner of the newest.
RESET ROLE;
SELECT restock.add_partition('events', 'events_c', 2026, 'MAXVALUE');
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname LIKE 'events_c%';

SET ROLE regress_window_reader;
SELECT restock.add_partition('events', 'events_d', 2027, 'MAXVALUE');
SELECT restock.drop_partition('events_a');
SET ROLE regress_window_owner;
SELECT restock.drop_partition('events');
SELECT restock.drop_partition('sales_02_product_idx');
SELECT restock.drop_partition(NULL);
SELECT restock.drop_partition('events_a');
SELECT count(*) FROM pg_class WHERE relname LIKE 'events_a%';

-- A partition that rows elsewhere refer to stays.
CREATE TABLE orders (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE lines (id int REFERENCES orders ON DELETE CASCADE);
SELECT restock.add_partition('orders', 'orders_1', 10), restock.add_partition('orders', 'orders_2', 20);
INSERT INTO orders VALUES (1), (11);
INSERT INTO lines VALUES (11);
SELECT restock.drop_partition('orders_1');
\set VERBOSITY sqlstate
SELECT restock.drop_partition('orders_2');
SELECT * FROM orders JOIN lines USING (id);

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA dw CASCADE;
DROP TABLESPACE regress_window_space;
DROP ROLE regress_window_owner, regress_window_reader;
