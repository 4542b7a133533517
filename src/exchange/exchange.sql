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

