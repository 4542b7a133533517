CREATE EXTENSION pg_restock;
\i sql/include/files.sql
\pset null '(null)'
\set SHOW_CONTEXT never
SET datestyle = 'ISO, MDY';

CREATE TABLE t (id int NOT NULL CHECK (id > 0), name varchar(8), day date, amount numeric(6, 2));
CREATE VIEW found AS
    SELECT string_agg(t::text, ' ' ORDER BY id) AS rows FROM t;

-- Files as people save them load like the clean one.
CREATE FUNCTION outcome(file text) RETURNS text LANGUAGE sql AS $$
    SELECT restock.load('t', file, mode => 'replace');
    TABLE found;
$$;
SELECT label, outcome(csv(content)) FROM (VALUES
    ('clean', E'id,name,day,amount\n1,a,2024-01-02,1.5\n2,"",,\n'),
    ('byte order mark', E'\uFEFFid,name,day,amount\n1,a,2024-01-02,1.5\n2,"",,\n'),
    ('CRLF', E'id,name,day,amount\r\n1,a,2024-01-02,1.5\r\n2,"",,\r\n'),
    ('CR', E'id,name,day,amount\r1,a,2024-01-02,1.5\r2,"",,\r'),
    ('CRCRLF', E'id,name,day,amount\r\r\n1,a,2024-01-02,"1.5"\r\r\n2,"",,\r\r\n'),
    ('no last newline', E'id,name,day,amount\n1,a,2024-01-02,1.5\n2,"",,'),
    ('Ctrl-Z', E'id,day,amount,name\n2,,,""\n1,2024-01-02,1.5,a\x1A'),
    ('Ctrl-Z after a quote', E'id,day,amount,name\n1,2024-01-02,1.5,a\n2,,,""\x1A\x1A'),
    ('blank rows', E'\n,,\nid,name,day,amount\n\n1,a,2024-01-02,1.5\n,,,\n \n2,"",,\n\n\x1A'),
    ('trailing delimiters', E'id,name,day,amount,,\n1,a,2024-01-02,1.5,,\n2,"",,,\n'),
    ('empty first column', E',id,name,day,amount\n,1,a,2024-01-02,1.5\n,2,"",,\n'),
    ('other header', E' Amount ,"ID",DAY, "name"\n1.5,1,2024-01-02,a\n,2,,""\n'),
    ('padded', E'id,name,day,amount\n 1 , "a" , 2024-01-02, +1.50\n2,"",,\n')) v (label, content);

