CREATE EXTENSION pg_restock;
SET datestyle = ISO;

CREATE DOMAIN percent AS integer NOT NULL CONSTRAINT percent_range CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE products (id bigint PRIMARY KEY);
CREATE TABLE shops (country text, code numeric, PRIMARY KEY (code, country)) PARTITION BY LIST (country);
CREATE TABLE shops_de PARTITION OF shops FOR VALUES IN ('de');
CREATE TABLE shops_fr PARTITION OF shops FOR VALUES IN ('fr');
INSERT INTO products VALUES (1), (2), (3);
INSERT INTO shops VALUES ('de', 1.0), ('fr', 2);

CREATE TABLE sales (
    id integer,
    day date NOT NULL,
    product smallint REFERENCES products,
    country varchar(2),
    shop integer,
    quantity integer CONSTRAINT positive CHECK (quantity > 0),
    amount numeric(6, 2) CONSTRAINT unit_price CHECK (amount / quantity < 1000),
    discount percent DEFAULT 0,
    PRIMARY KEY (id, day),
    CONSTRAINT sales_shop FOREIGN KEY (country, shop) REFERENCES shops (country, code) MATCH FULL
) PARTITION BY RANGE (day);
CREATE TABLE sales_q1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-04-01');
CREATE TABLE sales_q2 PARTITION OF sales FOR VALUES FROM ('2024-04-01') TO ('2024-07-01');
INSERT INTO sales VALUES (1, '2024-01-01', 1, 'de', 1, 1, 1);

-- A stage takes any dirt.
SELECT restock.create_stage('sales_q1', 'stage');
\d stage
CREATE TABLE dirt (LIKE stage INCLUDING DEFAULTS);
INSERT INTO dirt VALUES
    (1, '2024-01-01', 1, 'de', 1, 1, 1, 0),
    (2, '2024-01-02', NULL, NULL, NULL, NULL, NULL, 0),
    (3, NULL, 1, 'de', 1, 1, 1, NULL),
    (4, '2024-05-01', 9, 'de', 2, 1, 1, 101),
    (5, '2024-01-03', 1, 'de', NULL, 0, 1, 0),
    (6, '2024-01-04', 2, 'fr', 2, 1, 1, 0),
    (6, '2024-01-04', 3, 'fr', 2, 1, 1, 0),
    (7, '2024-01-05', 9, 'fr', 2, 1, 1, 0),
    (7, '2024-01-05', 1, 'fr', 2, 1, 1, 0),
    (8, '2025-01-01', 1, 'fr', 2, 1, 1, 0);
INSERT INTO stage TABLE dirt;

-- Against a leaf, whose own rows are leaving. The second 7 is the only valid row with that key.
SELECT * FROM restock.capture_rejects('stage', 'sales_q1', 'rejects');
SELECT id, product FROM stage ORDER BY id;
\d rejects
SELECT id, reject_batch, reject_source, reject_line, reject_record, rejected_at >= now() - '1 hour'::interval AS recent
FROM rejects ORDER BY id, product;
SELECT id, c, r FROM rejects, unnest(reject_constraints, reject_reasons) AS u (c, r) ORDER BY id, product, c;

-- Against the whole table, whose rows stay; the stage keeps its rows.
SELECT * FROM restock.capture_rejects('dirt', 'sales', 'rejects', remove => false, duplicates => 'keep_last');
SELECT id, product, reject_constraints, reject_reasons[cardinality(reject_reasons)]
FROM rejects WHERE reject_batch = 2 AND id IN (1, 6, 8) ORDER BY id;
SELECT count(*) FROM dirt;

-- Past the limit, nothing changes.
SELECT * FROM restock.capture_rejects('dirt', 'sales_q1', 'unused', reject_limit => '6');
SELECT * FROM restock.capture_rejects('dirt', 'sales_q1', 'unused', reject_limit => '69.9%');
\echo :LAST_ERROR_SQLSTATE
SELECT count(*), to_regclass('unused') FROM dirt;
SELECT rejected FROM restock.capture_rejects('dirt', 'sales_q1', 'rejects', false, '70%');

-- With nowhere to put it, the first bad row is an error.
SELECT * FROM restock.capture_rejects('dirt', 'sales_q1', NULL);
\echo :LAST_ERROR_SQLSTATE

-- A stage of text, in another order and without some columns.
CREATE TABLE texts (amount text, day text, id text, country text, shop text);
INSERT INTO texts VALUES
    ('1.005', '2024-02-01', ' 10 ', 'de', '1'),
    ('12abc', '2024-02-30', '11', 'de', '1'),
    ('123456', '2024-02-01', '12', 'deu', '1'),
    ('1', '2024-02-01', '010', 'de', '1');
