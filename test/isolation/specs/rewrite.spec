# Query rewrite gives each snapshot its own answer, and makes no query wait that otherwise would not.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE sales (day int, amount int) PARTITION BY RANGE (day);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (0) TO (10);
    CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM (10) TO (20);
    INSERT INTO sales SELECT n % 20, 1 FROM generate_series(1, 2000) n;
    ANALYZE sales;
    CREATE FUNCTION scanned(statement text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        plan text;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) ' || statement INTO plan;
        RETURN (SELECT string_agg(name[1], ' ' ORDER BY name[1])
                FROM regexp_matches(plan, 'Relation Name": "(\w+)', 'g') name);
    END $$;
    DO $$ BEGIN
        PERFORM restock.create_mview('daily', 'SELECT day, sum(amount) FROM sales GROUP BY 1');
    END $$;
}

teardown
{
    DROP TABLE IF EXISTS daily;
    DROP TABLE sales;
    DROP FUNCTION scanned;
}

session reader
setup
{
    LOAD 'pg_restock';
    SET restock.query_rewrite = on;
    PREPARE total AS SELECT sum(amount) FROM sales;
}
step snapshot   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step total      { EXECUTE total; }
step scans      { SELECT scanned('EXECUTE total'); }
step ad_hoc     { SELECT sum(amount) FROM sales; }
step own_refresh { SELECT method FROM restock.refresh_mview('daily'); }
step off        { SET restock.query_rewrite = off; }
step done       { COMMIT; }
teardown        { DEALLOCATE total; }

session writer
setup           { SET restock.min_swap_size = 0; }
step begin      { BEGIN; }
step write      { INSERT INTO sales VALUES (5, 100); }
step refresh    { SELECT method FROM restock.refresh_mview('daily'); }
step unseen     { ALTER TABLE sales_1 DISABLE TRIGGER USER; INSERT INTO sales VALUES (5, 100); }
step reload     { TRUNCATE sales_2; INSERT INTO sales VALUES (15, 7); }
step drop       { DROP TABLE daily; }
step commit     { COMMIT; }

# A cached plan follows what others commit.
permutation scans begin write scans total commit scans total refresh scans total
permutation scans unseen scans total
permutation scans drop scans total

# An old snapshot may use the view after a write, but not a partition that was refreshed since.
permutation snapshot write scans total done
permutation snapshot write refresh scans total done scans total

# A refresh reads rows that its own transaction's snapshot does not see.
permutation snapshot write own_refresh scans total done scans total

# While a refresh holds the view, queries read the fact.
permutation write begin refresh ad_hoc commit

# The fact's partitions are locked as if they were read.
permutation snapshot total reload total done total
# A query that waits for a load holds no view that the load goes on to refresh.
permutation begin reload ad_hoc refresh commit
# EXECUTE takes its snapshot before it waits, with rewrite and without.
permutation total begin reload total refresh commit
permutation off total begin reload total refresh commit