-- read = loaded + rejected + discarded. Each fault rejects its own record, with every reason.
TRUNCATE t;
SELECT * FROM restock.load('t', put('dirty.csv', E'id,name,day,amount
1,"two
lines",2024-01-01,1
2,"a\nb",2024-01-01,1
3,"open,2024-01-01,1
4,ok,2024-01-01,1
5,"a"b,2024-01-01,1
6,5" disk,2024-01-01,1

7,few
8,many,2024-01-01,1,1
9,caf\\351,2024-01-01,1
10,a\\000b,2024-01-01,1
99999999999,x,2024-02-30,10000
,x,01/02/2024,12abc
-1,x,2024-01-01,NA
11,"a""b,c",2024-01-01,"1,5"
12,"a""b,c",2024-01-01,1
13,"never closed'), exceptions_into => 'rejects', reject_limit => 'unlimited');
TABLE found;
SELECT reject_source, reject_line, id, name, amount, reject_constraints, reject_record
FROM rejects ORDER BY reject_line;
SELECT reject_line, unnest(reject_reasons) FROM rejects ORDER BY reject_line;

-- A malformed record is not replayed as a row of NULLs, until it has been corrected.
CREATE TABLE loose (id serial, a int, b int);
SELECT * FROM restock.load('loose', csv(E'a,b\n1\n2\n'), exceptions_into => 'loose_rejects',
                           reject_limit => '2');
UPDATE loose_rejects SET id = 7, a = 1 WHERE reject_line = 2;
SELECT published, rejected FROM restock.publish('loose', 'loose_rejects', mode => 'append',
    exceptions_into => 'loose_rejects', reject_limit => '2');
SELECT reject_line, reject_record, reject_reasons FROM loose_rejects;

-- Without a rejects table the first bad record is an error; past the limit nothing is loaded.
TRUNCATE t, rejects;
SELECT restock.load('t', csv(E'id\n1\nx\n'));
\echo :LAST_ERROR_SQLSTATE
BEGIN;
SELECT restock.load('t', csv(E'id\n1\nx\n0\n'), exceptions_into => 'later');
ROLLBACK;
SELECT count(*), to_regclass('later') FROM t;

-- Its rejects can still be saved, once, and by no other role.
CREATE ROLE regress_loader;
SET ROLE regress_loader;
SELECT restock.save_failed_rejects();
RESET ROLE;
CREATE VIEW later AS SELECT 1 AS x;
SELECT restock.save_failed_rejects();
DROP VIEW later;
SELECT restock.save_failed_rejects();
SELECT restock.save_failed_rejects();
SELECT reject_line, reject_record, reject_constraints FROM later;

-- Records for a bad file are kept as they were read, and outlast a failure too.
SELECT restock.load('t', put('bad.csv', E'id,name\r\n1,\\351\r\n2,b\r\n0,c'), set_aside => true);
SELECT number, line, target, constraints, encode(record, 'hex') FROM restock.set_aside_records();
SET ROLE regress_loader;
SELECT count(*) FROM restock.set_aside_records();
RESET ROLE;

-- Options, and what the message says when one is missing.
SELECT restock.load('t', csv(E'id;name\n1;a\n'));
SELECT restock.load('t', csv(E'id\tname\n1\ta\n'));
SELECT restock.load('t', csv(E'sep=;\nid;name\n1;a\n'));
SELECT restock.load('t', csv(E'Sales report,,\nid,name\n1,a\n'));
SELECT restock.load('t', csv(E'id,nome\n1,a\n'));
SELECT restock.load('t', csv(E'id,ID\n1,1\n'));
SELECT restock.load('t', csv(E'"id,name\n1,a\n'));
SELECT restock.load('t', put('book.xlsx', '\x504b03041400'));
SELECT restock.load('t', put('wide.csv', '\xfffe69006400'));
SELECT restock.load('t', csv(E'\uFEFFid\n1\n'), encoding => 'LATIN1');
SELECT restock.load('t', csv(E'id;amount\n1;1.234\n'), delimiter => ';', decimal_mark => ',');
SELECT restock.load('t', csv(E'id;amount\n1;1,23\n'), delimiter => ';', group_mark => ',');
SELECT restock.load('t', csv(E'id,day\n1,02/13/24\n'), date_format => 'DD/MM/RR');
SELECT * FROM restock.load('t',
    csv(E'Verkäufe "2024\n\nid;name;day;amount\n1;Größe €;02.01.98;1.234,5\n2;NA;NA;-0,5\n3;;NA;7\n',
        'WIN1252'),
    delimiter => ';', skip => 1, encoding => 'WIN1252', date_format => 'DD.MM.RRRR',
    decimal_mark => ',', group_mark => '.', null_string => 'NA');
SELECT loaded FROM restock.load('t', csv(E'4\t5" x\t\t\n'), delimiter => '\t', quote => '',
                                header => false);
SELECT loaded FROM restock.load('t', csv(E'5§|''a§|''''''§|§|\n'), delimiter => '§|', quote => '''',
                                header => false);
-- The second byte of this character is "|".
SELECT loaded FROM restock.load('t', csv(E'id|name\n6|ポ\n', 'SJIS'), delimiter => '|',
                                encoding => 'SJIS');
SELECT loaded FROM restock.load('t', csv(E'id, name, day\n7, a b ,  \n8, " c", \n'),
                                trim_blanks => true);
TABLE t;

\set VERBOSITY terse
SELECT restock.load('t', 'x', delimiter => '');
SELECT restock.load('t', 'x', quote => ',');
SELECT restock.load('t', 'x', null_string => 'a,b');
SELECT restock.load('t', 'x', skip => -1);
SELECT restock.load('t', 'x', encoding => 'EBCDIC');
SELECT restock.load('t', 'x', date_format => 'QQ');
SELECT restock.load('t', 'x', decimal_mark => ',', group_mark => ',');
SELECT restock.load('t', NULL);
SELECT restock.load('t', 'no such file');
SELECT restock.load('t', 'base');
SELECT restock.load('t', 'x', from_client => true);

-- Limits.
SELECT restock.load('t', csv(repeat('id,', 5000)));
SELECT restock.load('t', csv(E'id\n' || repeat('1', 17000000)));
\set VERBOSITY default
SELECT * FROM restock.load('t', csv(''));
SELECT * FROM restock.load('t', csv('id'));

-- A quote that stays open for longer than any record may be rejects one line.
CREATE TABLE notes (id int, note text);
SELECT read, loaded, rejected FROM restock.load('notes',
    csv(E'id,note\n1,"open\n' || repeat('2,' || repeat('x', 1000000) || E'\n', 18)),
    exceptions_into => 'notes_rejects');
SELECT count(*), min(length(note)), max(length(note)) FROM notes;

-- Compressed files, also of several streams; one that is cut short loads nothing.
\set gzip '''\\x1f8b08000000000000033334e4020019b860fc03000000''::bytea'
\set zstd '''\\x28b52ffd005819000031320a''::bytea'
CREATE TABLE numbers (n int);
SELECT loaded FROM restock.load('numbers', put('n.gz', :gzip || :gzip), header => false);
SELECT loaded FROM restock.load('numbers', put('n.zst', :zstd || :zstd), header => false);
SELECT restock.load('numbers', put('n.gz', substr(:gzip, 1, 20)), header => false);
SELECT restock.load('numbers', put('n.gz', set_byte(:gzip, 16, 0)), header => false);
SELECT restock.load('numbers', put('n.zst', substr(:zstd, 1, 11)), header => false);
TABLE numbers;

-- One pass routes, checks keys and indexes. A duplicate, known only at the end, keeps its record.
CREATE TABLE product (id int PRIMARY KEY);
INSERT INTO product SELECT generate_series(1, 100);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE sales (
    gone int, id int, month int, product int REFERENCES product, quantity positive,
    note text DEFAULT 'none', twice int GENERATED ALWAYS AS (quantity * 2) STORED,
    PRIMARY KEY (id, month)) PARTITION BY LIST (month);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
ALTER TABLE sales DROP gone;
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES IN (2);
SELECT read, loaded, rejected FROM restock.load('sales',
    csv(E'id,month,product,quantity\n' ||
        (SELECT string_agg(format(E'%s,%s,%s,5\n', n, n % 2 + 1, n % 100 + 1), '')
         FROM generate_series(1, 20000) n) || E'07,2,1,1\n0,3,1,1\n0,1,101,0\n'),
    mode => 'new', exceptions_into => 'sales_rejects');
SELECT tableoid::regclass, count(*), sum(id), sum(twice), min(note) FROM sales GROUP BY 1 ORDER BY 1;
SELECT reject_line, reject_record, reject_constraints FROM sales_rejects ORDER BY 1;
CREATE EXTENSION amcheck;
SELECT bt_index_parent_check('sales_1_pkey', true), (SELECT count(*) FROM verify_heapam('sales_1'));
SELECT restock.load('sales', csv(E'id,month\n0,1\n'), mode => 'new');

-- Views are refreshed in the same call, also for partitions that a load only empties.
SET restock.query_rewrite = off;
SELECT restock.create_mview('monthly', 'SELECT month, count(*) FROM sales GROUP BY 1');
CREATE FUNCTION replace_sales(record text) RETURNS bigint BEGIN ATOMIC
    SELECT loaded FROM restock.load_control(
        E'LOAD REPLACE INTO TABLE sales FIELDS TERMINATED BY "," (id, month)\nBEGINDATA\n' || record);
END;
SELECT replace_sales('1,2');
TABLE monthly;
SELECT staleness FROM restock.mviews;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER by_insert AFTER INSERT ON sales EXECUTE FUNCTION nothing();
SELECT replace_sales('1,1');
TABLE monthly;
SELECT staleness FROM restock.mviews;

-- A window gets its missing partitions.
CREATE TABLE daily (day date) PARTITION BY RANGE (day);
SELECT restock.set_window('daily', '1 day');
SELECT loaded FROM restock.load('daily', csv(E'day\n' || (current_date + 1)));

-- Triggers fire, and what they refuse keeps its record too.
CREATE FUNCTION screen() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.n = 2 THEN RAISE 'no twos'; END IF;
    RETURN CASE WHEN NEW.n <> 3 THEN NEW END;
END $$;
CREATE TRIGGER screen BEFORE INSERT ON numbers FOR EACH ROW EXECUTE FUNCTION screen();
SELECT read, loaded, rejected, discarded
FROM restock.load('numbers', csv(E'n\n1\n02\n3\n'), set_aside => true, reject_limit => '1');
SELECT line, reasons, encode(record, 'escape') FROM restock.set_aside_records();

-- A server file needs the role for that, and the table INSERT.
SELECT csv(E'id\n1\n') AS file \gset
SET ROLE regress_loader;
SELECT restock.load('t', :'file');
RESET ROLE;
GRANT pg_read_server_files TO regress_loader;
SET ROLE regress_loader;
SELECT restock.load('t', :'file');
RESET ROLE;
GRANT INSERT ON t TO regress_loader;
SET ROLE regress_loader;
SELECT loaded FROM restock.load('t', :'file');
RESET ROLE;
DROP OWNED BY regress_loader;
DROP ROLE regress_loader;
