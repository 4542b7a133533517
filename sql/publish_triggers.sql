-- Users' triggers see an ordinary INSERT.
CREATE EXTENSION pg_restock;

CREATE TABLE products (id integer PRIMARY KEY);
INSERT INTO products VALUES (1);
CREATE TABLE sales (
    n integer,
    k integer,
    product integer REFERENCES products,
    label text NOT NULL,
    amount integer CONSTRAINT positive CHECK (amount > 0),
    PRIMARY KEY (n, k)
) PARTITION BY LIST (k);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2);
CREATE TABLE audit (event text, n integer);

CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE NEW.label
        WHEN 'skip' THEN RETURN NULL;
        WHEN 'raise' THEN RAISE EXCEPTION 'not today';
        WHEN 'spoil' THEN NEW.amount := 0;
        ELSE NEW.label := coalesce(NEW.label, 'repaired');
    END CASE;
    INSERT INTO audit VALUES ('insert', NEW.n);
    RETURN NEW;
END $$;
CREATE TRIGGER meddle BEFORE INSERT ON sales_1 FOR EACH ROW EXECUTE FUNCTION meddle();

CREATE TABLE source (LIKE sales);
ALTER TABLE source ALTER label DROP NOT NULL;
INSERT INTO source VALUES
    (1, 1, 1, 'fine', 1), (2, 1, 1, NULL, 1), (3, 1, 1, 'skip', 1), (4, 1, 1, 'raise', 1), (5, 1, 1, 'spoil', 1),
    (6, 1, 9, NULL, 0), (7, 1, 1, 'twice', 1), (7, 1, 1, 'twice', 2), (8, 2, 1, NULL, 1), (9, 2, 1, 'skip', 1);

SELECT * FROM restock.publish('sales', 'source', exceptions_into => 'rejects', reject_limit => '6', dry_run => true);
SELECT count(*) FROM audit;
SELECT * FROM restock.publish('sales', 'source', exceptions_into => 'rejects', reject_limit => '6');
SELECT n, label FROM sales ORDER BY n;
SELECT n, reject_constraints, reject_reasons[1], reject_record FROM rejects ORDER BY n, amount;
SELECT * FROM audit ORDER BY n;

\set VERBOSITY terse
SELECT * FROM restock.publish('sales', $$SELECT 10 AS n, 1 AS k$$);
SELECT * FROM restock.publish('sales', $$SELECT 10 AS n, 1 AS k, 'raise' AS label$$, 'append');

-- A partition whose every new row fails keeps its old ones.
SELECT published, partitions FROM restock.publish('sales', $$SELECT 10 AS n, 1 AS k, 'raise' AS label$$, 'replace', 'rejects', '1');
SELECT count(*) FROM sales_1;

-- Statement triggers fire once, with their transition tables, and replace fires DELETE triggers.
CREATE FUNCTION count_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit SELECT TG_OP, count(*) FROM changed;
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON sales REFERENCING NEW TABLE AS changed EXECUTE FUNCTION count_rows();
CREATE TRIGGER deleted AFTER DELETE ON sales REFERENCING OLD TABLE AS changed EXECUTE FUNCTION count_rows();
TRUNCATE audit;
SELECT published, partitions
FROM restock.publish('sales', $$SELECT g AS n, 2 AS k, 'x' AS label FROM generate_series(1, 2000) g$$, 'replace');
TABLE audit;
SELECT k, count(*) FROM sales GROUP BY k ORDER BY k;

-- DELETE would cascade to rows whose keys come straight back.
CREATE TABLE returns (n integer, k integer, FOREIGN KEY (n, k) REFERENCES sales ON DELETE CASCADE);
INSERT INTO returns VALUES (1, 2);
SELECT * FROM restock.publish('sales', 'TABLE sales_2', 'replace');
TABLE returns;

-- A child that comes before its parent survives another row's failure; one whose parent fails does not.
CREATE TABLE staff (n integer PRIMARY KEY, boss integer REFERENCES staff, label text, amount integer);
CREATE TRIGGER meddle BEFORE INSERT ON staff FOR EACH ROW EXECUTE FUNCTION meddle();
SELECT published, rejected FROM restock.publish('staff',
    $$SELECT * FROM (VALUES (1, 2, ''), (2, 3, ''), (3, NULL, ''), (4, 5, ''), (5, NULL, 'raise')) v (n, boss, label)$$,
    'new', 'staff_rejects', '2');
SELECT n, reject_constraints FROM staff_rejects ORDER BY n;

-- Keys that a trigger assigns are not duplicates.
CREATE TABLE numbered (id integer PRIMARY KEY DEFAULT 0, v integer);
CREATE FUNCTION number() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.v; RETURN NEW; END';
CREATE TRIGGER number BEFORE INSERT ON numbered FOR EACH ROW EXECUTE FUNCTION number();
SELECT published FROM restock.publish('numbered', 'SELECT generate_series(1, 3) AS v');

-- The partition's bound means the same under any string setting.
CREATE TABLE paths (p text, n integer, label text, amount integer) PARTITION BY LIST (p);
CREATE TABLE paths_1 PARTITION OF paths FOR VALUES IN (E'a\\b');
CREATE TRIGGER meddle BEFORE INSERT ON paths FOR EACH ROW EXECUTE FUNCTION meddle();
INSERT INTO paths VALUES (E'a\\b', 1);
SET standard_conforming_strings = off;
SELECT published FROM restock.publish('paths', 'SELECT p, 2 AS n FROM paths', 'replace');
SELECT n FROM paths;
