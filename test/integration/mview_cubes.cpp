// Cubes and totals against their plain queries, over random queries and histories. Rows are
// compared as text, so that a numeric's display scale counts.
#include "support/cluster.h"
#include "support/random.h"
#include "support/text.h"

#include <gmock/gmock.h>

namespace restock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const char *const star = R"(
    SET client_min_messages = warning; SET jit = off;
    DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    CREATE FUNCTION pick(n int, salt int, choices int) RETURNS int IMMUTABLE
        RETURN (hashint8extended(n, salt) & 2147483647) % choices;
    CREATE FUNCTION maybe(n int, salt int, v anyelement) RETURNS anyelement IMMUTABLE LANGUAGE sql
        AS 'SELECT CASE WHEN pick(n, salt + 50, 5) > 0 THEN v END';
    CREATE TABLE kinds AS SELECT 'k' || n AS kind, maybe(n, 1, 'family ' || n % 2) AS family
        FROM generate_series(0, 3) n;
    CREATE TABLE products AS
        SELECT n AS product, maybe(n, 2, 'name ' || n % 7) AS name, maybe(n, 3, 'k' || n % 5) AS kind,
               maybe(n, 4, n % 3) AS weight
        FROM generate_series(1, 12) n;
    ALTER TABLE products ADD PRIMARY KEY (product);
    CREATE FUNCTION new_sales(month int, first int, count int)
        RETURNS TABLE (day date, product int, shop uuid, size smallint, big bigint,
                       price numeric(12, 2), loose numeric, label text, wait interval, ratio real)
        LANGUAGE sql AS $$
    SELECT make_date(2024, month, 1 + pick(n, 7, 28)), maybe(n, 8, month + pick(n, 8, 10)),
           maybe(n, 9, md5(pick(n, 9, 3)::text)::uuid), maybe(n, 11, pick(n, 11, 5) - 2),
           maybe(n, 12, hashint8extended(n, 0)), maybe(n, 13, (pick(n, 13, 2001) - 1000) / 100.0),
           CASE pick(n, 14, 150) WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity' WHEN 2 THEN 1e30 ELSE
               maybe(n, 15, round(pick(n, 15, 2001) / 7.0, pick(n, 17, 3) * month)) END,
           maybe(n, 18, repeat('x', pick(n, 18, 3))), maybe(n, 19, pick(n, 19, 50) * interval '1 mon 7 h'),
           maybe(n, 20, pick(n, 20, 4) / 3.0)
    FROM generate_series(first, first + count - 1) n $$;
    CREATE TABLE stage AS SELECT * FROM new_sales(1, 0, 0);
    ALTER TABLE stage ALTER price TYPE numeric(12, 2);
    CREATE TABLE sales (LIKE stage) PARTITION BY RANGE (day);
    CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
    CREATE TABLE sales_3 PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01')
        PARTITION BY HASH (product);
    CREATE TABLE sales_3a PARTITION OF sales_3 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE sales_3b PARTITION OF sales_3 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE sales_4 (ratio real, wait interval, label text, loose numeric, price numeric(12, 2),
                          big bigint, size smallint, shop uuid, product int, day date);
    ALTER TABLE sales ATTACH PARTITION sales_4 FOR VALUES FROM ('2024-04-01') TO ('2024-05-01'))";

std::vector<std::string> aggregates()
{
    return {"count(*)",
            "count(label)",
            "sum(size)",
            "sum(big)",
            "sum(price)",
            "sum(loose)",
            "sum(wait)",
            "sum(price::money)",
            "avg(size)",
            "avg(s.product)",
            "avg(big)",
            "avg(price)",
            "avg(loose)",
            "avg(wait)",
            "min(price)",
            "max(label)",
            "min(day)",
            "max(ratio)",
            "max(ARRAY[size, s.product])",
            "bool_and(size > -2)",
            "bit_xor(big)",
            "count(DISTINCT s.product)",
            "avg(DISTINCT 12 / size) FILTER (WHERE size <> 0)",
            "count(*) FILTER (WHERE size > 0)",
            "avg(price) FILTER (WHERE label = 'x')",
            "sum(price) / nullif(count(shop), 0)",
            "rank() OVER (ORDER BY count(*))"};
}

