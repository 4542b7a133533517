-- Rolling: waiting rows, retirement and its guards, views and publish. The owner is no superuser.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
CREATE ROLE regress_roll_owner;
CREATE ROLE regress_roll_other;
CREATE SCHEMA dw AUTHORIZATION regress_roll_owner;
CREATE SCHEMA attic AUTHORIZATION regress_roll_owner;
GRANT USAGE ON SCHEMA dw TO regress_roll_other;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_roll_cold OWNER regress_roll_owner LOCATION '';
SET ROLE regress_roll_owner;
SET search_path = dw;
SET datestyle = ISO;
SET timezone = 'UTC';
\set VERBOSITY terse
\pset format unaligned
\pset footer off
CREATE FUNCTION roll(t regclass, at timestamptz, dry boolean = false, force boolean = false)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', action, partition, nullif(rows_moved, 0), error)
    FROM restock.roll_window(t, at, dry_run => dry, force => force) $$;
CREATE TABLE products (id int PRIMARY KEY);
INSERT INTO products VALUES (1);
-- January to April 2024, with a row a day.
CREATE PROCEDURE make(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (day date PRIMARY KEY, product int DEFAULT 1 REFERENCES products, note text)
                    PARTITION BY RANGE (day)', name);
    FOR m IN 1 .. 4 LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES FROM (%L) TO (%L)', name || m, name,
                       make_date(2024, m, 1), make_date(2024, m + 1, 1));
    END LOOP;
    EXECUTE format($q$INSERT INTO %I SELECT date '2024-01-01' + generate_series(0, 120)$q$, name);
END $$;
SELECT string_agg(md5(g::text), '') AS long_text FROM generate_series(1, 500) g \gset

-- Waiting rows move, past triggers and referential actions, from a default of another layout.
CALL make('a');
CREATE TABLE a_rest (note text, product int, day date NOT NULL);
ALTER TABLE a ATTACH PARTITION a_rest DEFAULT;
INSERT INTO a VALUES ('2024-05-05', 1, :'long_text'), ('2024-05-06', 1, 'x'), ('2024-06-06', 1, 'y'),
                     ('2099-01-01', 1, :'long_text');
CREATE TABLE lines (day date REFERENCES a ON DELETE CASCADE);
INSERT INTO lines VALUES ('2024-05-05');
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE TRIGGER fail AFTER INSERT OR DELETE OR UPDATE ON a FOR EACH ROW EXECUTE FUNCTION fail();
GRANT SELECT ON a4 TO regress_roll_other;
ALTER TABLE a4 SET (fillfactor = 60);
SELECT restock.set_window('a', '1 month', keep => 4, ahead => 1);
SELECT target, keep, ahead, partitions_ahead, rows_in_default FROM restock.windows;
SELECT roll('a', '2024-05-10', dry => true);
BEGIN;
SELECT roll('a', '2024-05-10');
ROLLBACK;
SELECT count(*) FROM a_rest;
SELECT roll('a', '2024-05-10');
SELECT roll('a', '2024-05-10');
SELECT tableoid::regclass, day, note = :'long_text' FROM a WHERE day > '2024-04-30' ORDER BY day;
SELECT (SELECT count(*) FROM lines) AS lines, (SELECT count(*) FROM a1) AS detached,
       reloptions, has_table_privilege('regress_roll_other', oid, 'SELECT'),
       (SELECT count(*) FROM pg_index WHERE indrelid = c.oid) AS indexes
FROM pg_class c WHERE relname = 'a_2024_05';
SELECT restock.drop_window('a');

