#include "workload.h"

#include "support/text.h"

#include <set>

namespace restock::test::stress {

const char *const schema = R"(
    CREATE EXTENSION pg_restock;
    CREATE EXTENSION amcheck;
    CREATE TABLE dim (id integer PRIMARY KEY, name text);
    INSERT INTO dim SELECT g, g FROM generate_series(0, 39) g;
    CREATE TABLE fact (k integer, batch bigint, size integer, n integer, d integer REFERENCES dim,
                       amount numeric CHECK (amount >= 0), PRIMARY KEY (k, batch, n)) PARTITION BY LIST (k);
    CREATE INDEX ON fact (d);
    CREATE TABLE fact_0 PARTITION OF fact FOR VALUES IN (0);
    CREATE TABLE fact_1 PARTITION OF fact FOR VALUES IN (1);
    CREATE TABLE fact_2 PARTITION OF fact FOR VALUES IN (2);
    CREATE TABLE fact_3 PARTITION OF fact FOR VALUES IN (3);
    CREATE VIEW summary_query AS
        SELECT k, name, count(*), sum(amount) FROM fact JOIN dim ON dim.id = d GROUP BY 1, 2;

    CREATE SEQUENCE batches;
    CREATE TABLE ledger (seq bigserial, k integer, batch bigint, replaces boolean, size integer,
                         extras bigint, rejected bigint);
    CREATE INDEX ON ledger (k, seq) WHERE replaces;

    -- `size` good rows, some bad ones, and an extra (n = 0) whose dimension key comes and goes.
    CREATE FUNCTION batch_rows(k integer, batch bigint, size integer) RETURNS SETOF fact LANGUAGE sql AS $$
        SELECT k, batch, size, n, CASE WHEN n = 0 THEN 20 + batch::integer % 20 WHEN n = -1 THEN 99 ELSE n % 20 END,
               CASE WHEN n < -1 THEN -1 ELSE n % 7 * 0.25 END
        FROM generate_series(-3, size) n $$;

    CREATE FUNCTION require(holds boolean, what text) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        IF holds IS NOT TRUE THEN
            RAISE EXCEPTION 'violation: %', what USING ERRCODE = 'XX999';
        END IF;
    END $$;

    -- The ledger entry comes last, under the write's locks, so its sequence is the order of effect.
    CREATE FUNCTION load(how text, k integer, size integer) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        batch bigint := nextval('batches');
        source text := format('SELECT * FROM batch_rows(%s, %s, %s)', k, batch, size);
        stage text := 'stage_' || batch;
        rejected bigint;
    BEGIN
        IF how = 'exchange' THEN
            PERFORM restock.create_stage('fact_' || k, stage);
            EXECUTE format('INSERT INTO %I %s', stage, source);
            IF batch % 2 = 0 THEN
                EXECUTE format('CREATE INDEX ON %I (d)', stage);
            END IF;
            SELECT c.rejected INTO rejected FROM restock.capture_rejects(stage, 'fact', 'rejects') c;
            PERFORM restock.exchange_partition('fact_' || k, stage, lock_wait => '2s');
            EXECUTE format('DROP TABLE %I', stage);
        ELSE
            SELECT p.rejected INTO rejected
            FROM restock.publish('fact', source, how, 'rejects', 'unlimited', refresh => batch % 2 = 0,
                                 lock_wait => '2s') p;
        END IF;
        INSERT INTO ledger VALUES (DEFAULT, k, batch, how <> 'append', size, 4 - rejected, rejected);
    END $$;

    CREATE FUNCTION write(k integer) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        batch bigint := nextval('batches');
    BEGIN
        INSERT INTO fact SELECT * FROM batch_rows(k, batch, 3) WHERE n > 0;
        INSERT INTO ledger VALUES (DEFAULT, k, batch, false, 3, 0, 0);
    END $$;

    SELECT load('new', k, 10) FROM generate_series(0, 3) k;
    SELECT restock.create_mview('summary', pg_get_viewdef('summary_query'));

