CREATE FUNCTION restock.add_partition(target regclass, name text, VARIADIC "any") RETURNS regclass
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_add_partition';
COMMENT ON FUNCTION restock.add_partition IS
    'adds a range partition from the last bound up to the given one, like VALUES LESS THAN';

CREATE FUNCTION restock.drop_partition(partition regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'restock_drop_partition';
COMMENT ON FUNCTION restock.drop_partition IS 'drops a partition, with a bounded wait for locks';
