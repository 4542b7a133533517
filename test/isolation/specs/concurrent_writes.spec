# No concurrent write is lost, and none leaves an orphan or an unchecked row.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE dim (id integer PRIMARY KEY);
    INSERT INTO dim VALUES (1), (2);
    CREATE TABLE fact (k integer, d integer REFERENCES dim, n integer, UNIQUE (k, n)) PARTITION BY LIST (k);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    CREATE TABLE fact_2 PARTITION OF fact FOR VALUES IN (2);
    CREATE TABLE stage (LIKE fact);
    INSERT INTO stage VALUES (1, 1, 1), (1, 2, 2);
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE IF EXISTS fact, dim, stage, rejects;
}

# Its snapshot is older than all that the other session does.
session loader
setup            { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM dim LIMIT 0; }
step exchange    { SELECT rows_in FROM restock.exchange_partition('fact_1', 'stage'); }
step publish_new { SELECT published FROM restock.publish('fact', 'stage'); }
step append      { SELECT published, rejected FROM restock.publish('fact', 'stage', 'append', 'rejects', '1'); }
step capture     { SELECT checked, rejected FROM restock.capture_rejects('stage', 'fact_1', 'rejects'); }
step hold        { LOCK fact_1 IN SHARE ROW EXCLUSIVE MODE; }
step commit      { COMMIT; }

session other
setup            { BEGIN; }
step delete_key  { DELETE FROM dim WHERE id = 2; }
step write_fact  { INSERT INTO fact VALUES (1, 1, 2); }
step dirty_stage { INSERT INTO stage VALUES (1, 9, 3); }
step work_beside
{
    INSERT INTO fact VALUES (2, 1, 1);
    SELECT (SELECT count(*) FROM fact WHERE k = 2) AS other_partition, (SELECT count(*) FROM dim) AS dimension;
}
step publish_other { SELECT rejected FROM restock.publish('fact', 'SELECT 2 AS k, 9 AS d', 'new', 'rejects', '1'); }
step replace_other { SELECT published FROM restock.publish('fact', 'SELECT 1 AS k, 1 AS d, 7 AS n', 'replace'); }
step done        { COMMIT; }
step show        { SELECT * FROM fact ORDER BY k, n; }

permutation delete_key exchange done commit show
permutation exchange delete_key commit done show
permutation append delete_key commit done show
permutation dirty_stage exchange done commit show
permutation dirty_stage capture done commit
permutation write_fact publish_new done commit show
permutation write_fact append done commit show
permutation publish_new write_fact commit done show

# A publish that waits for a leaf does not keep the holder from its swap.
permutation hold replace_other publish_new commit done show

# Two first users of a rejects table take turns to create it.
permutation append publish_other commit done

# Other partitions and the dimensions' readers carry on.
permutation exchange work_beside done commit show