SELECT * FROM restock.capture_rejects('texts', 'sales', 'text_rejects', duplicates => 'keep_first');
TABLE texts;
SELECT id, day, amount, country, discount, reject_record FROM text_rejects ORDER BY id;
SELECT id, c, r FROM text_rejects, unnest(reject_constraints, reject_reasons) AS u (c, r) ORDER BY id, c;

-- The record reads back whatever the session's formats are.
CREATE TABLE notes (note text CHECK (note IS NULL), day date, ratio float8);
CREATE TABLE note_stage (LIKE notes);
INSERT INTO note_stage VALUES ('a "b", (c) \', '2024-02-01', 0.1::float8 + 0.2), ('', NULL, NULL);
SET datestyle = 'SQL, DMY';
SET extra_float_digits = -3;
SELECT rejected FROM restock.capture_rejects('note_stage', 'notes', '"Odd; name"', false);
SET datestyle = ISO;
RESET extra_float_digits;
SELECT reject_record, reject_record IN (SELECT s::text FROM note_stage s) AS as_the_server_writes_it FROM "Odd; name";

-- The stage's own NOT VALID constraints, alone and with a target's.
ALTER TABLE dirt ADD CONSTRAINT small_id CHECK (id < 8) NOT VALID,
                 ADD CONSTRAINT known_product FOREIGN KEY (product) REFERENCES products NOT VALID;
SELECT checked, rejected FROM restock.capture_rejects('dirt', 'sales_q1', 'rejects', false);
SELECT id, reject_constraints FROM rejects
WHERE reject_batch = (SELECT max(reject_batch) FROM rejects) AND id > 6 ORDER BY id;
SELECT checked, rejected FROM restock.capture_rejects('dirt', NULL, 'own_rejects');
ALTER TABLE dirt VALIDATE CONSTRAINT small_id;
ALTER TABLE dirt VALIDATE CONSTRAINT known_product;

-- A table's rows do not conflict with themselves.
SELECT checked, rejected FROM restock.capture_rejects('sales', 'sales', 'rejects');

-- A rejects table follows its target's new columns.
ALTER TABLE notes ADD COLUMN author text NOT NULL DEFAULT 'nobody';
SELECT rejected FROM restock.capture_rejects('note_stage', 'notes', '"Odd; name"');
SELECT author, count(*) FROM "Odd; name" GROUP BY 1 ORDER BY 1;

-- Bad calls.
\set VERBOSITY terse
SELECT * FROM restock.capture_rejects(NULL, 'sales', 'rejects');
SELECT * FROM restock.capture_rejects('stage', 'products', 'r');
SELECT * FROM restock.capture_rejects('stage', 'sales', 'products');
SELECT * FROM restock.capture_rejects('stage', 'sales', 'rejects', reject_limit => '-1');
SELECT * FROM restock.capture_rejects('stage', 'sales', 'rejects', duplicates => 'keep');
SELECT * FROM restock.capture_rejects('stage', 'pg_class', 'rejects');
CREATE VIEW stage_view AS TABLE stage;
SELECT * FROM restock.capture_rejects('stage_view', 'sales', 'rejects');
ALTER TABLE rejects ALTER quantity TYPE text;
SELECT * FROM restock.capture_rejects('stage', 'sales', 'rejects');
BEGIN READ ONLY;
SELECT * FROM restock.capture_rejects('stage', 'sales', 'r');
ROLLBACK;

-- Workers find the same rejects, also in rows that this transaction wrote.
\set VERBOSITY default
CREATE TABLE big (n integer, product smallint NOT NULL REFERENCES products, amount numeric CHECK (amount >= 0));
BEGIN;
CREATE TABLE big_stage AS
SELECT g AS n, nullif(1 + g % 1000 / 333, 2)::smallint AS product, (g % 997 - 1)::numeric AS amount FROM generate_series(1, 150000) g;
SET max_parallel_maintenance_workers = 0;
SELECT checked, rejected FROM restock.capture_rejects('big_stage', 'big', 'alone', false);
SET max_parallel_maintenance_workers = 2;
SET min_parallel_table_scan_size = 0;
SELECT checked, rejected FROM restock.capture_rejects('big_stage', 'big', 'together');
COMMIT;
SELECT count(*) AS agreed, (SELECT count(*) FROM big_stage) AS accepted
FROM alone JOIN together USING (n, reject_constraints, reject_reasons, reject_source, reject_record);
INSERT INTO big TABLE big_stage;
