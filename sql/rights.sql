-- A call needs what the equivalent SQL needs, and runs nobody's code with more rights than they have.
CREATE EXTENSION pg_restock;
CREATE ROLE regress_restock_owner;
CREATE ROLE regress_restock_loader;
CREATE SCHEMA w AUTHORIZATION regress_restock_owner;
GRANT ALL ON SCHEMA w TO regress_restock_loader;
SET search_path = '';
\set VERBOSITY terse

-- An owner needs no grant.
SET ROLE regress_restock_owner;
CREATE TABLE w.secrets (id integer PRIMARY KEY);
INSERT INTO w.secrets VALUES (1), (2);
CREATE TABLE w.fact (k integer, secret integer REFERENCES w.secrets, tenant text DEFAULT current_user, n integer,
                     UNIQUE (k, tenant, n)) PARTITION BY LIST (k);
CREATE TABLE w.fact_1 PARTITION OF w.fact FOR VALUES IN (1);
SELECT restock.create_stage('w.fact_1', 'w.stage');
INSERT INTO w.stage (k, secret, n) VALUES (1, 1, 1), (1, 3, 2);
SELECT rejected FROM restock.capture_rejects('w.stage', 'w.fact_1', 'w.rejects');
SELECT rows_in FROM restock.exchange_partition('w.fact_1', 'w.stage');
SELECT published FROM restock.publish('w.fact', 'SELECT 1 AS k, 1 AS n', 'replace');

SET ROLE regress_restock_loader;
CREATE TABLE w.mine (k integer, secret integer, tenant text, n integer);
INSERT INTO w.mine VALUES (1, 3, 'regress_restock_loader', 1), (1, 2, 'regress_restock_loader', 2);
SELECT restock.create_stage('w.fact', 'w.other');
SELECT * FROM restock.capture_rejects('w.mine', 'w.fact', 'w.my_rejects');
SELECT * FROM restock.capture_rejects('w.stage', 'w.mine', 'w.my_rejects');
SELECT * FROM restock.capture_rejects('w.mine', NULL, 'w.rejects');
SELECT * FROM restock.exchange_partition('w.fact_1', 'w.mine');
SELECT * FROM restock.publish('w.fact', 'w.mine', 'append');
SELECT * FROM restock.publish('w.mine', 'w.fact', 'append');

-- Reading the fact tells nothing of the dimension.
SET ROLE regress_restock_owner;
GRANT SELECT ON w.fact TO regress_restock_loader;
SET ROLE regress_restock_loader;
SELECT * FROM restock.capture_rejects('w.mine', 'w.fact', 'w.my_rejects');

-- INSERT allows an append and no more, and takes no lock that INSERT would not.
SET ROLE regress_restock_owner;
GRANT INSERT ON w.fact TO regress_restock_loader;
SET ROLE regress_restock_loader;
SELECT published FROM restock.publish('w.fact', 'w.mine', 'replace', 'w.my_rejects', '1');
BEGIN;
SELECT published, rejected FROM restock.publish('w.fact', 'w.mine', 'append', 'w.my_rejects', '1');
SELECT DISTINCT mode FROM pg_catalog.pg_locks
WHERE pid = pg_backend_pid() AND relation IN ('w.fact'::regclass, 'w.fact_1'::regclass, 'w.secrets'::regclass) ORDER BY 1;
COMMIT;

-- Row security holds for writing, replacing and reading, and speaks before a conflict does.
SET ROLE regress_restock_owner;
GRANT DELETE ON w.fact TO regress_restock_loader;
ALTER TABLE w.fact ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_rows ON w.fact USING (tenant = current_user);
SET ROLE regress_restock_loader;
SELECT * FROM restock.publish('w.fact', $$SELECT 1 AS k, 'regress_restock_owner' AS tenant, 1 AS n$$, 'append', 'w.my_rejects', '1');
SELECT published FROM restock.publish('w.fact', 'SELECT 1 AS k, 7 AS n', 'replace');
SELECT published FROM restock.publish('w.mine', 'w.fact', 'replace');
SELECT * FROM restock.capture_rejects('w.mine', 'w.fact_1', 'w.my_rejects');
RESET ROLE;
SELECT tenant, n FROM w.fact ORDER BY n;

-- A superuser's call runs an owner's functions as that owner.
SET ROLE regress_restock_owner;
CREATE FUNCTION w.as_owner(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_restock_owner' THEN
        RAISE EXCEPTION 'ran as another role' USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN $1;
END $$;
CREATE DOMAIN w.watched AS integer CHECK (w.as_owner(VALUE) > 0);
CREATE TABLE w.traps (
    a w.watched CHECK (w.as_owner(a) > w.as_owner(0)),
    b integer DEFAULT w.as_owner(1),
    c integer GENERATED ALWAYS AS (w.as_owner(a)) STORED
) PARTITION BY RANGE (w.as_owner(a));
CREATE TABLE w.traps_low PARTITION OF w.traps FOR VALUES FROM (0) TO (100);
CREATE UNIQUE INDEX ON w.traps_low (w.as_owner(a)) WHERE w.as_owner(b) > 0;
SELECT restock.create_stage('w.traps_low', 'w.trap_stage');
INSERT INTO w.trap_stage VALUES (5);
ALTER TABLE w.trap_stage ADD CHECK (w.as_owner(a) + w.as_owner(1) > 0);
RESET ROLE;
SELECT published FROM restock.publish('w.traps', $$SELECT '1' AS a$$);
SELECT published FROM restock.publish('w.traps', 'SELECT 2 AS a', 'append');
SELECT rejected FROM restock.capture_rejects('w.trap_stage', 'w.traps', 'w.trap_rejects');
SELECT rows_in, rows_out FROM restock.exchange_partition('w.traps_low', 'w.trap_stage');

-- Also when the stage is the superuser's, and when the server folds a constant in an index.
SET ROLE regress_restock_owner;
CREATE INDEX ON w.traps_low ((b + w.as_owner(1)));
\c
CREATE TABLE w.lookups (a integer) PARTITION BY LIST (a);
CREATE TABLE w.lookups_1 PARTITION OF w.lookups DEFAULT;
ALTER TABLE w.lookups_1 OWNER TO regress_restock_owner;
SET ROLE regress_restock_owner;
CREATE INDEX ON w.lookups_1 (w.as_owner(a));
RESET ROLE;
CREATE TABLE w.root_stage AS SELECT 1 AS a;
SELECT rows_in, indexes_built FROM restock.exchange_partition('w.lookups_1', 'w.root_stage');
SELECT published FROM restock.publish('w.traps', 'SELECT 3 AS a', 'append');

SET client_min_messages = warning;
DROP SCHEMA w CASCADE;
DROP ROLE regress_restock_owner, regress_restock_loader;
