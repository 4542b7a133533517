-- Counts the weekdays of each promotion, by filling in the days between its begin and end dates.
--
-- The data is Oracle's Sales History sample (oracle-samples/db-sample-schemas, release 19c; MIT), as
-- prom1v3.dat and time_v3.dat, in the folder $DATA/sh/loader. Run from the top of the checkout, or:
--
--     make server CMD='psql -f examples/promotions.sql' DATA=/path/to/data
\ir support/expect.psql

\set folder `echo "${DATA:-../shared/data}/sh/loader"`
\set present `test -f :'folder'/prom1v3.dat && echo yes || echo no`
\if :present
\else
    \echo skipped: no prom1v3.dat in :folder
    \quit
\endif
\setenv SH :folder

CREATE EXTENSION pg_restock;

-- The files' dates end in a time of day, which is always midnight.
CREATE TABLE promotions (promo_id int PRIMARY KEY, promo_name text, begin_date date, end_date date);
CREATE TABLE times (time_id date PRIMARY KEY, day_name text);
\copy promotions FROM PROGRAM 'cut -s -d"|" -f1,2,8,9 "$SH/prom1v3.dat" | sed s/-00-00-00//g' (DELIMITER '|')
\copy times FROM PROGRAM 'cut -s -d"|" -f1,2 "$SH/time_v3.dat" | sed s/-00-00-00//g' (DELIMITER '|')

-- Each promotion becomes two rows. The join adds the days between them, and no others.
SELECT restock.create_partition_join_view('promotion_days',
    sparse => 'SELECT DISTINCT promo_id, unnest(ARRAY[begin_date, end_date]) AS time_id FROM promotions',
    partition_by => '{promo_id}',
    dense => 'times',
    join_on => 's.time_id = d.time_id',
    bounded => true);

CREATE VIEW promotion_lengths AS
    SELECT promo_id, count(*) AS days,
           count(*) FILTER (WHERE day_name NOT IN ('Saturday', 'Sunday')) AS weekdays
    FROM promotion_days GROUP BY promo_id;

SELECT * FROM promotion_lengths WHERE promo_id BETWEEN 106 AND 110 ORDER BY promo_id;

CALL pg_temp.expect_query(
    'SELECT (days, weekdays)::text FROM promotion_lengths WHERE promo_id = 108', '(32,22)');

-- The same by subtraction, for every promotion that lies within the calendar.
CALL pg_temp.expect_query($$
    SELECT bool_and(days IS NOT DISTINCT FROM abs(end_date - begin_date) + 1)::text
    FROM promotions LEFT JOIN promotion_lengths USING (promo_id)
    WHERE begin_date IN (SELECT time_id FROM times) AND end_date IN (SELECT time_id FROM times)$$,
    'true');
