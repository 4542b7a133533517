-- A warehouse's quarterly refresh, first step by step and then in one call. Run with: make demo
\ir support/expect.psql
CREATE EXTENSION pg_restock;
\ir support/sales.psql
\pset footer off
\set show '\\set ECHO queries'
\set hide '\\set ECHO none'

\echo
\echo '== 1. The warehouse'
\echo 'The fact table "sales" holds 2023 in quarterly partitions, with a primary key, two foreign'
\echo 'keys and a check. Its summary "monthly_sales" exists already; adopt it as a materialized view.'
\echo
:show
SELECT restock.create_mview('monthly_sales',
    :'summary_query',
    prebuilt => true);
SELECT mview, staleness FROM restock.mviews;
:hide
CALL pg_temp.expect_query('SELECT staleness FROM restock.mviews', 'considered_fresh');

\echo '== 2. Stage the new quarter'
\echo 'A stage has the columns of the partition but no constraints, so dirty rows can land.'
\echo
:show
SELECT restock.add_partition('sales', 'sales_2024q1', '2024-04-01') AS fact,
       restock.add_partition('monthly_sales', 'monthly_sales_2024q1', '2024-04-01') AS summary;
SELECT restock.create_stage('sales_2024q1', 'sales_stage');
INSERT INTO sales_stage SELECT * FROM extract_quarter('2024-01-01');
:hide

\echo
\echo '== 3. Set the bad rows aside'
\echo 'One pass checks all that the partition would enforce, and records every reason.'
\echo
:show
SELECT * FROM restock.capture_rejects('sales_stage', 'sales_2024q1', 'sales_rejects');
SELECT reject_constraints, count(*) FROM sales_rejects GROUP BY 1 ORDER BY 1;
SELECT DISTINCT ON (reject_constraints) sale_id, array_to_string(reject_reasons, E'\n') AS reasons
FROM sales_rejects ORDER BY reject_constraints, sale_id;
:hide
CALL pg_temp.expect_query('SELECT count(*) FROM sales_stage', '99895');
CALL pg_temp.expect_query($$
    SELECT string_agg(name || ' ' || n, ', ' ORDER BY name COLLATE "C")
    FROM (SELECT unnest(reject_constraints) AS name, count(*) n FROM sales_rejects GROUP BY 1) c$$,
    'cust_id_not_null 20, known_product 40, partition_bound 20, positive_quantity 40, sales_pkey 10');

\echo '== 4. Exchange the partition of the fact'
\echo 'An index that the stage has is carried over; the others are built before any reader waits.'
\echo 'The summary knows that it is now behind.'
\echo
:show
CREATE INDEX ON sales_stage (prod_id);
SELECT * FROM restock.exchange_partition('sales_2024q1', 'sales_stage');
SELECT mview, staleness FROM restock.mviews;
:hide
CALL pg_temp.expect_query('SELECT count(*) FROM sales_2024q1', '99895');
CALL pg_temp.expect_query('SELECT count(*) FROM sales_stage', '0');
CALL pg_temp.expect_query('SELECT staleness FROM restock.mviews', 'stale');

\echo '== 5. Exchange the partition of the summary, and vouch for it'
\echo
:show
SELECT restock.create_stage('monthly_sales_2024q1', 'summary_stage');
INSERT INTO summary_stage
SELECT date_trunc('month', time_id::timestamp), prod_id, sum(quantity), sum(amount)
FROM sales_2024q1 GROUP BY 1, 2;
SELECT * FROM restock.exchange_partition('monthly_sales_2024q1', 'summary_stage');
\o /dev/null
SELECT restock.consider_fresh('monthly_sales');
\o
SELECT mview, staleness FROM restock.mviews;
:hide
CALL pg_temp.expect_query('SELECT staleness FROM restock.mviews', 'considered_fresh');
CALL pg_temp.expect_query('SELECT count(*) FROM summary_errors', '0');

\echo '== 6. Drop the oldest quarter'
\echo
:show
\o /dev/null
SELECT restock.drop_partition('sales_2023q1'), restock.drop_partition('monthly_sales_2023q1');
\o
SELECT tableoid::regclass AS partition, count(*) FROM sales GROUP BY 1 ORDER BY min(time_id);
:hide
CALL pg_temp.expect_query($$SELECT to_char(min(time_id), 'YYYY-MM-DD') FROM sales$$, '2023-04-01');
CALL pg_temp.expect_query('SELECT count(*) FROM summary_errors', '0');

\echo '== 7. The next quarter, in one call'
\echo 'publish checks, routes, indexes, analyzes and exchanges, all or nothing.'
\echo 'It also recomputes the partition of the summary that the new rows belong to.'
\echo
:show
SELECT restock.add_partition('sales', 'sales_2024q2', '2024-07-01') AS fact,
       restock.add_partition('monthly_sales', 'monthly_sales_2024q2', '2024-07-01') AS summary;
SELECT * FROM restock.publish('sales', $$SELECT * FROM extract_quarter('2024-04-01')$$,
    exceptions_into => 'sales_rejects', only_partitions => '{sales_2024q2}');
SELECT partition, staleness FROM restock.mview_partitions ORDER BY partition::text;
SELECT month, sum(quantity) AS quantity, sum(amount) AS amount
FROM monthly_sales WHERE month >= '2024-01-01' GROUP BY 1 ORDER BY 1;
:hide
CALL pg_temp.expect_query('SELECT count(*) FROM sales_2024q2', '99895');
CALL pg_temp.expect_query('SELECT count(*) FROM sales_rejects', '220');
CALL pg_temp.expect_query($$SELECT staleness FROM restock.mview_partitions
                            WHERE partition = 'monthly_sales_2024q2'::regclass$$, 'fresh');
CALL pg_temp.expect_query('SELECT count(*) FROM summary_errors', '0');

\echo 'Of 200,010 rows staged, 199,790 are in "sales" and 220 in "sales_rejects".'