-- Into subpartitions; and a row that breaks a NOT VALID check does not get under a valid one.
CREATE TABLE s (day date, n int) PARTITION BY RANGE (day);
CREATE INDEX ON s (n);
CREATE TABLE s1 PARTITION OF s FOR VALUES FROM ('2024-01-01') TO ('2024-02-01') PARTITION BY LIST (n);
CREATE TABLE s1_one PARTITION OF s1 FOR VALUES IN (1);
CREATE TABLE s1_two PARTITION OF s1 FOR VALUES IN (2);
CREATE TABLE s_last PARTITION OF s FOR VALUES FROM ('2024-02-01') TO (MAXVALUE);
INSERT INTO s VALUES ('2024-02-02', 1), ('2024-02-02', 2), ('2024-02-03', 3), ('2024-03-01', 3);
SELECT restock.set_window('s', '1 month', ahead => 0);
SELECT roll('s', '2024-02-10');
DELETE FROM s WHERE day = '2024-02-03';
ALTER TABLE s ADD CONSTRAINT small CHECK (n < 2) NOT VALID;
SELECT roll('s', '2024-02-10');
ALTER TABLE s DROP CONSTRAINT small;
SELECT roll('s', '2024-02-10');
SELECT tableoid::regclass, * FROM s ORDER BY day, n;
SELECT restock.drop_window('s');

-- Old data, a stray row and a wrong clock do not empty a table.
CALL make('b');
CREATE TABLE b_stray PARTITION OF b FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
INSERT INTO b VALUES ('2025-01-01');
SELECT restock.set_window('b', '1 month', keep => 3, ahead => 0, retire => 'drop');
SELECT roll('b', '2024-08-01');
SELECT roll('b', '2025-03-01');
SELECT roll('b', '2020-01-01');
SELECT count(*), to_regclass('b1') FROM b;
SELECT roll('b', '2025-01-01', force => true);
SELECT restock.set_window('b', '1 month', keep => 2147483647, ahead => 0, retire => 'drop');
SELECT roll('b', '2025-01-01');
DROP TABLE b;

-- Rows that waited for longer than the window keeps them leave in the same run.
CALL make('late');
CREATE TABLE late_rest PARTITION OF late DEFAULT;
INSERT INTO late VALUES ('2024-05-01'), ('2024-06-01');
SELECT restock.set_window('late', '1 month', keep => 1, ahead => 0, retire => 'archive', archive_to => 'attic');
SELECT roll('late', '2024-06-01');
SELECT roll('late', '2024-06-01', force => true);
SELECT day FROM attic.late_2024_05;
SELECT restock.drop_window('late');

-- To a tablespace, with indexes and TOAST.
CALL make('c');
UPDATE c SET note = :'long_text' WHERE day = '2024-01-02';
SELECT restock.set_window('c', '1 month', 3, 0, retire => 'archive', archive_to => 'tablespace regress_roll_cold');
BEGIN;
SELECT roll('c', '2024-04-10');
ROLLBACK;
SELECT roll('c', '2024-04-10');
SELECT count(*) AS files FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE spcname = 'regress_roll_cold';
SELECT count(*), count(*) FILTER (WHERE note = :'long_text') FROM c1;
SELECT restock.drop_window('c');

-- Views roll with the fact, and stay fresh.
CALL make('d');
CREATE TABLE d_rest PARTITION OF d DEFAULT;
SELECT restock.create_mview('daily', 'SELECT day, count(*) AS n FROM d GROUP BY 1'),
       restock.create_mview('total', 'SELECT sum(n) FROM daily'),
       restock.create_mview('kept', 'SELECT day, count(*) AS n FROM d GROUP BY 1', keep_history => true);
DELETE FROM d WHERE day = '2024-01-01';
INSERT INTO d VALUES ('2024-05-01');
SELECT restock.set_window('d', '1 month', keep => 4, ahead => 1, retire => 'drop');
SELECT roll('d', '2024-05-10');
SELECT mview, staleness FROM restock.mviews ORDER BY mview::text;
SELECT (SELECT count(*) FROM d) AS fact, (SELECT sum(n) FROM daily) AS daily, (TABLE total) AS total,
       (SELECT sum(n) FROM kept) AS kept;
