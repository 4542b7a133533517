-- Large values arrive whole, and are stored as an INSERT would store them.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
CREATE TABLE packed (id integer, doc text);
CREATE TABLE unpacked (LIKE packed);
ALTER TABLE unpacked ALTER doc SET STORAGE EXTERNAL;
INSERT INTO packed
SELECT g, (SELECT string_agg(repeat(md5((g * 1000 + i)::text), 1 + g % 3 * 4), '') FROM generate_series(1, g * 20) i)
FROM generate_series(1, 30) g;
INSERT INTO unpacked SELECT id, doc || '' FROM packed;
CREATE TABLE published (LIKE packed);
CREATE TABLE inserted (LIKE packed);
CREATE VIEW differences AS
SELECT count(*) FILTER (WHERE p.doc IS DISTINCT FROM i.doc) AS values,
       count(*) FILTER (WHERE pg_column_size(p.doc) <> pg_column_size(i.doc)) AS sizes,
       count(pg_column_compression(p.doc)) AS compressed
FROM published p FULL JOIN inserted i USING (id);

SELECT published FROM restock.publish('published', 'packed');
INSERT INTO inserted TABLE packed;
DROP TABLE packed;
TABLE differences;
SELECT count(*) FROM verify_heapam('published', check_toast => true);

TRUNCATE published, inserted;
SELECT published FROM restock.publish('published', 'unpacked');
INSERT INTO inserted TABLE unpacked;
DROP TABLE unpacked;
TABLE differences;
