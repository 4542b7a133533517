\echo Use "CREATE EXTENSION pg_restock" to load this file. \quit

-- Whoever can create in the schema could put an overload in front of our functions.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner
            WHERE n.nspname = 'restock') THEN
        RAISE EXCEPTION 'schema "restock" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END
$$;

-- Every call checks the caller's rights on the tables that it is given.
GRANT USAGE ON SCHEMA restock TO PUBLIC;

