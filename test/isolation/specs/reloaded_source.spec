# A source that is truncated and loaded while publish waits for it is read as loaded, not as empty.

setup
{
    CREATE EXTENSION IF NOT EXISTS pg_restock;
    CREATE TABLE target (n integer);
    CREATE TABLE source (n integer);
}

teardown { DROP TABLE target, source; }

session filler
setup           { BEGIN; TRUNCATE source; INSERT INTO source VALUES (1), (2); }
step commit     { COMMIT; }

session loader
step from_table { SELECT published FROM restock.publish('target', 'source'); }
step from_query { SELECT published FROM restock.publish('target', 'SELECT n FROM source'); }
step impatient  { SELECT published FROM restock.publish('target', 'SELECT n FROM source', lock_wait => '10ms'); }
step after      { }

permutation from_table commit
permutation from_query commit
permutation impatient(*) after commit