struct Cube {
    std::string name;
    std::string query;
    // The same with GROUPING() of every key as a last column; empty without grouping sets.
    std::string with_masks;
};

std::string random_grouping(Random &random, const std::vector<std::string> &keys)
{
    switch (random.below(4)) {
    case 0:
        return "CUBE (" + join(keys) + ")";
    case 1:
        return "GROUPING SETS ((" + join(keys) + "), (" + keys.back() + "), (), ())";
    case 2:
        return "GROUPING SETS ((" + join(keys) + "), (" + keys.front() + "))";
    default:
        return "ROLLUP (" + join(keys) + ")";
    }
}

Cube random_cube(Random &random, const std::string &name)
{
    std::string from = "sales s";
    std::vector<std::string> keys{
        "s.product", "size", "size / 2", "label", "shop", "ratio", "extract(month FROM day)"};
    std::vector<std::string> columns = aggregates();
    if (random.percent(70)) {
        from += random.word({" JOIN", " LEFT JOIN"}) + std::string(" products p USING (product)");
        keys.insert(keys.end(), {"name", "weight + size"});
        columns.emplace_back("sum(weight)");
        if (random.percent(50)) {
            from += random.word({" JOIN", " LEFT JOIN"}) + std::string(" kinds USING (kind)");
            keys.insert(keys.end(), {"family", "kind"});
        }
    }
    if (random.percent(35))
        from += random.word({" WHERE size <> 0", " WHERE s.product < 0",
                             " WHERE s.product IN (SELECT 2 * weight + 3 FROM products)"});

    keys = random.shuffled(keys);
    keys.resize(random.below(4));
    columns = random.shuffled(columns);
    columns.resize(random.between(1, 6));
    const bool has_sets = !keys.empty() && random.percent(70);
    for (const std::string &key : keys)
        if (random.percent(90))
            columns.push_back(random.percent(85) ? key : "coalesce((" + key + ")::text, 'all')");
    if (has_sets && random.percent(30))
        columns.push_back("GROUPING(" + keys.back() + ")");
    for (size_t i = 0; i < columns.size(); i++)
        columns[i] += " AS c" + std::to_string(i);

    if (!keys.empty())
        from += " GROUP BY " + (has_sets ? random_grouping(random, keys) : join(keys));
    if (random.percent(25))
        from += random.word({" HAVING count(*) > 1", " HAVING avg(price) < 0"});
    const std::string select = "SELECT " + join(columns);
    return {name, select + " FROM " + from,
            has_sets ? select + ", GROUPING(" + join(keys) + ") FROM " + from : ""};
}

std::string random_change(Random &random)
{
    const std::string sql = random.word(
        {"INSERT INTO sales SELECT * FROM {rows}", "INSERT INTO sales SELECT * FROM {rows}",
         "UPDATE sales SET price = price + 1 WHERE product = {product}",
         "UPDATE sales SET day = make_date(2024, {month}, 1) WHERE product = {product}",
         "DELETE FROM sales_{month} WHERE size > 0", "TRUNCATE sales_{month}",
         "SELECT restock.publish('sales', 'SELECT * FROM {rows}', 'replace')",
         "SELECT restock.publish('sales', 'SELECT * FROM {rows}', 'append')",
         R"(TRUNCATE stage; INSERT INTO stage SELECT * FROM new_sales(2, {first}, 20);
            SELECT restock.exchange_partition('sales_2', 'stage'))",
         R"(ALTER TABLE sales DETACH PARTITION sales_1; UPDATE sales_1 SET size = -size;
            SELECT restock.refresh_mview('v0');
            ALTER TABLE sales ATTACH PARTITION sales_1 FOR VALUES FROM ('2024-01-01') TO ('2024-02-01'))",
         R"(DROP TABLE sales_2; SELECT restock.refresh_mview('v1');
            CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01'))",
         "UPDATE products SET name = 'name {month}', weight = {month} WHERE product = {product}",
         "DELETE FROM products WHERE product = {product}",
         "INSERT INTO products VALUES ({product}, 'new', 'k{month}') ON CONFLICT DO NOTHING",
         "UPDATE kinds SET family = 'family {product}' WHERE kind = 'k{month}'",
         // The log forgets the first change, which the refresh must see all the same.
         R"(INSERT INTO sales SELECT * FROM {rows};
            SELECT count(restock.consider_fresh(mview)) FROM restock.mviews;
            SELECT restock.refresh_mview();
            INSERT INTO sales SELECT * FROM new_sales(1 + {month} % 4, {first}, 1))"});
    return fill(sql, {{"rows", "new_sales({month}, {first}, 20)"},
                      {"month", std::to_string(random.between(1, 4))},
                      {"first", std::to_string(random.below(1'000'000))},
                      {"product", std::to_string(random.between(1, 13))}});
}

