\echo Use "CREATE EXTENSION pg_restock" to load this file. \quit

-- Whoever can create in the schema could put an overload in front of our functions.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner
            WHERE n.nspname = 'restock') THEN
        RAISE EXCEPTION 'schema "restock" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END
$$;

-- Every call checks the caller's rights on the tables that it is given.
GRANT USAGE ON SCHEMA restock TO PUBLIC;

-- The server hides the parameters of backends that the reader may not watch.
CREATE VIEW restock.progress AS
SELECT p.pid,
       p.relid::regclass AS target,
       (ARRAY['capture_rejects', 'exchange_partition', 'publish', 'refresh_mview', 'load',
              'merge_dimension', 'bulk_update'])[p.param8] AS call,
       (ARRAY['checking rows', 'judging keys', 'writing rows', 'building indexes', 'analyzing',
              'waiting for locks'])[p.param18] AS phase,
       round(100.0 * p.param19 / nullif(p.param20, 0), 1) AS phase_percent,
       p.param3 AS rows_checked,
       p.param4 AS rows_rejected
FROM pg_stat_get_progress_info('COPY') p
WHERE p.param8 > 0 AND p.datid = (SELECT oid FROM pg_database WHERE datname = current_database());

COMMENT ON VIEW restock.progress IS 'The phase and row counts of each running call';
GRANT SELECT ON restock.progress TO PUBLIC;

-- Dumping a table that has row security. pg_dump turns row_security off, and then fails on such a
-- table for all but superusers. So the configuration table is a stand-in that anyone may read and
-- that stays empty. Its dump condition adds the real table's visible_rows(), and restore_into()
-- passes restored rows on. Both run with the caller's rights.

CREATE FUNCTION restock.visible_rows(row_type anyelement) RETURNS SETOF anyelement
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET row_security = on AS $$
BEGIN
    RETURN QUERY EXECUTE format('TABLE %s', pg_typeof(row_type));
END
$$;
COMMENT ON FUNCTION restock.visible_rows IS
    'internal: the rows of a table that its policies show to the caller';

CREATE FUNCTION restock.restore_into() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('INSERT INTO restock.%I SELECT ($1).*', TG_ARGV[0]) USING NEW;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION restock.restore_into IS
    'internal: passes a restored row on to the table that the trigger names';
CREATE SEQUENCE restock.reject_batch;
COMMENT ON SEQUENCE restock.reject_batch IS 'Numbers the calls that can record rejects';
-- A restored database must not number a batch again; pg_dump reads it as whoever runs it.
SELECT pg_extension_config_dump('restock.reject_batch', '');
GRANT SELECT ON restock.reject_batch TO PUBLIC;

CREATE FUNCTION restock.capture_rejects(
    stage regclass,
    against regclass,
    exceptions_into text,
    remove boolean = true,
    reject_limit text = 'unlimited',
    duplicates text = 'reject_all')
