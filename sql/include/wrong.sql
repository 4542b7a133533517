\set ECHO none
-- The number of rows in which a view and its query differ.
CREATE FUNCTION wrong(v regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint;
    q text := rtrim((SELECT query FROM restock.mviews WHERE mview = v), ';');
BEGIN
    EXECUTE format('SELECT count(*) FROM ((TABLE %s EXCEPT ALL (%s)) UNION ALL ((%2$s) EXCEPT ALL TABLE %1$s)) d', v, q) INTO n;
    RETURN n;
END $$;
\set ECHO all
