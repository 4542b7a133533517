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
