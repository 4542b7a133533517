// merge_dimension beside a parallel diff with an ordered upsert, and beside MERGE; bulk_update
// beside one UPDATE.
#include "dimension.h"

#include "star.h"
#include "support/cluster.h"
#include "support/text.h"

#include <memory>

namespace restock::bench {
namespace {

using test::fill;

const char *const as_of = "'2024-06-01'";

struct Customers {
    int64_t rows = options().rows / 2;
    bool history = false;
    // Of the feed's changed and new rows, a hundred alone.
    bool small_feed = false;

    std::string label() const
    {
        return (small_feed ? "100 rows into " + short_count(rows) : short_count(rows) + " rows") +
               (history ? " with history" : "");
    }
};

// The feed has every customer, in no order. One in twenty has changed, half of those by moving,
// and one in a hundred is new.
std::string load(int64_t rows)
{
    static std::unique_ptr<test::Database> database;
    static int64_t loaded = 0;
    if (loaded != rows) {
        database = std::make_unique<test::Database>();
        test::Connection db = database->connect();
        db.exec(fill(R"(
            CREATE TABLE members AS
                SELECT id, 'Customer ' || id AS name, 'City ' || id % 5000 AS city,
                       'Country ' || id % 50 AS country, id % 7 AS segment,
                       date '1950-01-01' + id % 20000 AS born, (id % 9000)::numeric(10, 2) AS credit
                FROM generate_series(1, {rows} + {rows} / 100) id;
            CREATE TABLE feed AS
                SELECT id, name, CASE change WHEN 0 THEN 'Elsewhere' ELSE city END AS city, country,
                       segment, born, (credit + (change = 1)::int)::numeric(10, 2) AS credit
                FROM members, LATERAL (SELECT (hashint4(id) & 2147483647) % 40) c (change)
                ORDER BY hashint4extended(id, 1);
            DELETE FROM members WHERE id > {rows};
            CREATE TABLE small_feed AS
                SELECT * FROM (TABLE feed EXCEPT TABLE members) f ORDER BY hashint4(id + 1) LIMIT 100;
            CREATE TABLE credits AS SELECT id, (credit + 1)::numeric(10, 2) AS credit FROM feed)",
                     {{"rows", std::to_string(rows)}}));
        db.exec("VACUUM (FREEZE, ANALYZE)");
        loaded = rows;
    }
    return database->conninfo();
}

std::string prepare(int64_t rows, const std::string &create_customers)
{
    std::string conninfo = load(rows);
    test::Connection db(conninfo);
    db.exec("SET client_min_messages = warning; DROP TABLE IF EXISTS customers;" +
            create_customers);
    db.exec("VACUUM (FREEZE, ANALYZE) customers");
    return conninfo;
}

const char *const plain_customers = R"(
    CREATE TABLE customers AS TABLE members;
    ALTER TABLE customers ADD PRIMARY KEY (id))";

const char *const versioned_customers = R"(
    CREATE TABLE customers (sk serial, LIKE members, valid_from date NOT NULL, valid_to date);
    INSERT INTO customers SELECT nextval('customers_sk_seq'), *, '2020-01-01' FROM members;
    ALTER TABLE customers ADD PRIMARY KEY (sk), ADD UNIQUE (id, valid_from))";

const char *const partitioned_customers = R"(
    CREATE TABLE customers (LIKE members) PARTITION BY HASH (id);
    DO $$ BEGIN
        FOR i IN 0..15 LOOP
            EXECUTE format('CREATE TABLE customers_%1$s PARTITION OF customers '
                           'FOR VALUES WITH (MODULUS 16, REMAINDER %1$s)', i);
        END LOOP;
    END $$;
    INSERT INTO customers TABLE members;
    ALTER TABLE customers ADD PRIMARY KEY (id))";

const char *const diff_and_version = R"(
    CREATE TEMP TABLE changes AS
        SELECT f.*, d.ctid AS place, d.id IS NULL OR d.city IS DISTINCT FROM f.city AS opens
        FROM {feed} f LEFT JOIN customers d ON d.id = f.id AND d.valid_to IS NULL
        WHERE d.id IS NULL OR {differs} ORDER BY place;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
    UPDATE customers d SET {assignments} FROM changes f WHERE d.ctid = place AND NOT opens;
    UPDATE customers d SET valid_to = {as_of} FROM changes WHERE d.ctid = place AND opens;
    INSERT INTO customers (id, {attributes}, valid_from)
    SELECT id, {attributes}, {as_of} FROM changes WHERE opens ORDER BY id)";

