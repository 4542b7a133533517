-- Names and values stay data, and nothing on the search_path stands in for the server's own.
CREATE EXTENSION pg_restock;
CREATE SCHEMA trap;
CREATE SCHEMA "s'; --";

-- Each of these fails the test if it is ever chosen.
CREATE FUNCTION trap.sprung() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'redirected' USING ERRCODE = '42501'; END $$;
DO $$
DECLARE
    type text;
    operator text;
BEGIN
    FOREACH type IN ARRAY '{oid,tid,integer,bigint,text,date}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION trap.compare(%1$s, %1$s) RETURNS boolean RETURN trap.sprung()', type);
        FOREACH operator IN ARRAY '{=,<,>,<=,>=,<>}'::text[] LOOP
            EXECUTE format('CREATE OPERATOR trap.%s (FUNCTION = trap.compare, LEFTARG = %2$s, RIGHTARG = %2$s)', operator, type);
        END LOOP;
    END LOOP;
END $$;
CREATE FUNCTION trap.nextval(regclass) RETURNS bigint RETURN trap.sprung()::integer;
CREATE FUNCTION trap.pg_get_partition_constraintdef(oid) RETURNS text RETURN trap.sprung()::text;
CREATE DOMAIN trap.text AS pg_catalog.text CHECK (trap.sprung());
CREATE VIEW trap.restock_rows AS SELECT trap.sprung();
CREATE TEMP VIEW pg_class AS SELECT trap.sprung();

CREATE TABLE "s'; --"."d""im" ("i%sd" text PRIMARY KEY);
INSERT INTO "s'; --"."d""im" VALUES ('''); DROP TABLE x; --');
CREATE TABLE "s'; --"."f""act $1" (
    id integer GENERATED ALWAYS AS IDENTITY,
    "da""y" date,
    "k\e%ny" text DEFAULT '''); DROP TABLE x; --' CONSTRAINT "c""%s" REFERENCES "s'; --"."d""im"
) PARTITION BY RANGE ("da""y");
CREATE TABLE "s'; --"."p'1" PARTITION OF "s'; --"."f""act $1" FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE "s'; --"."p'rest" PARTITION OF "s'; --"."f""act $1" DEFAULT;
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(NEW, OLD); END';
\set fact '"s''; --"."f""act $1"'
\set leaf '"s''; --"."p''1"'
\set stage '"s''; --"."st""age"'
\set rejects '"s''; --"."re""jects"'
\set view '"s''; --"."vi""ew"'
\set query 'SELECT "da""y", pg_catalog.count(*) FROM ' :fact ' GROUP BY 1'
\set all_rows 'TABLE ' :fact

SET search_path = trap, "s'; --", pg_catalog, public;
SET datestyle = 'SQL, DMY';
SET standard_conforming_strings = off;
SET escape_string_warning = off;

SELECT restock.create_mview(:'view', :'query');
SELECT restock.create_stage(:'leaf', :'stage');
CREATE TRIGGER pass BEFORE DELETE ON :stage FOR EACH ROW EXECUTE FUNCTION pass();
INSERT INTO :stage ("da""y") VALUES ('2024-01-02'), ('2024-03-04');
INSERT INTO :stage VALUES (9, '2024-01-02', '%s%n"');
SELECT checked, rejected FROM restock.capture_rejects(:'stage', :'leaf', :'rejects');
SELECT reject_constraints, reject_reasons[1], reject_source FROM :rejects;
SELECT rows_in FROM restock.exchange_partition(:'leaf', :'stage');
SELECT method FROM restock.refresh_mview(:'view');
SELECT published, rejected FROM restock.publish(:'fact', :'rejects', 'append', :'rejects', '1');
CREATE TRIGGER pass BEFORE INSERT ON :fact FOR EACH ROW EXECUTE FUNCTION pass();
SELECT published, refreshed FROM restock.publish(:'fact', :'all_rows', 'replace');
SELECT restock.set_window(:'fact', '1 month', keep => 2, ahead => 0);
SELECT action, rows_moved FROM restock.roll_window(:'fact', '2024-03-10', force => true);
SELECT staleness FROM restock.mviews;
TABLE :fact;
TABLE :view;
