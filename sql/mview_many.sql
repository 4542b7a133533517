-- Small partitions are refreshed by row changes, and large ones are swapped.
CREATE EXTENSION pg_restock;
SET restock.min_swap_size = '128kB';
CREATE TABLE fact (day integer, shop integer, n integer) PARTITION BY RANGE (day);
DO $$ BEGIN
    FOR day IN 0..59 LOOP
        EXECUTE format('CREATE TABLE fact_%s PARTITION OF fact FOR VALUES FROM (%s) TO (%s)', day, day, day + 1);
    END LOOP;
END $$;
CREATE TABLE fact_rest PARTITION OF fact DEFAULT;
INSERT INTO fact SELECT g % 62, g % 7, g FROM generate_series(1, 2000) g;
INSERT INTO fact SELECT 0, g % 7, g FROM generate_series(1, 20000) g;
SELECT restock.create_mview('daily', 'SELECT day, shop, sum(n) AS n FROM fact GROUP BY 1, 2');
SELECT restock.create_mview('totals', 'SELECT day, sum(n) AS n FROM daily GROUP BY 1');
CREATE UNIQUE INDEX ON daily (day, shop);
CREATE VIEW state AS
SELECT (SELECT count(*) FROM totals FULL JOIN (SELECT day, sum(n) AS m FROM fact GROUP BY 1) f USING (day)
        WHERE n IS DISTINCT FROM m) AS wrong,
       (SELECT string_agg(DISTINCT staleness, ', ') FROM restock.mview_partitions) AS staleness;
CREATE TABLE files AS
SELECT oid AS relid, relfilenode AS file FROM pg_class WHERE relname ~ '^daily_' AND relkind = 'r';

UPDATE fact SET n = n + 1;
SELECT * FROM restock.refresh_mview();
TABLE state;
SELECT relid::regclass AS swapped FROM files WHERE file <> pg_relation_filenode(relid);
SELECT count(DISTINCT tablename) AS analyzed FROM pg_stats WHERE tablename ~ '^daily_';

SELECT published, refreshed
FROM restock.publish('fact', 'SELECT g % 60 AS day, g % 5 AS shop, g AS n FROM generate_series(1, 600) g', 'replace');
TABLE state;

-- A write to such a partition still makes it stale.
DELETE FROM daily_7;
SELECT partition FROM restock.mview_partitions WHERE mview = 'daily'::regclass AND staleness = 'stale';
