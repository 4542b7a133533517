CREATE EXTENSION pg_restock;

-- Shows which rows a rule keeps, and why it rejects the others.
CREATE FUNCTION verdicts(against regclass, duplicates text = 'reject_all')
RETURNS TABLE (n integer, broken text[], reasons text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM restock.capture_rejects('stage', against, 'rejects', false, duplicates => duplicates);
    RETURN QUERY SELECT s.n, r.reject_constraints, array_to_string(r.reject_reasons, ' ')
                 FROM stage s LEFT JOIN rejects r USING (n) ORDER BY 1;
    DROP TABLE rejects;
END $$;

-- A row that loses under one key does not block a later row under another.
CREATE TABLE two_keys (n integer, a integer UNIQUE, b numeric UNIQUE);
CREATE TABLE stage (LIKE two_keys);
INSERT INTO stage VALUES (1, 1, 1.0), (2, 1, 2), (3, 3, 2.00), (4, NULL, NULL), (5, NULL, NULL);
SELECT * FROM verdicts('two_keys');
SELECT * FROM verdicts('two_keys', 'keep_first');
SELECT * FROM verdicts('two_keys', 'keep_last');
DROP TABLE stage;

-- Partial, expression and NULLS NOT DISTINCT keys; an index that cannot take the row.
CREATE TABLE users (n integer, name text, active boolean, badge integer UNIQUE NULLS NOT DISTINCT, bio text);
CREATE UNIQUE INDEX active_name ON users (lower(name)) WHERE active;
CREATE INDEX inverse_badge ON users ((100 / badge));
CREATE INDEX by_bio ON users (bio);
INSERT INTO users VALUES (0, 'Taken', true, NULL);
CREATE TABLE stage (LIKE users);
INSERT INTO stage VALUES
    (1, 'Ann', true, 1), (2, 'ANN', true, 2), (3, 'ann', false, 3), (4, 'TAKEN', true, 4),
    (5, 'Bob', true, NULL), (6, 'Cy', true, 0);
INSERT INTO stage SELECT 7, 'Di', true, 7, string_agg(md5(g::text), '') FROM generate_series(1, 120) g;
INSERT INTO stage VALUES (8, 'Ed', true, 8, repeat('x', 10000));
SELECT n, broken, right(reasons, 64) AS reason_end FROM verdicts('users');
DROP TABLE stage;

-- Exclusion is not transitive.
CREATE TABLE bookings (n integer, during int4range, CONSTRAINT no_overlap EXCLUDE USING gist (during WITH &&));
INSERT INTO bookings VALUES (0, '[100,110)');
CREATE TABLE stage (LIKE bookings);
INSERT INTO stage VALUES (1, '[1,5)'), (2, '[4,9)'), (3, '[8,12)'), (4, '[20,21)'), (5, '[105,120)'), (6, '[115,130)');
SELECT * FROM verdicts('bookings');
SELECT * FROM verdicts('bookings', 'keep_first');
DROP TABLE stage;

-- A parent may come later in the stage, or be there already. A rejected one takes its family along.
CREATE TABLE staff (n integer, id bigint PRIMARY KEY, boss integer REFERENCES staff, pay integer CHECK (pay > 0));
INSERT INTO staff VALUES (0, 100, NULL, 1);
CREATE TABLE stage (LIKE staff);
INSERT INTO stage VALUES
    (1, 1, 2, 1), (2, 2, 100, 1),
    (3, 3, 4, 1), (4, 4, 5, 1), (5, 5, 2, 0),
    (6, 6, 7, 1), (7, 7, 6, 1),
    (8, 8, 99, 0),
    (9, 9, NULL, 1), (10, 9, NULL, 1), (11, 11, 9, 1),
    (12, 12, 99, 1), (13, 12, 1, 1);
SELECT * FROM verdicts('staff');
SELECT n, broken FROM verdicts('staff', 'keep_last') WHERE n BETWEEN 9 AND 11;
DROP TABLE stage;

-- Constraints that only one leaf has, in a leaf with another column order.
CREATE TABLE kinds (id integer PRIMARY KEY);
CREATE TABLE events (n integer, region integer, kind integer) PARTITION BY LIST (region);
CREATE TABLE events_1 (kind integer NOT NULL CHECK (kind < 5) UNIQUE, region integer, n integer);
ALTER TABLE events ATTACH PARTITION events_1 FOR VALUES IN (1);
CREATE TABLE events_other PARTITION OF events DEFAULT;
ALTER TABLE events_other ADD FOREIGN KEY (kind) REFERENCES kinds NOT VALID;
CREATE TABLE stage (LIKE events);
INSERT INTO stage VALUES (1, 2, NULL), (2, 2, 1), (3, 1, NULL), (4, 1, 7), (5, 1, 1), (6, 1, 1), (7, 1, 2);
SELECT n, broken FROM verdicts('events');
DROP TABLE stage;

-- More keys than memory, and a dimension that is too sparse for a bitmap.
SET maintenance_work_mem = '1MB';
CREATE TABLE sparse (id bigint PRIMARY KEY);
INSERT INTO sparse SELECT (g - 30000) * 100000000000000 FROM generate_series(1, 60000::bigint) g;
CREATE TABLE big (id integer PRIMARY KEY, other bigint REFERENCES sparse);
CREATE TABLE stage AS
SELECT g % 70000 AS id, (g % 61000 - 30000) * 100000000000000 AS other FROM generate_series(1, 100000::bigint) g;
CREATE TABLE wanted AS
SELECT DISTINCT ON (id) * FROM stage WHERE other IN (TABLE sparse) ORDER BY id, ctid;
SELECT checked, accepted FROM restock.capture_rejects('stage', 'big', 'rejects', duplicates => 'keep_first');
SELECT count(*) AS differences FROM ((TABLE stage EXCEPT ALL TABLE wanted) UNION ALL (TABLE wanted EXCEPT ALL TABLE stage)) d;

-- Each column of one domain gives its own reason.
DROP TABLE stage, rejects;
CREATE DOMAIN natural_number AS integer CHECK (VALUE > 0);
CREATE TABLE pairs (n integer, a natural_number, b natural_number);
CREATE TABLE stage AS SELECT 1 AS n, 0 AS a, -1 AS b;
SELECT reasons FROM verdicts('pairs');

-- Nothing is left behind.
SELECT relname FROM pg_class WHERE relname LIKE 'pg\_restock%';
