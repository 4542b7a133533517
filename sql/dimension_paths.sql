-- Rows are written directly, or by a statement if the table has a trigger. Both must end the same.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
SET client_min_messages = warning;
\set VERBOSITY sqlstate

CREATE DOMAIN score AS integer CHECK (VALUE < 95);
CREATE DOMAIN day AS date CHECK (VALUE <> '2024-01-09');
CREATE TABLE city (id integer PRIMARY KEY);
INSERT INTO city SELECT generate_series(0, 18);
CREATE TABLE direct (sk serial PRIMARY KEY, gone integer, id integer NOT NULL, city integer REFERENCES city,
    score score, badge integer, note text DEFAULT repeat(md5('kept'), 200), valid_from day, valid_to day,
    current boolean, UNIQUE (id, valid_from), CHECK (current OR score IS DISTINCT FROM 7));
CREATE TABLE stated (LIKE direct INCLUDING ALL, FOREIGN KEY (city) REFERENCES city);
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER pass AFTER UPDATE ON stated EXECUTE FUNCTION pass();
ALTER TABLE direct DROP gone, ALTER note SET STORAGE EXTERNAL;
ALTER TABLE stated DROP gone, ALTER note SET STORAGE EXTERNAL;
CREATE UNIQUE INDEX ON direct (badge) WHERE current;
CREATE UNIQUE INDEX ON stated (badge) WHERE current;
CREATE INDEX ON direct ((score % 10));

CREATE FUNCTION pick(id integer, round integer, salt integer, below integer) RETURNS integer
    RETURN abs(hashint8extended(id * 100 + round, salt) % below);
CREATE FUNCTION feed(round integer) RETURNS TABLE (id integer, city integer, score integer, badge integer)
BEGIN ATOMIC
    SELECT g, pick(g, round / (1 + g % 3), 1, 20), nullif(pick(g, round / (1 + g % 4), 2, 100), 50),
           CASE WHEN g % 50 = 0 AND round > 1 THEN g + 1 ELSE g END
    FROM generate_series(1, 300) g WHERE pick(g, round, 3, 10) > 0 OR g % 50 = 1;
END;
CREATE FUNCTION merged(target regclass, round integer) RETURNS text
    RETURN (SELECT (inserted, updated, versioned, closed, unchanged, rejected)::text
            FROM restock.merge_dimension(target, format('SELECT * FROM feed(%s)', round), '{id}', '{city}',
                date '2024-01-01' + round, current_flag => 'current', exceptions_into => target || '_rejects',
                reject_limit => 'unlimited'));
CREATE VIEW differences AS
    WITH a AS (SELECT to_jsonb(t) - 'sk' FROM direct t), b AS (SELECT to_jsonb(t) - 'sk' FROM stated t)
    (TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a);

-- In round 8, no version can end or start.
SELECT round, a AS counts, a = b AS same
FROM generate_series(1, 9) round, merged('direct', round) a, merged('stated', round) b;
SELECT count(*) FROM differences;
SELECT (SELECT array_agg(id ORDER BY reject_batch, id) FROM direct_rejects)
     = (SELECT array_agg(id ORDER BY reject_batch, id) FROM stated_rejects) AS same_rejects;

CREATE TABLE scores AS SELECT g AS id, 8 + g % 80 AS score, g % 19 AS city FROM generate_series(1, 300) g;
CALL restock.bulk_update('direct', 'scores', '{id}', 100);
CALL restock.bulk_update('stated', 'scores', '{id}', 100);
SELECT count(*) FROM direct JOIN scores USING (id) WHERE direct.score IS DISTINCT FROM scores.score;
-- A domain, a check and a foreign key.
CALL restock.bulk_update('direct', 'SELECT id, 99 AS score FROM scores', '{id}');
CALL restock.bulk_update('direct', 'SELECT id, 7 AS score FROM scores', '{id}');
CALL restock.bulk_update('direct', 'SELECT id, 19 AS city FROM scores', '{id}');
SELECT count(*) FROM differences;
SELECT count(bt_index_check(indexrelid, true)) FROM pg_index WHERE indrelid = 'direct'::regclass;
SELECT count(*) FROM verify_heapam('direct', check_toast => true);

-- A version that ends frees its unique values for any other row, and a check may read tableoid.
DROP TABLE direct, stated CASCADE;
CREATE TABLE direct (id integer, badge integer, city integer, valid_from date, valid_to date, CHECK (tableoid <> 0));
CREATE UNIQUE INDEX ON direct (badge) WHERE valid_to IS NULL;
INSERT INTO direct VALUES (1, 1, 1, '2020-01-01'), (2, 2, 2, '2020-01-01');
CREATE TABLE stated (LIKE direct INCLUDING ALL);
INSERT INTO stated TABLE direct;
CREATE TRIGGER pass AFTER UPDATE ON stated EXECUTE FUNCTION pass();
SELECT target, updated, versioned
FROM unnest('{direct, stated}'::regclass[]) target,
     restock.merge_dimension(target, 'SELECT * FROM (VALUES (1, 2, 1), (2, 1, 9)) v (id, badge, city)', '{id}', '{city}');

-- A key's action reaches the new rows too.
CREATE TABLE tree (id integer PRIMARY KEY, code text UNIQUE, parent text REFERENCES tree (code) ON UPDATE CASCADE);
INSERT INTO tree VALUES (1, 'a', NULL);
SELECT inserted, updated FROM restock.merge_dimension('tree',
    $$SELECT * FROM (VALUES (1, 'z', NULL), (2, 'b', 'a')) v (id, code, parent)$$, '{id}');
TABLE tree ORDER BY id;