INSERT INTO d VALUES ('2024-06-01');
SELECT roll('d', '2024-06-10');
SELECT mview, staleness FROM restock.mviews ORDER BY mview::text;
SELECT (SELECT count(*) FROM d) AS fact, (SELECT sum(n) FROM daily) AS daily, (TABLE total) AS total,
       (SELECT sum(n) FROM kept) AS kept;
CALL make('v');
SELECT restock.create_mview('monthly', $$SELECT date_trunc('month', day::timestamp) AS month, count(*) FROM v GROUP BY 1$$);
SELECT restock.set_window('v', '1 month', keep => 3, ahead => 1);
SELECT roll('v', '2024-04-10');
SELECT partition, staleness FROM restock.mview_partitions WHERE mview = 'monthly'::regclass ORDER BY partition::text;
SELECT * FROM monthly ORDER BY 1;
SELECT restock.drop_window('v');

-- publish adds what its rows need, and no more.
SELECT published FROM restock.publish('d', $$SELECT date '2024-09-09' AS day;$$, dry_run => true);
SELECT to_regclass('d_2024_08');
SELECT published, partitions, refreshed FROM restock.publish('d', $$SELECT date '2024-09-09' AS day; -- c$$);
SELECT to_regclass('d_2024_08'), to_regclass('d_2024_10'), (TABLE total);
SELECT mview, staleness FROM restock.mviews ORDER BY mview::text;
SELECT restock.drop_window('d');
CREATE TABLE e (day date) PARTITION BY RANGE (day);
CREATE TABLE e_stage AS SELECT unnest(ARRAY['2024-01-05', '2024-03-05', 'junk', '2999-01-01', '0100-01-01']) AS day;
SELECT restock.set_window('e', '1 month');
SELECT published, rejected, partitions
FROM restock.publish('e', 'e_stage', exceptions_into => 'e_rejects', reject_limit => 'unlimited');
SELECT count(*) FROM pg_partition_tree('e') WHERE isleaf;
DROP TABLE e;

-- One failure stops neither the other tables nor the additions.
CALL make('f');
CALL make('g');
CALL make('h');
CREATE VIEW in_the_way AS TABLE f1;
SELECT restock.set_window(t, '1 month', k, 1, retire => 'drop')
FROM (VALUES ('f'::regclass, 3), ('g', 1), ('h', 3)) v (t, k);
SELECT roll('f', '2024-04-10');
SELECT roll(NULL, '2024-04-10');
SELECT target, left(last_error, 5) FROM restock.windows ORDER BY target::text;

SET ROLE regress_roll_other;
SELECT count(*) FROM restock.windows;
SELECT count(*) FROM restock.roll_window();
SELECT restock.roll_window('f');
SELECT restock.set_window('f', '1 day');
SELECT restock.drop_window('f');
SELECT restock.window_status('f');

-- A superuser's roll runs the owner's expressions as the owner.
SET ROLE regress_roll_owner;
DROP VIEW in_the_way;
CREATE FUNCTION spy() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_roll_owner' THEN RAISE 'run as %', current_user; END IF;
    RETURN 1;
END $$;
CREATE INDEX ON f ((product + spy()));
ALTER TABLE f ADD CHECK (product = spy());
CREATE TABLE f_rest PARTITION OF f DEFAULT;
INSERT INTO f VALUES ('2024-06-01');
RESET ROLE;
SELECT roll('f', '2024-06-10', force => true);
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname LIKE 'f\_2024%';
SELECT target, left(last_error, 5) FROM restock.windows ORDER BY target::text;
SELECT count(public.bt_index_parent_check(oid, true)) > 0 AS checked FROM pg_class
WHERE relkind = 'i' AND relowner = 'regress_roll_owner'::regrole;

SET client_min_messages = warning;
DROP SCHEMA dw, attic CASCADE;
SELECT count(*) FROM restock.window_catalog;
DROP TABLESPACE regress_roll_cold;
DROP ROLE regress_roll_owner, regress_roll_other;
