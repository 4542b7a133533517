-- Large values arrive whole, and are stored as an INSERT would store them.
CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;
SET restock.min_swap_size = 0;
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

-- The source's values were stored under another setting than it has now.
CREATE TABLE unpacked (LIKE published);
ALTER TABLE unpacked ALTER doc SET STORAGE EXTERNAL;
INSERT INTO unpacked SELECT g, repeat('ab', 5000) FROM generate_series(1, 30) g;
ALTER TABLE unpacked ALTER doc SET STORAGE EXTENDED;
TRUNCATE published, inserted;
SELECT published FROM restock.publish('published', 'unpacked');
INSERT INTO inserted TABLE unpacked;
TABLE differences;

-- Every kind of storage, with several large values in a row, from a table and as they are computed.
CREATE EXTENSION pageinspect;
CREATE FUNCTION value(g integer, salt integer) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(repeat(md5((g * 1000 + i)::text), 1 + h % 2 * 3), '')
    FROM abs(hashint4(g * 10 + salt) / 2) h, generate_series(1, (ARRAY[0, 1, 9, 20, 40, 70, 200])[1 + h / 2 % 7]) i $$;
CREATE VIEW computed AS
SELECT g AS id, value(g, 1) AS a, value(g, 2) AS b, value(g, 3) AS external, value(g, 4) AS main,
       left(value(g, 5), 700) AS plain
FROM generate_series(1, 400) g;
CREATE TABLE stored AS TABLE computed;
CREATE FUNCTION layout(t regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    chunks text;
BEGIN
    EXECUTE format('SELECT ROW(count(*), count(DISTINCT chunk_id), sum(length(chunk_data))) FROM %s',
                   (SELECT reltoastrelid::regclass FROM pg_class WHERE oid = t)) INTO chunks;
    RETURN chunks || array_agg((t_attrs[1], lp_len) ORDER BY t_attrs[1])::text
    FROM generate_series(0, pg_relation_size(t) / current_setting('block_size')::integer - 1) page,
         heap_page_item_attrs(get_raw_page(t::text, page::integer), t);
END $$;
CREATE FUNCTION compare(source text, target integer, OUT same_values boolean, OUT same_layout boolean, OUT faults bigint)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE ours (LIKE computed) WITH (toast_tuple_target = %s)', target);
    ALTER TABLE ours ALTER external SET STORAGE EXTERNAL, ALTER main SET STORAGE MAIN, ALTER plain SET STORAGE PLAIN;
    EXECUTE format('CREATE TABLE theirs (LIKE ours INCLUDING ALL) WITH (toast_tuple_target = %s)', target);
    PERFORM restock.publish('ours', source);
    EXECUTE format('INSERT INTO theirs TABLE %s', source);
    same_layout := layout('ours') = layout('theirs');
    -- The server can go on writing there.
    UPDATE ours SET a = a || 'x' WHERE id % 3 = 0;
    UPDATE theirs SET a = a || 'x' WHERE id % 3 = 0;
    same_values := ARRAY(SELECT md5(t::text) FROM ours t ORDER BY id) = ARRAY(SELECT md5(t::text) FROM theirs t ORDER BY id);
    PERFORM bt_index_parent_check(indexrelid, heapallindexed => true)
    FROM pg_class JOIN pg_index ON indrelid = reltoastrelid WHERE relname = 'ours';
    faults := count(*) FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) t, verify_heapam(t, check_toast => true)
              WHERE relname = 'ours';
    DROP TABLE ours, theirs;
END $$;
SELECT * FROM unnest('{computed,stored}'::text[]) source, unnest('{128,2032,6000}'::integer[]) target, compare(source, target);
