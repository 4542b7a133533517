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

