-- Publishes every flight out of New York in 2013 into twelve monthly partitions.
--
-- The data is the R package nycflights13 1.0.2 (Hadley Wickham; CC0), as flights.csv.gz,
-- planes.csv.gz, airports.csv.gz and airlines.csv.gz, in the folder $DATA/flights. psql reads the
-- files, so the server needs no access to them. Run from the top of the checkout, or with:
--
--     make server CMD='psql -f examples/flights.sql' DATA=/path/to/data
\ir support/expect.psql

\set folder `echo "${DATA:-../shared/data}/flights"`
\set present `test -f :'folder'/flights.csv.gz && echo yes || echo no`
\if :present
\else
    \echo skipped: no flights.csv.gz in :folder
    \quit
\endif
\setenv FLIGHTS :folder

CREATE EXTENSION pg_restock;
CREATE EXTENSION amcheck;

CREATE TABLE airlines (carrier text PRIMARY KEY, name text NOT NULL);
CREATE TABLE airports (
    faa text PRIMARY KEY, name text NOT NULL, lat float8, lon float8, alt int, tz int, dst text,
    tzone text
);
CREATE TABLE planes (
    tailnum text PRIMARY KEY, year int, type text, manufacturer text, model text, engines int,
    seats int, speed int, engine text
);
\copy airlines FROM PROGRAM 'gzip -dc < "$FLIGHTS/airlines.csv.gz"' (FORMAT csv, HEADER)
\copy airports FROM PROGRAM 'gzip -dc < "$FLIGHTS/airports.csv.gz"' (FORMAT csv, HEADER)
\copy planes FROM PROGRAM 'gzip -dc < "$FLIGHTS/planes.csv.gz"' (FORMAT csv, HEADER)

CREATE TABLE flights (
    year int NOT NULL, month int NOT NULL, day int NOT NULL,
    dep_time int, sched_dep_time int NOT NULL, dep_delay int,
    arr_time int, sched_arr_time int NOT NULL, arr_delay int,
    carrier text NOT NULL REFERENCES airlines,
    flight int NOT NULL,
    tailnum text REFERENCES planes,
    origin text NOT NULL REFERENCES airports,
    dest text NOT NULL REFERENCES airports,
    air_time int,
    distance int NOT NULL CHECK (distance > 0),
    hour int NOT NULL, minute int NOT NULL,
    time_hour timestamptz NOT NULL
) PARTITION BY RANGE (time_hour);
CREATE INDEX ON flights (time_hour);
CREATE INDEX ON flights (carrier, flight);
CREATE INDEX ON flights (tailnum);
CREATE INDEX ON flights (origin, dest);
CREATE INDEX ON flights (arr_delay DESC NULLS LAST);

-- The files' time_hour is in UTC, but a month begins at midnight in New York.
SET timezone = 'America/New_York';
SELECT format('CREATE TABLE %I PARTITION OF flights FOR VALUES FROM (%L) TO (%L)',
              to_char(month, '"flights_"YYYY_MM'), month, month + interval '1 month')
FROM generate_series(timestamptz '2013-01-01', '2013-12-01', '1 month') month \gexec

SELECT restock.create_stage('flights', 'flights_stage');
\copy flights_stage FROM PROGRAM 'gzip -dc < "$FLIGHTS/flights.csv.gz"' (FORMAT csv, HEADER)

-- One flight in six names a plane or an airport that is not on record: past the default of 10%.
SELECT checked, published, rejected, cardinality(partitions) AS partitions
FROM restock.publish('flights', 'flights_stage', exceptions_into => 'flights_rejects',
                     reject_limit => '20%') \gset
\echo :checked checked, :published published into :partitions partitions, :rejected rejected

CREATE TEMP VIEW rejects_by_constraint AS
SELECT unnest(reject_constraints) AS name, count(*) FROM flights_rejects GROUP BY 1 ORDER BY 1;
TABLE rejects_by_constraint;

CALL pg_temp.expect('checked', :checked, 336776);
CALL pg_temp.expect('rejected', :rejected, 56295);
CALL pg_temp.expect('published', :published, 336776 - 56295);
CALL pg_temp.expect('partitions', :partitions, 12);
CALL pg_temp.expect_query('SELECT count(*) FROM flights', :'published');
CALL pg_temp.expect_query('SELECT count(*) FROM flights_rejects', :'rejected');
CALL pg_temp.expect_query($$SELECT string_agg(name || ' ' || count, ', ') FROM rejects_by_constraint$$,
                          'flights_dest_fkey 7602, flights_tailnum_fkey 50094');

-- The data's own month column, which is in New York time, agrees with the routing.
CALL pg_temp.expect_query($$
    SELECT count(*) FROM flights WHERE month <> right(tableoid::regclass::text, 2)::int$$, '0');

-- Every staged row is in one table or the other, unchanged.
SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS columns
FROM pg_attribute WHERE attrelid = 'flights'::regclass AND attnum > 0 \gset
SELECT count(*) AS missing
FROM (TABLE flights_stage EXCEPT ALL
      (TABLE flights UNION ALL SELECT :columns FROM flights_rejects)) lost \gset
CALL pg_temp.expect('missing rows', :missing, 0);

-- amcheck raises an error for a faulty index, and returns a row for a faulty heap tuple.
CALL pg_temp.expect_query($$
    SELECT count(bt_index_parent_check(indexrelid, heapallindexed => true))
    FROM pg_partition_tree('flights') JOIN pg_index ON indrelid = relid WHERE isleaf$$, '60');
CALL pg_temp.expect_query($$
    SELECT count(*)
    FROM (SELECT relid FROM pg_partition_tree('flights') WHERE isleaf) leaf, verify_heapam(relid)$$,
    '0');
\echo All 60 indexes pass amcheck.