class MviewCubes : public testing::Test {
protected:
    MviewCubes() { db.exec(star); }

    void load(int rows_each)
    {
        db.exec(fill("INSERT INTO sales SELECT s.* FROM generate_series(1, 4) m, "
                     "new_sales(m, m * {rows}, {rows}) s",
                     {{"rows", std::to_string(rows_each)}}));
    }

    std::vector<std::string> differences(const std::string &a, const std::string &b)
    {
        return db.lines(fill(R"(
            WITH a AS (SELECT a::text FROM ({a}) a), b AS (SELECT b::text FROM ({b}) b)
            (TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a) LIMIT 5)",
                             {{"a", a}, {"b", b}}));
    }

    void check(const Cube &cube)
    {
        SCOPED_TRACE(cube.query);
        EXPECT_THAT(differences("TABLE " + cube.name, cube.query), IsEmpty());
        if (!cube.with_masks.empty()) {
            const std::string stored = fill(R"(
                SELECT v.*, restock.grouping_of(id, v.tableoid, v.ctid)
                FROM {view} v, restock.mview_catalog WHERE mview = '{view}'::regclass)",
                                            {{"view", cube.name}});
            EXPECT_THAT(differences(stored, cube.with_masks), IsEmpty());
        }
    }

    std::string partition_refresh(const std::string &view)
    {
        return db.value("SELECT possible, reason FROM restock.explain_mview('" + view +
                        "') WHERE capability = 'partition_refresh'");
    }

    // Returns the number of refreshes that spared some partition.
    int64_t run_history(int seed)
    {
        Random random(seed);
        db.exec(choose_swap_size(seed));
        load(seed % 3 * 30);
        std::vector<Cube> cubes;
        for (int i = 0; i < 8; i++) {
            const Cube &cube = cubes.emplace_back(random_cube(random, "v" + std::to_string(i)));
            db.exec("SELECT restock.create_mview($1, $2)", {cube.name, cube.query});
            EXPECT_THAT(partition_refresh(cube.name), HasSubstr("is merged")) << cube.query;
            check(cube);
        }
        int64_t incremental = 0;
        std::string trace;
        for (int step = 0; step < 10 && !HasFailure(); step++) {
            const std::string change = random_change(random);
            SCOPED_TRACE(trace += change + ";\n");
            db.exec(change);
            // Some are refreshed, and whichever is then called fresh has to be.
            for (const Cube &cube : cubes) {
                if (random.percent(60))
                    incremental += db.number("SELECT count(*) FROM restock.refresh_mview('" +
                                             cube.name + "') WHERE method = 'partition'");
                if (db.value("SELECT staleness FROM restock.mview_status('" + cube.name + "')") ==
                    "fresh")
                    check(cube);
            }
        }
        return incremental;
    }

    const Database database;
    Connection db = database.connect();
};