// A row that opens a version comes twice, the second time with no key to match.
const char *const merge_versions = R"(
    MERGE INTO customers d
    USING (SELECT id AS matching, * FROM {feed}
           UNION ALL
           SELECT NULL, f.* FROM {feed} f JOIN customers d USING (id)
           WHERE d.valid_to IS NULL AND d.city IS DISTINCT FROM f.city) f
    ON d.id = f.matching AND d.valid_to IS NULL
    WHEN MATCHED AND d.city IS DISTINCT FROM f.city THEN UPDATE SET valid_to = {as_of}
    WHEN MATCHED AND {differs} THEN UPDATE SET {assignments}
    WHEN NOT MATCHED THEN INSERT (id, {attributes}, valid_from) VALUES (id, {attributes}, {as_of}))";

enum class Peer { diff, merge };

Comparison merge_comparison(const Customers &customers, Peer peer, const std::string &goal)
{
    const StockMerge stock{"customers",
                           customers.small_feed ? "small_feed" : "feed",
                           {"name", "city", "country", "segment", "born", "credit"}};
    const auto filled = [&](const std::string &sql) {
        return fill(stock.fill(sql),
                    {{"history", customers.history ? "{city}" : "{}"},
                     {"periods", customers.history ? ", valid_from, valid_to" : ""},
                     {"as_of", as_of}});
    };
    const std::string by_diff = customers.history ? diff_and_version : stock.diff_and_upsert();
    const std::string by_merge = customers.history ? merge_versions : stock.merge();
    return {.name = "merge_dimension, " + customers.label() +
                    (peer == Peer::diff ? ", beside a diff" : ", beside MERGE"),
            .goal = goal,
            .prepare =
                [customers] {
                    return prepare(customers.rows,
                                   customers.history ? versioned_customers : plain_customers);
                },
            .ours = {filled("SELECT * FROM restock.merge_dimension('customers', '{feed}', '{id}', "
                            "'{history}', {as_of})")},
            .stock = {filled(peer == Peer::diff ? by_diff : by_merge)},
            .outcome = "SELECT " +
                       rows_digest(filled("(SELECT id, {attributes}{periods} FROM customers)"))};
}

Comparison update_comparison(int64_t rows, bool partitioned)
{
    return {
        .name = "bulk_update, " + short_count(rows) +
                (partitioned ? " rows in 16 partitions" : " rows"),
        .goal = "0.77x",
        .prepare =
            [=] { return prepare(rows, partitioned ? partitioned_customers : plain_customers); },
        .ours = {"SET client_min_messages = warning",
                 "CALL restock.bulk_update('customers', 'credits', '{id}')"},
        .stock = {"UPDATE customers d SET credit = f.credit FROM credits f "
                  "WHERE d.id = f.id AND d.credit IS DISTINCT FROM f.credit"},
        .outcome = "SELECT " + rows_digest("customers")};
}

void add_comparisons()
{
    const int64_t rows = Customers{}.rows;
    for (const bool history : {false, true}) {
        add(merge_comparison({.history = history}, Peer::diff, "2x"));
        add(merge_comparison({.history = history}, Peer::merge, "4x"));
        add(merge_comparison({.history = history, .small_feed = true}, Peer::merge,
                             "milliseconds"));
    }
    for (const bool partitioned : {false, true})
        add(update_comparison(rows, partitioned));
    if (!options().scaling)
        return;

    add(merge_comparison({.rows = 10 * rows, .small_feed = true}, Peer::merge, "milliseconds"));
    add_to_scaling(merge_comparison({.rows = 10 * rows}, Peer::diff, ""));
    add_to_scaling(update_comparison(10 * rows, false));
}

const Feature feature(80, add_comparisons);

} // namespace

std::string StockMerge::fill(const std::string &sql) const
{
    return test::fill(sql,
                      {{"table", table},
                       {"feed", feed},
                       {"attributes", test::join(attributes)},
                       {"differs", "(" + for_each(attributes, "d.{}") + ") IS DISTINCT FROM (" +
                                       for_each(attributes, "f.{}") + ")"},
                       {"assignments", for_each(attributes, "{} = f.{}")}});
}

// CREATE TABLE AS may use workers, which a statement that writes may not.
std::string StockMerge::diff_and_upsert() const
{
    return fill(R"(
        CREATE TEMP TABLE changes AS
            SELECT f.* FROM {feed} f LEFT JOIN {table} d USING (id) WHERE d.id IS NULL OR {differs};
        INSERT INTO {table} SELECT * FROM changes ORDER BY id ON CONFLICT (id) DO UPDATE SET )") +
           for_each(attributes, "{} = excluded.{}");
}

std::string StockMerge::merge() const
{
    return fill(R"(
        MERGE INTO {table} d USING {feed} f ON d.id = f.id
        WHEN MATCHED AND {differs} THEN UPDATE SET {assignments}
        WHEN NOT MATCHED THEN INSERT VALUES (f.*))");
}

} // namespace restock::bench
