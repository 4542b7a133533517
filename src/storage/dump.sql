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