RETURNS TABLE (checked bigint, accepted bigint, rejected bigint, batch bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_capture_rejects';

COMMENT ON FUNCTION restock.capture_rejects IS
    'Checks a stage against all that a table enforces, and moves the bad rows to a rejects table';

CREATE FUNCTION restock.save_failed_rejects() RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_save_failed_rejects';

COMMENT ON FUNCTION restock.save_failed_rejects IS
    'Writes the rejects of the session''s last call that went past its limit to its rejects table';

CREATE FUNCTION restock.create_stage(target regclass, name text)
RETURNS regclass
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_create_stage';

COMMENT ON FUNCTION restock.create_stage IS
    'Creates an empty table with the row layout and defaults of a partition, and no constraints';

CREATE FUNCTION restock.partition_for(parent regclass, VARIADIC "any")
RETURNS regclass
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'restock_partition_for';

COMMENT ON FUNCTION restock.partition_for IS 'The leaf partition that holds a key, or NULL';

CREATE FUNCTION restock.exchange_partition(
    partition regclass,
    stage regclass,
    validate boolean = true,
    lock_wait interval = '1 min',
    dry_run boolean = false)
RETURNS TABLE (rows_in bigint, rows_out bigint, indexes_carried int, indexes_built int)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_exchange_partition';

COMMENT ON FUNCTION restock.exchange_partition IS
    'Makes a partition and a table trade rows, with their indexes and statistics';

-- Materialized views. src/mview/README.md explains how these tables fit together.
-- Each has one index, on its first column, and a replica identity, so that a publication for all
-- tables does not stop our deletes.

CREATE SEQUENCE restock.mview_ids AS int;
COMMENT ON SEQUENCE restock.mview_ids IS 'numbers for materialized views and their triggers';

CREATE TABLE restock.mview_catalog (
    id int PRIMARY KEY,
    mview regclass NOT NULL,
    definition regclass NOT NULL,
    prebuilt boolean NOT NULL,
    rewrite boolean NOT NULL,
    keep_history boolean NOT NULL,
    settings text[] NOT NULL,
    column_positions bigint[] NOT NULL
);
COMMENT ON TABLE restock.mview_catalog IS 'internal: one row for each materialized view';

CREATE TABLE restock.mview_history (
    id int NOT NULL,
    bound text NOT NULL,
    bucket text
);
CREATE INDEX ON restock.mview_history (id);
ALTER TABLE restock.mview_history REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.mview_history IS
    'internal: the fact partitions that a view with keep_history has summarized';

-- A role that can dump a view's rows must get its entries too, or the backup would lose the view.
ALTER TABLE restock.mview_catalog ENABLE ROW LEVEL SECURITY;
CREATE POLICY reader ON restock.mview_catalog FOR SELECT USING (EXISTS (
    SELECT FROM pg_catalog.pg_class c
    WHERE c.oid = mview AND (pg_catalog.pg_has_role(c.relowner, 'USAGE')
                             OR pg_catalog.has_table_privilege(c.oid, 'SELECT'))));
COMMENT ON POLICY reader ON restock.mview_catalog IS 'a role sees the views that it can dump';
ALTER TABLE restock.mview_history ENABLE ROW LEVEL SECURITY;
CREATE POLICY reader ON restock.mview_history FOR SELECT
    USING (id IN (SELECT c.id FROM restock.mview_catalog c));
COMMENT ON POLICY reader ON restock.mview_history IS 'a role sees the views that it can dump';
GRANT SELECT ON restock.mview_catalog, restock.mview_history TO PUBLIC;

-- mview_dump.sql dumps those.
-- The rest means nothing in another cluster and is not dumped, so a restored view is stale.

CREATE TABLE restock.mview_watches (
    base oid NOT NULL,
    id int NOT NULL,
    every_write boolean NOT NULL
);
CREATE INDEX ON restock.mview_watches (base);
ALTER TABLE restock.mview_watches REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.mview_watches IS 'internal: the views to tell when a table changes';

CREATE TABLE restock.mview_log (
    id int NOT NULL,
    leaf oid NOT NULL,
    tag int NOT NULL,
    key bigint,
    writer bigint NOT NULL,
    command bigint NOT NULL
);
CREATE INDEX ON restock.mview_log (id);
ALTER TABLE restock.mview_log REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.mview_log IS 'internal: writes to the tables that views read';

CREATE TABLE restock.mview_states (
    id int NOT NULL,
    part oid NOT NULL,
    considered boolean NOT NULL,
    untracked text,
    refreshed_at timestamptz,
    definition bigint NOT NULL,
    horizon bigint[] NOT NULL,
    sources bigint[] NOT NULL,
    matched_joins bigint NOT NULL,
    groupings bigint[]
);
CREATE INDEX ON restock.mview_states (id);
ALTER TABLE restock.mview_states REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.mview_states IS 'internal: what each part of a view was computed from';

CREATE TABLE restock.mview_keys (
    id int NOT NULL,
    part oid NOT NULL,
    tag int NOT NULL,
    low bigint NOT NULL,
    high bigint NOT NULL,
    runs bytea
);
CREATE INDEX ON restock.mview_keys (id);
ALTER TABLE restock.mview_keys REPLICA IDENTITY FULL, ALTER runs SET STORAGE EXTERNAL;
COMMENT ON TABLE restock.mview_keys IS 'internal: the dimension keys that each part of a view uses';

CREATE TABLE restock.mview_partials (
    id int NOT NULL,
    leaf oid NOT NULL,
    chunk bytea NOT NULL
);
CREATE INDEX ON restock.mview_partials (id);
ALTER TABLE restock.mview_partials REPLICA IDENTITY FULL, ALTER chunk SET STORAGE EXTERNAL;
COMMENT ON TABLE restock.mview_partials IS
    'internal: what each partition of a fact adds to the totals of a view';

CREATE FUNCTION restock.create_mview(name text, query text, prebuilt boolean = false,
    rewrite boolean = true, keep_history boolean = false) RETURNS regclass
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_create_mview';
COMMENT ON FUNCTION restock.create_mview IS
    'creates a materialized view, partitioned in step with its fact table, or adopts a table as one';

CREATE FUNCTION restock.refresh_mview(mview regclass = NULL, method text = 'auto')
    RETURNS TABLE (mview regclass, method text, partitions_refreshed int, rows_written bigint)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_refresh_mview';
COMMENT ON FUNCTION restock.refresh_mview IS
    'recomputes the stale partitions of a materialized view, or of all of the caller''s';

CREATE FUNCTION restock.consider_fresh(mview regclass, partition regclass = NULL,
    verify boolean = false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_consider_fresh';
COMMENT ON FUNCTION restock.consider_fresh IS
    'declares, or verifies, that a materialized view or one of its partitions is up to date';

CREATE FUNCTION restock.drop_mview(mview regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_mview';
COMMENT ON FUNCTION restock.drop_mview IS 'drops a materialized view; a prebuilt table stays';

CREATE FUNCTION restock.explain_mview(mview regclass)
    RETURNS TABLE (capability text, possible boolean, reason text)
    LANGUAGE c ROWS 4 AS 'MODULE_PATHNAME', 'restock_explain_mview';
COMMENT ON FUNCTION restock.explain_mview IS 'says how a materialized view can be refreshed, and why';

CREATE FUNCTION restock.mview_status(mview regclass)
    RETURNS TABLE (partition regclass, staleness text, reason text, last_refresh timestamptz)
    LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'restock_mview_status';
COMMENT ON FUNCTION restock.mview_status IS 'internal: the rows of mview_partitions for one view';

CREATE VIEW restock.own_mviews WITH (security_invoker) AS
SELECT * FROM restock.mview_catalog
WHERE pg_catalog.pg_has_role((SELECT c.relowner FROM pg_catalog.pg_class c WHERE c.oid = mview),
                             'USAGE');
COMMENT ON VIEW restock.own_mviews IS 'internal: the caller''s rows of mview_catalog';

CREATE VIEW restock.mview_partitions WITH (security_invoker) AS
SELECT c.mview, s.partition, s.staleness, s.reason, s.last_refresh
FROM restock.own_mviews c, restock.mview_status(c.mview) s;
COMMENT ON VIEW restock.mview_partitions IS
    'the freshness of each partition of the caller''s materialized views';

CREATE VIEW restock.mviews WITH (security_invoker) AS
SELECT c.mview, s.staleness, s.stale_partitions, s.last_refresh,
       pg_catalog.pg_get_viewdef(c.definition) AS query,
       c.prebuilt, c.rewrite, c.keep_history, c.settings
FROM restock.own_mviews c,
     LATERAL (SELECT CASE WHEN bool_or(staleness = 'unusable') THEN 'unusable'
                          WHEN bool_or(staleness = 'stale') THEN 'stale'
                          WHEN bool_or(staleness = 'considered_fresh') THEN 'considered_fresh'
                          ELSE 'fresh' END AS staleness,
                     (count(*) FILTER (WHERE staleness IN ('stale', 'unusable')))::int
                         AS stale_partitions,
                     max(last_refresh) AS last_refresh
              FROM restock.mview_status(c.mview)) s;
COMMENT ON VIEW restock.mviews IS 'the caller''s materialized views and their freshness';

GRANT SELECT ON restock.own_mviews, restock.mviews, restock.mview_partitions TO PUBLIC;

CREATE FUNCTION restock.grouping_of(id int, leaf oid, place tid) RETURNS int
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_grouping_of';
COMMENT ON FUNCTION restock.grouping_of IS 'internal: the grouping set of a row of a view';

-- The tracking triggers do their work in WHEN and return false, so that no event is queued.

CREATE FUNCTION restock.note_write(leaf oid) RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_note_write';
COMMENT ON FUNCTION restock.note_write IS 'internal: logs a write for the views that watch a table';

CREATE FUNCTION restock.note_row(leaf oid, id int, tag int) RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_note_row';
COMMENT ON FUNCTION restock.note_row IS 'internal: logs a change to a table that one view reads';

CREATE FUNCTION restock.note_key(leaf oid, id int, tag int, VARIADIC "any") RETURNS boolean
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_note_key';
COMMENT ON FUNCTION restock.note_key IS 'internal: logs the key of a changed dimension row';

CREATE FUNCTION restock.track() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_track';
COMMENT ON FUNCTION restock.track IS 'internal: marks a trigger as one that tracks changes';

CREATE FUNCTION restock.forget_dropped_mviews() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_forget_dropped_mviews';
COMMENT ON FUNCTION restock.forget_dropped_mviews IS 'internal: cleans up after DROP';
CREATE EVENT TRIGGER restock_mview_drop ON sql_drop
    EXECUTE FUNCTION restock.forget_dropped_mviews();
ALTER EVENT TRIGGER restock_mview_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER restock_mview_drop IS 'forgets a materialized view that was dropped';

CREATE FUNCTION restock.follow_mview_owners() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_follow_mview_owners';
COMMENT ON FUNCTION restock.follow_mview_owners IS
    'internal: follows ALTER TABLE ... OWNER TO and RENAME CONSTRAINT';
CREATE EVENT TRIGGER restock_mview_owner ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION restock.follow_mview_owners();
ALTER EVENT TRIGGER restock_mview_owner ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER restock_mview_owner IS
    'gives the definition and partitions of a materialized view to its new owner';
-- What pg_dump keeps of materialized views; src/storage/dump.sql explains the stand-ins.

SELECT pg_catalog.pg_extension_config_dump('restock.mview_ids', '');
GRANT SELECT ON restock.mview_ids TO PUBLIC;

CREATE TABLE restock.mview_catalog_dump (LIKE restock.mview_catalog, CONSTRAINT empty CHECK (false));
COMMENT ON TABLE restock.mview_catalog_dump IS 'internal: stands in for mview_catalog in a dump';
CREATE TRIGGER restore BEFORE INSERT ON restock.mview_catalog_dump
    FOR EACH ROW EXECUTE FUNCTION restock.restore_into('mview_catalog');
COMMENT ON TRIGGER restore ON restock.mview_catalog_dump IS 'fills mview_catalog';
ALTER TABLE restock.mview_catalog_dump ENABLE ALWAYS TRIGGER restore;
SELECT pg_catalog.pg_extension_config_dump('restock.mview_catalog_dump',
    'UNION ALL SELECT * FROM restock.visible_rows(NULL::restock.mview_catalog)');
GRANT SELECT ON restock.mview_catalog_dump TO PUBLIC;

CREATE TABLE restock.mview_history_dump (LIKE restock.mview_history, CONSTRAINT empty CHECK (false));
COMMENT ON TABLE restock.mview_history_dump IS 'internal: stands in for mview_history in a dump';
CREATE TRIGGER restore BEFORE INSERT ON restock.mview_history_dump
    FOR EACH ROW EXECUTE FUNCTION restock.restore_into('mview_history');
COMMENT ON TRIGGER restore ON restock.mview_history_dump IS 'fills mview_history';
ALTER TABLE restock.mview_history_dump ENABLE ALWAYS TRIGGER restore;
SELECT pg_catalog.pg_extension_config_dump('restock.mview_history_dump',
    'UNION ALL SELECT * FROM restock.visible_rows(NULL::restock.mview_history)');
GRANT SELECT ON restock.mview_history_dump TO PUBLIC;
-- Like pg_constraint, the declarations are public, so any role's pg_dump can read them.
CREATE TABLE restock.relied_keys (
    target regclass NOT NULL,
    constraint_name text NOT NULL
);
CREATE INDEX ON restock.relied_keys (target);
ALTER TABLE restock.relied_keys REPLICA IDENTITY FULL;
COMMENT ON TABLE restock.relied_keys IS 'the foreign keys that rely() has declared trustworthy';
SELECT pg_catalog.pg_extension_config_dump('restock.relied_keys', '');
GRANT SELECT ON restock.relied_keys TO PUBLIC;

CREATE FUNCTION restock.rely(target regclass, constraint_name text, rely boolean = true)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'restock_rely';
COMMENT ON FUNCTION restock.rely IS
    'declares that every row satisfies a foreign key, for query rewrite at the trusted level';
CREATE FUNCTION restock.partition_join_support(internal)
RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_partition_join_support';

COMMENT ON FUNCTION restock.partition_join_support IS 'Planner support for the partition-by outer join';

CREATE FUNCTION restock.partition_join(
    sparse text,
    partition_by text[],
    dense text,
    join_on text,
    carry_forward text[] = '{}',
    bounded boolean = false,
    order_by text = NULL)
RETURNS SETOF record
LANGUAGE c STABLE SUPPORT restock.partition_join_support
AS 'MODULE_PATHNAME', 'restock_partition_join';

COMMENT ON FUNCTION restock.partition_join IS
    'Outer-joins each partition of the sparse rows to the dense rows; takes a column list';

CREATE FUNCTION restock.partition_join_as(
    row_type anyelement,
    sparse text,
    partition_by text[],
    dense text,
    join_on text,
    carry_forward text[] = '{}',
    bounded boolean = false,
    order_by text = NULL)
RETURNS SETOF anyelement
LANGUAGE c STABLE SUPPORT restock.partition_join_support
AS 'MODULE_PATHNAME', 'restock_partition_join';

COMMENT ON FUNCTION restock.partition_join_as IS
    'Outer-joins each partition of the sparse rows to the dense rows; returns a given row type';

CREATE FUNCTION restock.partition_join_in_view(
    definition boolean,
    partition_by text[],
    carry_forward text[],
    bounded boolean)
RETURNS SETOF record
LANGUAGE c STABLE SUPPORT restock.partition_join_support
AS 'MODULE_PATHNAME', 'restock_partition_join';

COMMENT ON FUNCTION restock.partition_join_in_view IS
    'The call that create_partition_join_view puts in a view';

CREATE FUNCTION restock.create_partition_join_view(
    name text,
    sparse text,
    partition_by text[],
    dense text,
    join_on text,
    carry_forward text[] = '{}',
    bounded boolean = false,
    order_by text = NULL)
RETURNS regclass
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_create_partition_join_view';

COMMENT ON FUNCTION restock.create_partition_join_view IS
    'Creates a view of a partition-by outer join, which depends on its tables';
CREATE FUNCTION restock.merge_dimension(
    target regclass,
    source text,
    key text[],
    history text[] = '{}',
    as_of timestamptz = pg_catalog.now(),
    valid_from text = 'valid_from',
    valid_to text = 'valid_to',
    current_flag text = NULL,
    missing text = 'keep',
    exceptions_into text = NULL,
    reject_limit text = '10%',
    dry_run boolean = false)
RETURNS TABLE (inserted bigint, updated bigint, versioned bigint, closed bigint, unchanged bigint,
               rejected bigint, batch bigint, skipped bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_merge_dimension';

COMMENT ON FUNCTION restock.merge_dimension IS
    'Applies the new and changed rows of a feed to a dimension, with dated versions if asked';

CREATE PROCEDURE restock.bulk_update(
    target regclass,
    source text,
    key text[],
    batch_size integer = 10000)
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_bulk_update';

COMMENT ON PROCEDURE restock.bulk_update IS
    'Gives matching rows a source''s values, committing in batches and skipping rows that have them';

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
CREATE FUNCTION restock.publish(
    target regclass,
    source text,
    mode text = 'new',
    exceptions_into text = NULL,
    reject_limit text = '10%',
    duplicates text = 'reject_all',
    refresh boolean = true,
    lock_wait interval = '1 min',
    dry_run boolean = false,
    only_partitions regclass[] = NULL)
RETURNS TABLE (checked bigint, published bigint, rejected bigint, batch bigint,
               partitions regclass[], refreshed regclass[], skipped bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_publish';

COMMENT ON FUNCTION restock.publish IS
    'Checks, routes, indexes and analyzes a source''s rows and swaps them in, all or nothing';

-- Query rewrite. src/rewrite/README.md explains it.

CREATE FUNCTION restock.explain_rewrite(query text)
    RETURNS TABLE (mview regclass, used boolean, reason text)
    LANGUAGE c ROWS 4 AS 'MODULE_PATHNAME', 'restock_explain_rewrite';
COMMENT ON FUNCTION restock.explain_rewrite IS
    'says which materialized views would answer a query, and why the others would not';
CREATE FUNCTION restock.load_control(
    control text,
    file text = NULL,
    exceptions_into text = NULL,
    skip bigint = NULL,
    errors bigint = NULL,
    load bigint = NULL,
    discardmax bigint = NULL,
    client_files text[] = NULL,
    keep_discards boolean = false)
RETURNS TABLE (target regclass, read bigint, loaded bigint, rejected bigint, discarded bigint,
               batch bigint, skipped bigint, all_null bigint, discarded_by_all bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_load_control';

COMMENT ON FUNCTION restock.load_control IS 'Runs a SQL*Loader control file, all or nothing';

CREATE FUNCTION restock.external_table_ddl(
    control text,
    file text = NULL,
    name text = NULL,
    skip bigint = NULL,
    load bigint = NULL)
RETURNS text
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'restock_external_table_ddl';

COMMENT ON FUNCTION restock.external_table_ddl IS
    'The definition of a foreign table that reads what a SQL*Loader control file would load';

CREATE FUNCTION restock.load(
    target regclass,
    file text,
    mode text = 'append',
    delimiter text = ',',
    quote text = '"',
    header boolean = true,
    skip int = 0,
    null_string text = '',
    encoding text = 'UTF8',
    date_format text = NULL,
    decimal_mark text = '.',
    exceptions_into text = NULL,
    reject_limit text = '10%',
    group_mark text = '',
    trim_blanks boolean = false,
    duplicates text = 'reject_all',
    from_client boolean = false,
    set_aside boolean = false)
RETURNS TABLE (read bigint, loaded bigint, rejected bigint, discarded bigint, batch bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_load';

COMMENT ON FUNCTION restock.load IS
    'Parses, checks, routes, indexes and publishes the records of a delimited file, all or nothing';

CREATE FUNCTION restock.set_aside_records()
RETURNS TABLE (number bigint, file_number int, file text, line bigint, discarded boolean,
               target regclass, constraints text[], reasons text[], record bytea,
               table_number int)
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_set_aside_records';

COMMENT ON FUNCTION restock.set_aside_records IS
    'The records that the session''s last load kept for a bad file or a discard file';

CREATE FUNCTION restock.oracle_to_number(value text, mask text = '', nls text = '')
RETURNS numeric
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_oracle_to_number';

COMMENT ON FUNCTION restock.oracle_to_number IS 'TO_NUMBER, as in a control file''s SQL strings';

CREATE FUNCTION restock.oracle_to_date(value text, mask text = '')
RETURNS timestamp
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_oracle_to_date';

COMMENT ON FUNCTION restock.oracle_to_date IS
    'TO_DATE and TO_TIMESTAMP, as in a control file''s SQL strings';

CREATE FUNCTION restock.oracle_to_timestamp_tz(value text, mask text = '')
RETURNS timestamptz
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_oracle_to_timestamp_tz';

COMMENT ON FUNCTION restock.oracle_to_timestamp_tz IS
    'TO_TIMESTAMP_TZ, as in a control file''s SQL strings';

CREATE FUNCTION restock.oracle_substr(value text, start int, length int = 2147483647)
RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_oracle_substr';

COMMENT ON FUNCTION restock.oracle_substr IS 'SUBSTR, as in a control file''s SQL strings';


CREATE FUNCTION restock.oracle_substrb(value text, start int, length int = 2147483647)
RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'restock_oracle_substrb';

COMMENT ON FUNCTION restock.oracle_substrb IS 'SUBSTRB, as in a control file''s SQL strings';
CREATE FUNCTION restock.files_handler() RETURNS fdw_handler
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_files_handler';
COMMENT ON FUNCTION restock.files_handler IS 'The handler of the wrapper restock_files';

CREATE FUNCTION restock.files_validator(text[], oid) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'restock_files_validator';
COMMENT ON FUNCTION restock.files_validator IS 'Checks the options of the wrapper restock_files';

CREATE FOREIGN DATA WRAPPER restock_files
    HANDLER restock.files_handler VALIDATOR restock.files_validator;
COMMENT ON FOREIGN DATA WRAPPER restock_files IS 'Reads files as restock.load does';

CREATE SERVER restock_files FOREIGN DATA WRAPPER restock_files;
COMMENT ON SERVER restock_files IS 'The files of the database server''s own machine';
-- The validator lets only a role with pg_read_server_files name a file.
GRANT USAGE ON FOREIGN SERVER restock_files TO PUBLIC;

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
CREATE TABLE restock.model_catalog (
    id int PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    owner regrole NOT NULL,
    sources regclass[] NOT NULL,
    train text NOT NULL,
    apply text NOT NULL
);
COMMENT ON TABLE restock.model_catalog IS 'internal: one row for each model';

CREATE TABLE restock.model_log (
    model_id int NOT NULL,
    version int NOT NULL,
    period text,
    run_id bigint,
    trained_at timestamptz NOT NULL,
    value_type text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (model_id, version)
);
COMMENT ON TABLE restock.model_log IS 'internal: one row for each version of a model';

CREATE FUNCTION restock.create_model(name text, sources regclass[], train text, apply text,
    replace boolean = false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_create_model';
COMMENT ON FUNCTION restock.create_model IS
    'says how a model is trained and applied; replacing one keeps its versions';

CREATE FUNCTION restock.drop_model(name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_model';
COMMENT ON FUNCTION restock.drop_model IS 'drops a model, with its versions';

CREATE FUNCTION restock.refresh_model(name text = NULL, period text = NULL)
    RETURNS TABLE (model text, version int)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'restock_refresh_model';
COMMENT ON FUNCTION restock.refresh_model IS
    'refreshes the sources of a model, or of all of the caller''s, trains a version and applies it';

CREATE VIEW restock.models WITH (security_invoker) AS
SELECT m.name AS model, m.owner, m.sources, m.train, m.apply,
       (SELECT max(v.version) FROM restock.model_log v WHERE v.model_id = m.id) AS version
FROM restock.model_catalog m;
COMMENT ON VIEW restock.models IS 'the caller''s models, each with its latest version';

CREATE VIEW restock.model_versions WITH (security_invoker) AS
SELECT m.name AS model, v.version, v.period, v.run_id, v.trained_at, v.value_type, v.value
FROM restock.model_catalog m JOIN restock.model_log v ON v.model_id = m.id;
COMMENT ON VIEW restock.model_versions IS 'every trained version of the caller''s models';

GRANT SELECT ON restock.models, restock.model_versions TO PUBLIC;
-- Who reads the tables of flows and models, and what pg_dump keeps of them. A backup role that
-- reads all data sees every row, or its dump would lose them. src/storage/dump.sql explains the
-- stand-ins.
DO $do$
DECLARE
    owned constant text :=
        $$pg_has_role(owner, 'USAGE') OR pg_has_role('pg_read_all_data', 'USAGE')$$;
    of_flow constant text := 'flow_id IN (SELECT f.id FROM restock.flow_catalog f)';
    name text;
    visible text;
BEGIN
    FOR name, visible IN VALUES
        ('flow_catalog', owned),
        ('step_catalog', of_flow),
        ('run_log', of_flow),
        ('step_log', 'EXISTS (SELECT FROM restock.run_log r WHERE r.run_id = step_log.run_id)'),
        ('model_catalog', owned),
        ('model_log', 'model_id IN (SELECT m.id FROM restock.model_catalog m)')
    LOOP
        EXECUTE format($$
            ALTER TABLE restock.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY reader ON restock.%1$I FOR SELECT USING (%3$s);
            COMMENT ON POLICY reader ON restock.%1$I IS 'a role sees what it owns';

            CREATE TABLE restock.%2$I (LIKE restock.%1$I, CONSTRAINT empty CHECK (false));
            COMMENT ON TABLE restock.%2$I IS 'internal: stands in for %1$s in a dump';
            CREATE TRIGGER restore BEFORE INSERT ON restock.%2$I
                FOR EACH ROW EXECUTE FUNCTION restock.restore_into(%1$L);
            COMMENT ON TRIGGER restore ON restock.%2$I IS 'fills %1$s';
            ALTER TABLE restock.%2$I ENABLE ALWAYS TRIGGER restore;
            SELECT pg_extension_config_dump('restock.%2$I',
                'UNION ALL SELECT * FROM restock.visible_rows(NULL::restock.%1$I)');
            GRANT SELECT ON restock.%1$I, restock.%2$I TO PUBLIC$$,
            name, name || '_dump', visible);
    END LOOP;
END
$do$;

SELECT pg_catalog.pg_extension_config_dump('restock.flow_ids', '');
SELECT pg_catalog.pg_extension_config_dump('restock.run_ids', '');
GRANT SELECT ON restock.flow_ids, restock.run_ids TO PUBLIC;
