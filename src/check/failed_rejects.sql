CREATE FUNCTION restock.save_failed_rejects() RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'restock_save_failed_rejects';

COMMENT ON FUNCTION restock.save_failed_rejects IS
    'Writes the rejects of the session''s last call that went past its limit to its rejects table';

