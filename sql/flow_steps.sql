-- Steps that commit, fail in deep places or change the session.
CREATE EXTENSION pg_restock;
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE TABLE t (n int);
CREATE SEQUENCE tries;
CREATE PROCEDURE only_step(command text, retries int = 0) LANGUAGE sql AS $$
    TRUNCATE t; ALTER SEQUENCE tries RESTART;
    SELECT restock.create_flow('f', replace => true), restock.add_step('f', 's', command, retries => retries) $$;
CREATE VIEW kept AS SELECT array_agg(n ORDER BY n) AS kept, (SELECT count(*) FROM pg_cursors) AS cursors FROM t;

-- What a procedure has committed stays. Its cursor does not, or the retry could not open it.
CREATE FUNCTION fail_twice(n int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE r record;
BEGIN
    FOR r IN SELECT generate_series(1, 100) LOOP
        IF n = 3 THEN RETURN 1 / (nextval('tries') / 3); END IF;
    END LOOP;
    RETURN 1;
END $$;
CREATE PROCEDURE batches() LANGUAGE plpgsql AS $$
DECLARE numbers CURSOR FOR SELECT n FROM generate_series(1, 3) n WHERE n NOT IN (TABLE t);
BEGIN
    FOR r IN numbers LOOP
        INSERT INTO t VALUES (r.n);
        PERFORM fail_twice(r.n);
        COMMIT;
    END LOOP;
END $$;
CALL only_step('CALL batches()');
CALL restock.run_flow('f');
TABLE kept;
CALL only_step('CALL batches()', retries => 2);
CALL restock.run_flow('f');
TABLE kept;

-- The caller's own loop survives the errors of steps.
CALL only_step('CALL batches()', retries => 2);
DO $$
DECLARE month timestamptz;
BEGIN
    FOR month IN SELECT generate_series(timestamptz '2020-01-01', '2020-03-01', '1 month') LOOP
        CALL restock.run_flow('f', month, month + '1 month');
        INSERT INTO t VALUES (100 + extract(month FROM month));
    END LOOP;
END $$;
TABLE kept;

-- An error at commit is the step's.
CREATE TABLE deferred (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CALL only_step('INSERT INTO t VALUES (1); INSERT INTO deferred VALUES (1), (1)');
CALL restock.run_flow('f');
SELECT status, sqlstate, detail FROM restock.step_runs WHERE run_id = (SELECT max(run_id) FROM restock.flow_runs);
TABLE kept;
CALL only_step('DO $$ BEGIN INSERT INTO deferred VALUES (1), (1); COMMIT; END $$');
CALL restock.run_flow('f');
CALL only_step('VACUUM t');
CALL restock.run_flow('f');

-- Parallel workers know the period, and their errors are caught.
CREATE TABLE events WITH (parallel_workers = 2) AS
SELECT n, timestamptz '2020-01-01' + n * interval '1 hour' AS at FROM generate_series(0, 9999) n;
SELECT pg_backend_pid() AS leader \gset
CREATE FUNCTION in_worker() RETURNS boolean PARALLEL SAFE LANGUAGE plpgsql
    AS $$ BEGIN RETURN pg_backend_pid() <> current_setting('test.leader')::int; END $$;
SET test.leader = :leader;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
CALL only_step($$CREATE TABLE counted AS
                 SELECT count(*), bool_and(in_worker()) FROM events
                 WHERE at >= restock.period_start() AND at < restock.period_end()$$);
CALL restock.run_flow('f', '2020-01-02', '2020-01-04');
TABLE counted;
CALL only_step('SELECT sum(1 / (a.n - 9000 + b.n * 0)) FROM events a JOIN events b USING (at)', retries => 1);
CALL restock.run_flow('f');
RESET parallel_setup_cost;
RESET parallel_tuple_cost;

-- A step's settings and role end with it, even if it commits them.
CREATE ROLE regress_restock_stepper;
SET work_mem = '5MB';
CREATE TABLE settings AS
SELECT current_user::text AS who, current_setting('work_mem') AS work_mem, current_setting('search_path') AS path;
CALL only_step($$RESET work_mem; SET search_path = ''; SET ROLE regress_restock_stepper;
                 DO 'BEGIN COMMIT; END'; SELECT pg_advisory_unlock_all()$$);
SELECT restock.add_step('f', 'next', $$INSERT INTO settings
                        SELECT current_user, current_setting('work_mem'), current_setting('search_path')$$),
       restock.add_step('f', 'isolated', $$SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
                        INSERT INTO t SELECT count(*) FROM restock.flow_runs
                        WHERE status = 'running' AND current_setting('transaction_isolation') = 'serializable'$$);
CALL restock.run_flow('f');
TABLE settings;
TABLE kept;
DROP ROLE regress_restock_stepper;

-- A step may be read-only, and neither that nor its held cursor gets in the way of a retry.
CALL only_step('SET TRANSACTION READ ONLY; SELECT generate_series(1, 3)');
CALL restock.run_flow('f');
CALL only_step($$DECLARE held CURSOR WITH HOLD FOR SELECT 1; SELECT nextval('tries');
                 SET default_transaction_read_only = on; DO 'BEGIN COMMIT; END';
                 SELECT 1 / (currval('tries') - 1)$$, retries => 1);
CALL restock.run_flow('f');
TABLE kept;
SHOW default_transaction_read_only;
SELECT status, attempt, row_count, sqlstate FROM restock.step_runs
WHERE run_id >= (SELECT max(run_id) - 1 FROM restock.flow_runs) ORDER BY run_id, attempt;

-- A step's prepared statements end with it too, whether or not it fails. The caller's stay.
PREPARE callers AS SELECT 1;
CALL only_step($$PREPARE own AS INSERT INTO t VALUES (1 / (nextval('tries') / 2)); EXECUTE own$$, retries => 1);
SELECT restock.add_step('f', 'same names', $$PREPARE own AS INSERT INTO t VALUES (2); EXECUTE own;
                        DECLARE held CURSOR WITH HOLD FOR SELECT 1$$, '{s}');
CALL restock.run_flow('f');
TABLE kept;
SELECT name FROM pg_prepared_statements;
-- Unless a step drops one. The name is then free for the next step, and again after it.
SELECT restock.create_flow('f', true), restock.add_step('f', 'drop', 'DEALLOCATE callers'),
       restock.add_step('f', 'reuse', 'PREPARE callers AS SELECT 2');
CALL restock.run_flow('f', resume => false);
SELECT name FROM pg_prepared_statements;

-- A cancel stops the run, with no retry.
CALL only_step('SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)', retries => 3);
SELECT restock.add_step('f', 'other', 'INSERT INTO t VALUES (1)');
CALL restock.run_flow('f');
SELECT r.status, step, attempt, s.status, sqlstate FROM restock.flow_runs r JOIN restock.step_runs s USING (run_id)
WHERE run_id = (SELECT max(run_id) FROM restock.flow_runs);
SELECT count(*) AS locks FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
SELECT restock.period_end();
