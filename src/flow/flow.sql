-- Flows. Only the library writes these tables. They have no foreign keys, so that a parallel
-- restore can fill them in any order.

CREATE SEQUENCE restock.flow_ids AS int;
COMMENT ON SEQUENCE restock.flow_ids IS 'numbers for flows, steps and models';
CREATE SEQUENCE restock.run_ids;
COMMENT ON SEQUENCE restock.run_ids IS 'numbers for the runs of flows';

CREATE TABLE restock.flow_catalog (
    id int PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    owner regrole NOT NULL,
    done_until timestamptz NOT NULL
);
COMMENT ON TABLE restock.flow_catalog IS 'internal: one row for each flow';

CREATE TABLE restock.step_catalog (
    flow_id int NOT NULL,
    name text COLLATE "C" NOT NULL,
    position int NOT NULL,
    command text NOT NULL,
    after text[] COLLATE "C" NOT NULL,
    on_failure text,
    retries int NOT NULL,
    subflows text[] COLLATE "C" NOT NULL,
    PRIMARY KEY (flow_id, name)
);
COMMENT ON TABLE restock.step_catalog IS 'internal: one row for each step of a flow';

CREATE TABLE restock.run_log (
    run_id bigint PRIMARY KEY,
    flow_id int NOT NULL,
    parent_run bigint,
    from_date timestamptz NOT NULL,
    to_date timestamptz NOT NULL,
    from_given boolean NOT NULL,
    to_given boolean NOT NULL,
    resumable boolean NOT NULL,
    resumes int NOT NULL,
    status text NOT NULL,
    started_at timestamptz NOT NULL,
    finished_at timestamptz
);
CREATE INDEX ON restock.run_log (flow_id, resumable);
CREATE INDEX ON restock.run_log (parent_run) WHERE parent_run IS NOT NULL;
COMMENT ON TABLE restock.run_log IS 'internal: one row for each run of a flow';

-- The key also keeps two sessions from starting the same attempt.
CREATE TABLE restock.step_log (
    run_id bigint NOT NULL,
    step text COLLATE "C" NOT NULL,
    attempt int NOT NULL,
    resumes int NOT NULL,
    status text NOT NULL,
    row_count bigint,
    sqlstate text,
    message text,
    detail text,
    on_failure_error text,
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    PRIMARY KEY (run_id, step, attempt)
);
COMMENT ON TABLE restock.step_log IS 'internal: one row for each attempt at a step';

CREATE FUNCTION restock.create_flow(name text, replace boolean = false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_create_flow';
COMMENT ON FUNCTION restock.create_flow IS
    'creates a flow; replacing one removes its steps and keeps its period and its runs';

CREATE FUNCTION restock.drop_flow(name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_flow';
COMMENT ON FUNCTION restock.drop_flow IS 'drops a flow, with its steps and its runs';

CREATE FUNCTION restock.add_step(flow text, name text, command text, after text[] = '{}',
    on_failure text = NULL, retries int = 0, replace boolean = false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_add_step';
COMMENT ON FUNCTION restock.add_step IS 'adds a step to a flow, or replaces one';

CREATE FUNCTION restock.drop_step(flow text, name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_step';
COMMENT ON FUNCTION restock.drop_step IS 'removes a step that no other comes after';

CREATE PROCEDURE restock.run_flow(flow text, from_date timestamptz = NULL,
    to_date timestamptz = NULL, resume boolean = true)
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_run_flow';
COMMENT ON PROCEDURE restock.run_flow IS
    'runs or resumes a flow over a period, committing each step with its record';

CREATE FUNCTION restock.period_start() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_period_start';
COMMENT ON FUNCTION restock.period_start IS 'in a step, the start of the run''s period (included)';

CREATE FUNCTION restock.period_end() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_period_end';
COMMENT ON FUNCTION restock.period_end IS 'in a step, the end of the run''s period (excluded)';

-- run_flow in its parts, for a client that spreads the steps over several sessions.

CREATE PROCEDURE restock.begin_run(flow text, from_date timestamptz, to_date timestamptz,
    resume boolean)
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_begin_run';
COMMENT ON PROCEDURE restock.begin_run IS
    'internal: starts or resumes a run, which lasts until this session calls end_run';

CREATE FUNCTION restock.ready_steps(flow text, after text = NULL)
    RETURNS TABLE (place int, step text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_ready_steps';
COMMENT ON FUNCTION restock.ready_steps IS
    'internal: the steps of a running flow that can start, or only those that come after one';

CREATE PROCEDURE restock.run_step(flow text, step text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_run_step';
COMMENT ON PROCEDURE restock.run_step IS
    'internal: runs a ready step and records its outcome; with NULL, all the steps in turn';

CREATE PROCEDURE restock.end_run(flow text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_end_run';
COMMENT ON PROCEDURE restock.end_run IS 'internal: records a run''s outcome, and raises a failure';

CREATE FUNCTION restock.run_is_dead(run_id bigint) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'restock_run_is_dead';
COMMENT ON FUNCTION restock.run_is_dead IS
    'internal: whether a run is on record as running although its sessions are gone';

CREATE VIEW restock.flows WITH (security_invoker) AS
SELECT f.name AS flow, f.owner, f.done_until,
       (SELECT count(*)::int FROM restock.step_catalog s WHERE s.flow_id = f.id) AS steps
FROM restock.flow_catalog f;
COMMENT ON VIEW restock.flows IS 'the caller''s flows, and where the next period of each starts';

CREATE VIEW restock.flow_steps WITH (security_invoker) AS
SELECT f.name AS flow, s.name AS step, s.command, s.after, s.on_failure, s.retries
FROM restock.flow_catalog f JOIN restock.step_catalog s ON s.flow_id = f.id
ORDER BY f.name, s.position;
COMMENT ON VIEW restock.flow_steps IS 'the steps of the caller''s flows';

CREATE VIEW restock.flow_runs WITH (security_invoker) AS
SELECT r.run_id, f.name AS flow, r.from_date, r.to_date,
       CASE WHEN r.status = 'running' AND restock.run_is_dead(r.run_id) THEN 'failed'
            ELSE r.status END AS status,
       r.started_at, r.finished_at, r.resumes, r.parent_run
FROM restock.run_log r JOIN restock.flow_catalog f ON f.id = r.flow_id;
COMMENT ON VIEW restock.flow_runs IS 'the runs of the caller''s flows';

CREATE VIEW restock.step_runs WITH (security_invoker) AS
SELECT s.run_id, s.step, CASE WHEN dead THEN 'failed' ELSE s.status END AS status,
       s.attempt, s.row_count, s.sqlstate,
       coalesce(s.message, CASE WHEN dead THEN 'the step was interrupted' END) AS message,
       s.started_at, s.finished_at, s.detail, s.on_failure_error
FROM restock.step_log s,
     LATERAL (SELECT s.status = 'running' AND restock.run_is_dead(s.run_id)) d (dead);
COMMENT ON VIEW restock.step_runs IS 'every attempt at a step, in the runs of the caller''s flows';

GRANT SELECT ON restock.flows, restock.flow_steps, restock.flow_runs, restock.step_runs TO PUBLIC;
