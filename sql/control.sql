-- restock.load_control(): what it does to tables, rejects and files.
CREATE EXTENSION pg_restock;
\i sql/include/files.sql
SET datestyle = ISO;
\pset null ~
CREATE FUNCTION run(control text, file text = NULL, rejects text = NULL)
RETURNS TABLE (target regclass, read bigint, loaded bigint, rejected bigint, discarded bigint)
LANGUAGE sql AS 'SELECT target, read, loaded, rejected, discarded FROM restock.load_control($1, $2, $3)';

CREATE TABLE dept (deptno integer PRIMARY KEY, dname varchar(10) NOT NULL, founded date, note text DEFAULT 'none');
SELECT $$LOAD DATA INFILE * INTO TABLE "DEPT"
FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' TRAILING NULLCOLS (DEPTNO, Dname, founded)
BEGINDATA
10,"Sales, Old",17-DEC-55,beyond the list
 20 ,Research,2001-02-03

,,
30,Tools
$$ AS depts \gset
SELECT * FROM run(:'depts');
TABLE dept;
-- INSERT, the default, needs an empty table.
SELECT * FROM run(:'depts');

-- Errors are tolerated only where something holds them, and a failed load leaves all as it was.
SELECT $$LOAD DATA REPLACE INTO TABLE dept FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'
(deptno INTEGER EXTERNAL, dname, founded DATE "DD/MM/RRRR")
BEGINDATA
1,first,01/02/03
1,second,01/02/03
12abc,,31/02/2003
4,"open,01/02/03
5,short
6,"",01/02/03
$$ AS dirty \gset
SELECT * FROM run(:'dirty');
SELECT * FROM run('OPTIONS (ERRORS=4) ' || :'dirty', NULL, 'rejects');
SELECT count(*) FROM dept;
SELECT * FROM run('OPTIONS (ERRORS=5) ' || :'dirty', NULL, 'rejects');
TABLE dept;
SELECT reject_source, reject_line, reject_record, unnest(reject_constraints), unnest(reject_reasons)
FROM rejects ORDER BY reject_line, 4;
\set VERBOSITY terse
\set head 'LOAD DATA APPEND INTO TABLE dept (deptno CHAR(9))\nBEGINDATA\n'
SELECT * FROM run(:'head' || repeat(E'x\n', 50), NULL, 'rejects');
SELECT * FROM run(:'head' || repeat(E'x\n', 51), NULL, 'rejects');

-- Generated values.
CREATE TABLE log (id bigint, nth integer, recno integer, kind text, at timestamp, line text);
SELECT $$OPTIONS (SKIP=1, LOAD=3, DIRECT=TRUE) LOAD DATA APPEND INTO TABLE log WHEN (1) != '#'
(id SEQUENCE(MAX, 10), nth SEQUENCE(COUNT), recno RECNUM, kind CONSTANT "it's", at SYSDATE, line CHAR(4))
BEGINDATA
title
a
#
b
c$$ AS numbered \gset
SELECT * FROM run(:'numbered');
SELECT * FROM run(:'numbered');
SELECT id, nth, recno, kind, at > now() - interval '1 hour' AS recent, line FROM log ORDER BY id;

-- REPLACE and TRUNCATE empty the whole table, or the partition that is named.
CREATE TABLE sales (quarter integer, amount numeric(6, 2)) PARTITION BY LIST (quarter);
CREATE TABLE q1 PARTITION OF sales FOR VALUES IN (1);
CREATE TABLE q2 PARTITION OF sales FOR VALUES IN (2);
INSERT INTO sales VALUES (1, 1), (2, 2);
\set fields ' (quarter CHAR(1), amount POSITION(2:8) DECIMAL EXTERNAL)\nBEGINDATA\n'
SELECT * FROM run('LOAD INTO TABLE sales PARTITION (Q1) REPLACE' || :'fields' || E'1  10.5\n2  20.5', NULL, 'rejects');
TABLE sales;
SELECT * FROM run('LOAD TRUNCATE INTO TABLE sales' || :'fields' || '2   3');
TABLE sales;
SELECT * FROM run('LOAD INTO TABLE sales' || :'fields' || '1   3');
SELECT * FROM run('LOAD INTO TABLE sales PARTITION (q1)' || :'fields' || '1   3');
SELECT * FROM run('LOAD TRUNCATE INTO TABLE sales' || :'fields');
SELECT count(*) FROM sales;

-- A record goes into all its tables or none. The third takes the place of the second.
CREATE TABLE emp (empno integer PRIMARY KEY, ename text);
CREATE TABLE proj (empno integer REFERENCES emp, projno integer CHECK (projno < 900));
SELECT * FROM run($$LOAD DATA REPLACE
INTO TABLE emp (empno POSITION(1:2), ename POSITION(4:6))
INTO TABLE proj WHEN projno != BLANKS (empno POSITION(1:2), projno POSITION(8:10))
INTO TABLE proj WHEN projno != BLANKS (empno POSITION(1:2), projno POSITION(12:14))
BEGINDATA
 1 Ann 101 102
 2 Bob 103 999
 2 Cat     104
 1 Dan 105
$$, NULL, 'emp_rejects');
SELECT * FROM emp LEFT JOIN proj USING (empno) ORDER BY 1, 3;
SELECT reject_line, ename, projno, reject_reasons FROM emp_rejects ORDER BY 1, reject_batch;
SELECT * FROM run(E'LOAD INTO TABLE emp APPEND (empno) INTO TABLE emp REPLACE (empno)\nBEGINDATA');

