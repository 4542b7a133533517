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