    -- The clock moves on by a day with each roll. Writers stay a little ahead, so some land in the default.
    CREATE TABLE clock AS SELECT date '2024-01-01' AS today;
    CREATE TABLE events (day date, id bigint, touched integer DEFAULT 0) PARTITION BY RANGE (day);
    CREATE INDEX ON events (id);
    CREATE TABLE events_first PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2024-01-02');
    CREATE TABLE events_default PARTITION OF events DEFAULT;
    CREATE TABLE event_ledger (day date, id bigint);
    SELECT restock.set_window('events', '1 day', keep => 6, ahead => 1);

    CREATE FUNCTION roll() RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        as_of date;
        retired record;
        gone bigint;
    BEGIN
        UPDATE clock SET today = today + 1 RETURNING today INTO as_of;
        FOR retired IN SELECT * FROM restock.roll_window('events', as_of, '2s', force => true) WHERE action = 'detach' LOOP
            EXECUTE format('WITH d AS (DELETE FROM event_ledger l USING %s p WHERE p.id = l.id RETURNING 1)
                            SELECT count(*) FROM d', retired.partition) INTO gone;
            EXECUTE format('SELECT require(count(*) = %s, $m$a retired row is unknown$m$) FROM %s', gone, retired.partition);
            EXECUTE format('DROP TABLE %s', retired.partition);
        END LOOP;
    END $$;

    CREATE FUNCTION read_partition(wanted integer) RETURNS void STABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM require(count(*) > 0, 'an empty partition'), require(bool_and(whole), 'a partial batch'),
                require(bool_and(clean), 'a rejected row')
        FROM (SELECT count(*) FILTER (WHERE n > 0) = min(size) AS whole, min(n) >= 0 AS clean
              FROM fact WHERE k = wanted GROUP BY batch) b;
    END $$;

    CREATE FUNCTION differ(a text, b text) RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        found boolean;
    BEGIN
        EXECUTE format('SELECT EXISTS (((%1$s) EXCEPT ALL (%2$s)) UNION ALL ((%2$s) EXCEPT ALL (%1$s)))', a, b) INTO found;
        RETURN found;
    END $$;

    -- Runs with the writers stopped, and then forgets what it has checked.
    CREATE FUNCTION audit() RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        DELETE FROM ledger l WHERE rejected = 0 AND seq < (SELECT max(seq) FROM ledger WHERE replaces AND k = l.k);
        PERFORM require(NOT differ('SELECT k, batch, count(*) FROM fact GROUP BY 1, 2',
            'SELECT k, batch, size + extras FROM ledger l
             WHERE seq >= (SELECT max(seq) FROM ledger WHERE replaces AND k = l.k)'), 'the fact differs from the ledger');
        PERFORM require(NOT differ('SELECT batch, count(*) FROM rejects GROUP BY 1',
                                   'SELECT batch, rejected FROM ledger WHERE rejected > 0'), 'the rejects differ from the ledger');
        DELETE FROM rejects;
        UPDATE ledger SET rejected = 0 WHERE rejected > 0;
        PERFORM require(NOT EXISTS (SELECT FROM fact WHERE d NOT IN (SELECT id FROM dim)), 'an orphan');
        PERFORM require(NOT differ('SELECT * FROM summary WHERE tableoid = ' || partition::oid,
                                   'SELECT * FROM summary_query WHERE restock.partition_for($s$summary$s$, k) = ' || partition::oid),
                        'a fresh view differs from its query')
        FROM restock.mview_partitions WHERE staleness = 'fresh';
    END $$)";

const char *const audit = R"(
    BEGIN;
    LOCK fact, dim, summary, rejects, ledger IN SHARE ROW EXCLUSIVE MODE;
    SELECT audit();
    COMMIT)";

namespace {

Operation loader_operation(Random &random)
{
    const char *how = random.word({"exchange", "replace", "replace", "append", "new"});
    const int size = random.percent(70) ? random.between(1, 50) : random.between(2000, 6000);
    return {std::string(how) == "exchange" ? how : std::string("publish ") + how,
            fill("SELECT load('{how}', {k}, {size})", {{"how", how},
                                                       {"k", std::to_string(random.below(4))},
                                                       {"size", std::to_string(size)}})};
}

Operation writer_operation(Random &random)
{
    const std::string key = std::to_string(random.between(20, 39));
    return random.pick<Operation>({
        {"insert", "SELECT write(" + std::to_string(random.below(4)) + ")"},
        {"insert event",
         "WITH e AS (INSERT INTO events SELECT today + " + std::to_string(random.below(5)) +
             ", nextval('batches') FROM clock RETURNING day, id) INSERT INTO event_ledger TABLE e"},
        {"update event", "UPDATE events SET touched = touched + 1 WHERE id % 4 = " +
                             std::to_string(random.below(4))},
        {"change dimension", "DELETE FROM dim WHERE id = " + key},
        {"change dimension", "INSERT INTO dim VALUES (" + key + ", 'back') ON CONFLICT DO NOTHING"},
        {"change dimension",
         "UPDATE dim SET name = left(md5(name), 1) WHERE id = " + std::to_string(random.below(40))},
    });
}

// The snapshot is taken well before the first lock.
Operation reader_operation(Random &random)
{
    const std::string wait = "SELECT pg_sleep(" + std::to_string(random.below(40)) + " / 1000.0)";
    const std::string k = std::to_string(random.below(4));
    return random.pick<Operation>({
        {"read", wait + "; SELECT read_partition(" + k + ")"},
        {"read", wait + ", read_partition(" + k + ")"},
        {"read",
         wait +
             "; SELECT require(count(*) > 0, 'an empty view partition') FROM summary WHERE k = " +
             k},
        {"read",
         wait + "; SELECT require(count(*) = count(DISTINCT id), 'an event twice') FROM events"},
        // A retired partition leaves at once, so this looks only at days that the table still has.
        {"read",
         wait +
             "; SELECT count(*) FROM events; SELECT require(NOT EXISTS (SELECT FROM event_ledger l "
             "WHERE day >= (SELECT min(day) FROM events) AND NOT EXISTS "
             "(SELECT FROM events e WHERE e.id = l.id)), 'an event is missing')"},
    });
}

} // namespace

Operation next_operation(Role role, Random &random)
{
    Operation operation;
    switch (role) {
    case Role::auditor:
        return {"audit", std::string("SELECT pg_sleep(0.3);") + audit};
    case Role::roller:
        return {"roll", "SELECT pg_sleep(0.1); SELECT roll()"};
    case Role::loader:
        operation = loader_operation(random);
        break;
    case Role::writer:
        operation = writer_operation(random);
        break;
    case Role::refresher:
        operation = {"refresh", "SELECT pg_sleep(0.05); SELECT restock.refresh_mview()"};
        break;
    case Role::reader:
        operation = reader_operation(random);
        break;
    }
    const bool undo = role != Role::reader && random.percent(10);
    operation.sql = std::string("BEGIN ISOLATION LEVEL ") +
                    random.word({"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}) + ";" +
                    choose_swap_size(random.below(2)) + ";" +
                    (random.percent(20) ? "SAVEPOINT s;" : "") + operation.sql +
                    (undo ? "; ROLLBACK" : "; COMMIT");
    return operation;
}

bool is_expected(Role role, const Operation &operation, const std::string &sqlstate)
{
    static const std::set<std::string> for_anyone = {"", "57014", "57P01", "57P02", "40001"};
    // A timeout, a deadlock, an occupied partition, and a dimension key that is or was in use.
    static const std::set<std::string> for_writers = {"55P03", "40P01", "55000", "23503"};
    // The server routed the row to the default partition, and a roll attached its partition then.
    if (operation.name == "insert event" && sqlstate == "23514")
        return true;
    return for_anyone.contains(sqlstate) ||
           (role != Role::reader && for_writers.contains(sqlstate));
}

} // namespace restock::test::stress
