CREATE FUNCTION restock.add_partition(target regclass, name text, VARIADIC "any") RETURNS regclass
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_add_partition';
COMMENT ON FUNCTION restock.add_partition IS
    'adds a range partition from the last bound up to the given one, like VALUES LESS THAN';

CREATE FUNCTION restock.drop_partition(partition regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_partition';
COMMENT ON FUNCTION restock.drop_partition IS 'drops a partition, with a bounded wait for locks';

-- Like the bounds in pg_class, the settings are public, so any role's pg_dump can read them.
CREATE TABLE restock.window_catalog (
    target regclass PRIMARY KEY,
    every interval NOT NULL,
    keep int,
    ahead int NOT NULL,
    time_zone text NOT NULL,
    retire text NOT NULL,
    archive_to text,
    origin timestamp NOT NULL
);
COMMENT ON TABLE restock.window_catalog IS 'internal: one row for each rolling window';
SELECT pg_catalog.pg_extension_config_dump('restock.window_catalog', '');
GRANT SELECT ON restock.window_catalog TO PUBLIC;

-- A message may quote a row, so only the view shows these, and only to the table's owner.
CREATE TABLE restock.window_failures (
    target oid NOT NULL,
    failed_at timestamptz NOT NULL,
    error text NOT NULL
);
CREATE INDEX ON restock.window_failures (target);
ALTER TABLE restock.window_failures REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.window_failures IS 'internal: why the latest roll of a window failed';

CREATE FUNCTION restock.set_window(target regclass, every interval, keep int = NULL, ahead int = 3,
    time_zone text = NULL, retire text = 'detach', archive_to text = NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_set_window';
COMMENT ON FUNCTION restock.set_window IS
    'says which periods a range-partitioned table keeps; roll_window does the work';

CREATE FUNCTION restock.roll_window(target regclass = NULL, as_of timestamptz = pg_catalog.now(),
    lock_wait interval = '1 min', dry_run boolean = false, force boolean = false)
    RETURNS TABLE (target regclass, action text, partition text, bound text, rows_moved bigint,
                   error text)
    LANGUAGE c ROWS 2 AS 'MODULE_PATHNAME', 'restock_roll_window';
COMMENT ON FUNCTION restock.roll_window IS
    'adds partitions ahead and retires those behind, for one window or all of the caller''s';

CREATE FUNCTION restock.drop_window(target regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_window';
COMMENT ON FUNCTION restock.drop_window IS 'forgets a window; the table and its partitions stay';

CREATE FUNCTION restock.window_status(target regclass)
    RETURNS TABLE (partitions_ahead int, rows_in_default bigint)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_window_status';
COMMENT ON FUNCTION restock.window_status IS 'internal: the computed columns of restock.windows';

CREATE VIEW restock.windows WITH (security_barrier) AS
WITH own AS MATERIALIZED (
    SELECT w.* FROM restock.window_catalog w JOIN pg_catalog.pg_class c ON c.oid = w.target
    WHERE pg_catalog.pg_has_role(c.relowner, 'USAGE'))
SELECT w.target, w.every, w.keep, w.ahead, s.partitions_ahead, s.rows_in_default,
       w.time_zone, w.retire, w.archive_to, f.failed_at, f.error AS last_error
FROM own w
     CROSS JOIN restock.window_status(w.target) s
     LEFT JOIN LATERAL (SELECT * FROM restock.window_failures f WHERE f.target = w.target
                        ORDER BY f.failed_at DESC LIMIT 1) f ON true;
COMMENT ON VIEW restock.windows IS 'the caller''s rolling windows and their health';
GRANT SELECT ON restock.windows TO PUBLIC;

CREATE FUNCTION restock.forget_dropped_windows() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_forget_dropped_windows';
COMMENT ON FUNCTION restock.forget_dropped_windows IS 'internal: cleans up after DROP';
CREATE EVENT TRIGGER restock_window_drop ON sql_drop
    EXECUTE FUNCTION restock.forget_dropped_windows();
ALTER EVENT TRIGGER restock_window_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER restock_window_drop IS 'forgets the window of a table that was dropped';