TEST_F(MviewCubes, RandomQueriesAndHistories)
{
    constexpr int seeds = 30;
    int64_t incremental = 0;
    for (int seed = 0; seed < seeds && !HasFailure(); seed++) {
        SCOPED_TRACE(seed);
        db.exec(star);
        incremental += run_history(seed);
    }
    EXPECT_GT(incremental, 20 * seeds);
}

TEST_F(MviewCubes, MoreGroupsThanFitInMemory)
{
    db.exec(R"(SET maintenance_work_mem = '1MB'; SET work_mem = '64kB';
        INSERT INTO sales (day, product, price, label)
        SELECT make_date(2024, m, 1), n % 9000, n, repeat('x', 200)
        FROM generate_series(1, 4) m, generate_series(1, 12000) n)");
    const Cube cube{"v", "SELECT product, avg(price), count(*) FROM sales GROUP BY ROLLUP (1)", ""};
    db.exec("SELECT restock.create_mview($1, $2)", {cube.name, cube.query});
    db.exec("UPDATE sales_2 SET price = 0.5 WHERE product < 5");
    EXPECT_EQ(db.value("SELECT method FROM restock.refresh_mview('v')"), "partition");
    check(cube);
}

TEST_F(MviewCubes, KeepsToastedValuesItself)
{
    db.exec(R"(INSERT INTO sales (day, label)
        SELECT make_date(2024, m, 1), (SELECT string_agg(md5(n || '.' || m % 2), '')
                                       FROM generate_series(1, 20000) n)
        FROM generate_series(1, 4) m)");
    const Cube cube{"v", "SELECT label, max(label), count(*) FROM sales GROUP BY ROLLUP (1)", ""};
    db.exec("SET maintenance_work_mem = '256MB'");
    db.exec("SELECT restock.create_mview($1, $2)", {cube.name, cube.query});
    db.exec("TRUNCATE sales_1");
    EXPECT_EQ(db.value("SELECT method FROM restock.refresh_mview('v')"), "partition");
    check(cube);
}

TEST_F(MviewCubes, VirtualColumnsAreLeftToTheExecutor)
{
    if (PQserverVersion(db.raw()) < 180000)
        GTEST_SKIP() << "the server has no virtual generated columns";
    load(10);
    db.exec("ALTER TABLE sales ADD twice int GENERATED ALWAYS AS (2 * size) VIRTUAL");
    const Cube cube{"v", "SELECT label, sum(twice) FROM sales GROUP BY ROLLUP (1)", ""};
    db.exec("SELECT restock.create_mview($1, $2)", {cube.name, cube.query});
    check(cube);
    EXPECT_THAT(db.value("SELECT staleness, reason FROM restock.mview_partitions"),
                HasSubstr("stale|the query reads a virtual generated column"));
}

TEST_F(MviewCubes, GivesUpOnPartialsThatSaveNothing)
{
    db.exec(R"(SET maintenance_work_mem = '1MB';
        INSERT INTO sales (day, big, price)
        SELECT make_date(2024, m, 1), n, n FROM generate_series(1, 4) m, generate_series(1, 3000) n)");
    const Cube cube{"v", "SELECT big, avg(price), count(*) FROM sales GROUP BY 1", ""};
    db.exec("SELECT restock.create_mview($1, $2)", {cube.name, cube.query});
    EXPECT_THAT(partition_refresh("v"), HasSubstr("half as large"));
    EXPECT_EQ(db.number("SELECT sum(length(chunk)) FROM restock.mview_partials"), 0);
    db.exec("UPDATE sales SET big = big % 10");
    EXPECT_THAT(db.lines("SELECT method FROM restock.refresh_mview('v')"), ElementsAre("complete"));
    check(cube);

    db.exec("SELECT restock.refresh_mview('v', 'complete'); DELETE FROM sales_1 WHERE big = 1");
    EXPECT_THAT(db.lines("SELECT method FROM restock.refresh_mview('v')"),
                ElementsAre("partition"));
    check(cube);
}

} // namespace
} // namespace restock::test