-- Files: several, other encodings, and the bad and discard files.
CREATE TABLE words (id integer PRIMARY KEY, word text);
SELECT current_setting('data_directory') || '/' || put('control_1.dat', '\x31a7e9740a78a7e90d0a39a7736b69700a31a7647570') AS one,
       put('control_2.dat', '\x32a780') AS two, 'control.bad' AS bad, 'control.dsc' AS dsc \gset
SELECT format($$LOAD DATA CHARACTERSET WE8MSWIN1252 INFILE unused BADFILE %L DISCARDFILE %L INFILE %L
               REPLACE INTO TABLE words WHEN word <> 'skip' FIELDS TERMINATED BY '§' (id, word)$$,
              :'bad', :'dsc', :'two') AS files \gset
SELECT * FROM run(:'files', :'one');
TABLE words;
SELECT encode(pg_read_binary_file(:'bad'), 'hex') AS bad, encode(pg_read_binary_file(:'dsc'), 'escape') AS discards;
\set VERBOSITY sqlstate
SELECT put('control.bad', '') = :'bad' AS emptied;
SELECT * FROM run('OPTIONS (ERRORS=0) ' || :'files', :'one');
SELECT length(pg_read_binary_file(:'bad')) > 0 AS shows_why;
SELECT * FROM run('OPTIONS (DISCARDMAX=1) ' || :'files', :'one');
SELECT * FROM run(:'files', :'bad');
SELECT * FROM run(E'LOAD BADFILE relative APPEND INTO TABLE words (id)\nBEGINDATA\nx');
-- The second byte of this character is "|".
SELECT * FROM run('LOAD CHARACTERSET ZHS16GBK APPEND INTO TABLE words FIELDS TERMINATED BY "|" (word, id)',
                  put('control_1.dat', '\x837c7c33'));
SELECT word = convert_from('\x837c', 'GBK') FROM words WHERE id = 3;

-- Rights.
CREATE ROLE regress_restock_control;
GRANT INSERT ON words TO regress_restock_control;
SET ROLE regress_restock_control;
SELECT loaded FROM run(E'LOAD APPEND INTO TABLE words (id)\nBEGINDATA\n4');
SELECT loaded FROM run(E'LOAD REPLACE INTO TABLE words (id)\nBEGINDATA\n5');
SELECT loaded FROM run(E'LOAD APPEND INTO TABLE words (id SEQUENCE(MAX), word)\nBEGINDATA\n5');
SELECT loaded FROM run(E'LOAD APPEND INTO TABLE words (id, word EXPRESSION "pg_read_file(''PG_VERSION'')")\nBEGINDATA\n5');
SELECT loaded FROM run('LOAD APPEND INTO TABLE words (id)', :'two');
RESET ROLE;
GRANT pg_read_server_files TO regress_restock_control;
SET ROLE regress_restock_control;
SELECT loaded FROM run(format(E'LOAD BADFILE %L APPEND INTO TABLE words (id)\nBEGINDATA\n5', :'bad'));
RESET ROLE;
DROP OWNED BY regress_restock_control;
DROP ROLE regress_restock_control;

-- Errors name their place.
\set VERBOSITY terse
SELECT * FROM run(E'LOAD DATA\nINTO TABLE words\n  (id, word LOBFILE(x))');
\echo :LAST_ERROR_SQLSTATE
SELECT * FROM run(E'LOAD DATA\nINTO TABLE nowhere (id)\nBEGINDATA');
SELECT * FROM run(E'LOAD DATA\nINTO TABLE sales PARTITION (q9) (quarter)\nBEGINDATA');
SELECT * FROM run(E'LOAD DATA APPEND\nINTO TABLE words (id, nothing)\nBEGINDATA');
SELECT * FROM run(E'LOAD DATA APPEND\nINTO TABLE words (id, "ID")\nBEGINDATA');
SELECT * FROM run(E'LOAD DATA CHARACTERSET UTF16 INTO TABLE words (id)\nBEGINDATA');
SELECT * FROM run('LOAD DATA INTO TABLE words (id)');

-- External tables take their types from the table, or else from the fields.
\set VERBOSITY default
SELECT restock.external_table_ddl(:'depts') AS ddl \gset
\echo :ddl
:ddl
SELECT * FROM dept_ext;
SELECT restock.external_table_ddl($$OPTIONS (DISCARDMAX=1) LOAD DATA
INTO TABLE a WHEN (1) = 'a' (k FILLER, n INTEGER EXTERNAL(2), d DATE "RRMMDD", twice EXPRESSION ":n * 2", r RECNUM)
INTO TABLE b WHEN (1) = 'b' ("Rest" POSITION(2:9))$$, put('control_1.dat', E'bit''s\na07991231\n'), 'public."My t"') \gexec
SELECT * FROM "My t_1" CROSS JOIN "My t_2";
SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = '"My t_1"'::regclass AND attnum > 0;
ALTER FOREIGN TABLE "My t_1" OPTIONS (SET into_table '3');

-- DOS ended a text file with Ctrl-Z. In records of a fixed size, or with a terminator of their own, it is data.
CREATE TABLE dos (word text);
SELECT shape, (SELECT loaded FROM run(format($$LOAD DATA INFILE '%s' %s APPEND INTO TABLE dos (word CHAR(3))$$,
                                             csv(content), shape)))
FROM (VALUES ('', E'a\r\nb\x1A'), ('', E'c\r\n\x1A'), ('"fix 2"', E'd\x1A'),
             ($$"str X'7C1A'"$$, E'e|\x1A')) v (shape, content);
SELECT json_agg(word ORDER BY word) FROM dos;
