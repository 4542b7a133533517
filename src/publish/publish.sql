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

