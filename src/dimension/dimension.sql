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

