# Publishes with dependent views. gate() holds one in the middle of a view's query.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE sales (day int, amount int) PARTITION BY RANGE (day);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (10) TO (20);
    CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM (20) TO (30);
    INSERT INTO sales VALUES (10, 1), (20, 2);
    CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
        'BEGIN IF n = 100 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN n; END';
    CREATE PROCEDURE make(query text) LANGUAGE sql AS $$SELECT restock.create_mview('v', query)$$;
}

teardown
{
    DROP TABLE v;
    DROP TABLE sales;
    DROP ROUTINE gate, make;
}

session a
step a_old { SELECT refreshed FROM restock.publish('sales', 'SELECT 11 AS day, 100 AS amount', 'replace'); }
step a_new { SELECT refreshed FROM restock.publish('sales', 'SELECT 111 AS day, 100 AS amount'); }

session b
step b_old { SELECT refreshed FROM restock.publish('sales', 'SELECT 21 AS day, 20 AS amount', 'replace'); }
step b_new { SELECT refreshed FROM restock.publish('sales', 'SELECT 121 AS day, 20 AS amount'); }

session observer
step by_day   { CALL make('SELECT day, sum(gate(amount)) FROM sales GROUP BY 1'); }
step by_100   { CALL make('SELECT day / 100 AS century, sum(gate(amount)) FROM sales GROUP BY 1'); }
step in_total { CALL make('SELECT sum(gate(amount)) FROM sales'); }
step grow     { CREATE TABLE sales_11 PARTITION OF sales FOR VALUES FROM (110) TO (120);
                CREATE TABLE sales_12 PARTITION OF sales FOR VALUES FROM (120) TO (130); }
step close    { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step open     { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step read     { SELECT (SELECT sum(amount) FROM sales) AS fact, (SELECT sum(sum) FROM v) AS view, staleness
                FROM restock.mviews; }

# Different partitions of the view, old or new: side by side, and no reader waits for the slow work.
permutation by_day close a_old read b_old read open read
permutation by_day grow close a_new b_new read open read

# One partition of the view, old or new: they take turns, and the second sees the first's rows.
permutation by_100 close a_old b_old read open read
permutation by_100 grow close a_new b_new read open read
permutation in_total close a_old b_old read open read
