// Query rewrite on against off, over random views, queries and histories. REWRITE_QUERIES sets how
// many queries are compared, and REWRITE_SEED the first history.
#include "rewrite_generated/queries.h"
#include "support/cluster.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

namespace restock::test {
namespace {

int from_environment(const char *name, int otherwise)
{
    const char *value = std::getenv(name);
    return value != nullptr ? std::stoi(value) : otherwise;
}

const char *const schema = R"(
    DROP SCHEMA IF EXISTS w CASCADE; CREATE SCHEMA w;
    CREATE TABLE categories (cat_id int PRIMARY KEY, name text);
    CREATE TABLE products (prod_id int PRIMARY KEY, name varchar(12), price numeric(6, 2),
                           cat_id int NOT NULL REFERENCES categories);
    CREATE TABLE customers (cust_id int PRIMARY KEY, region text);
    CREATE TABLE promotions (promo_id int PRIMARY KEY, kind text);
    CREATE TABLE times (day date PRIMARY KEY, fiscal int);
    INSERT INTO categories VALUES (1, 'food'), (2, 'toys'), (3, NULL);
    INSERT INTO products SELECT n, 'item ' || n % 4, nullif(n, 2) * 0.75, 1 + n % 3
        FROM generate_series(1, 6) n;
    INSERT INTO customers VALUES (1, 'north'), (2, 'east'), (3, NULL), (4, 'north');
    INSERT INTO promotions VALUES (1, 'tv'), (2, 'radio'), (3, NULL);
    INSERT INTO times SELECT date '2023-12-01' + n, (n + 10) / 35 FROM generate_series(0, 181) n;
    CREATE TABLE sales (
        day date NOT NULL REFERENCES times, at timestamptz,
        prod_id int NOT NULL REFERENCES products, cust_id int NOT NULL REFERENCES customers,
        promo_id int, channel text, quantity int, amount numeric, price numeric(8, 2) NOT NULL,
        rate numeric, weight float8, wait interval) PARTITION BY {key};
    -- An amount's scale follows from its value, so that min() has one answer. Weights add exactly.
    CREATE FUNCTION new_sales(first date, days int, count int, salt int) RETURNS SETOF sales AS $$
        SELECT day, timezone('UTC', day + h[2] % 24 * interval '1 hour'), 1 + h[3] % 6, 1 + h[4] % 4,
               nullif(h[5] % 5, 0), (ARRAY['web', 'shop', 'mail'])[h[6] % 4], nullif(h[7] % 6, 0),
               trim_scale(nullif(h[8] % 40, 0) * 0.125), h[9] % 1000 * 0.01,
               (ARRAY[1.0, 1.00, 2])[1 + h[10] % 3], h[11] % 9 * 0.5, h[12] % 50 * interval '5 hours'
        FROM generate_series(1, count) n,
             LATERAL (SELECT array_agg(hashint4(salt * 100000 + n * 12 + i) & 65535) h
                      FROM generate_series(1, 12) i) hashes,
             LATERAL (SELECT first + h[1] % days AS day) d $$ LANGUAGE sql;)";

const std::vector<std::string> &months()
{
    static const std::vector<std::string> starts{"2023-12-01", "2024-01-01", "2024-02-01",
                                                 "2024-03-01", "2024-04-01", "2024-05-01"};
    return starts;
}

// The columns' names, types and modifiers, then the rows in order of their text.
std::vector<std::string> answer(Connection &db, const std::string &sql)
{
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(db.raw(), sql.c_str()),
                                                               PQclear);
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK)
        throw std::runtime_error(PQerrorMessage(db.raw()) + sql);
    std::vector<std::string> lines(PQntuples(result.get()) + 1);
    for (int column = 0; column < PQnfields(result.get()); column++) {
        lines[0] +=
            join({PQfname(result.get(), column), std::to_string(PQftype(result.get(), column)),
                  std::to_string(PQfmod(result.get(), column)), "|"},
                 " ");
        for (int row = 0; row < PQntuples(result.get()); row++)
            lines[row + 1]
                .append(PQgetisnull(result.get(), row, column) != 0
                            ? "NULL"
                            : PQgetvalue(result.get(), row, column))
                .append("|");
    }
    std::sort(lines.begin() + 1, lines.end());
    return lines;
}

struct Tally {
    int compared = 0;
    int rewritten = 0;
    int partly = 0; // from a view and the fact
};

class History {
public:
    History(const Database &database, int seed, Tally &tally)
        : random_(seed), db_(open(database)), cached_(open(database)), old_(open(database)),
          tally_(tally)
    {
        db_.exec(choose_swap_size(seed));
    }

    void run()
    {
        create_tables();
        create_views();
        for (int step = 0; step < 10 && !testing::Test::HasFailure(); step++) {
            if (step % 4 == 0)
                old_.exec("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; SAVEPOINT "
                          "unlocked");
            if (step > 0)
                change();
            compare(db_, 10);
            compare_prepared();
            compare(old_, 2);
            old_.exec("ROLLBACK TO unlocked");
            if (random_.percent(30))
                compare_after_own_writes();
        }
        old_.exec("ROLLBACK");
    }

private:
    static Connection open(const Database &database)
    {
        Connection db = database.connect();
        db.exec(
            R"(LOAD 'pg_restock'; SET restock.query_rewrite = on; SET search_path = w; SET jit = off;
                   SET max_parallel_workers_per_gather = 0; SET client_min_messages = error)");
        return db;
    }

    std::string on_month(const std::string &sql, int month)
    {
        return fill(
            sql,
            {{"leaf", "sales_" + std::to_string(month)},
             {"from", months()[month]},
             {"to", months()[month + 1]},
             {"salt", std::to_string(random_.below(10000))},
             {"view", "mv" + std::to_string(random_.below(std::max<size_t>(views_.size(), 1)))}});
    }

    void create_tables()
    {
        is_hashed_ = random_.percent(10);
        if (random_.percent(25))
            db_.exec("SET enable_partitionwise_aggregate = on; SET enable_partitionwise_join = on");
        db_.exec(fill(schema, {{"key", is_hashed_ ? "HASH (prod_id)" : "RANGE (day)"}}));
        for (int month = 0; month < 4; month++)
            db_.exec(on_month("CREATE TABLE {leaf} PARTITION OF sales FOR VALUES " +
                                  (is_hashed_
                                       ? "WITH (MODULUS 4, REMAINDER " + std::to_string(month) + ")"
                                       : "FROM ('{from}') TO ('{to}')"),
                              month));
        if (!is_hashed_ && random_.percent(25))
            db_.exec("CREATE TABLE sales_rest PARTITION OF sales DEFAULT");
        db_.exec(
            on_month("INSERT INTO sales SELECT * FROM new_sales('{from}', 122, 200, {salt})", 0));
        db_.exec("ANALYZE sales, products, categories, customers, promotions, times");
    }

    void set_time_zone()
    {
        const std::string zone = random_.word({"UTC", "UTC", "America/Havana", "Asia/Kolkata"});
        db_.exec("SET TimeZone = '" + zone + "'");
        cached_.exec("SET TimeZone = '" + zone + "'");
    }

    void create_views()
    {
        set_time_zone();
        for (int i = 0; i < 3; i++) {
            views_.push_back(random_view(random_));
            const std::string name = "mv" + std::to_string(i);
            const std::string sql = view_sql(views_.back(), random_);
            log_ += fill("{name}: {sql}\n", {{"name", name}, {"sql", sql}});
            const std::string create =
                "SELECT restock.create_mview('" + name + "', " + db_.literal(sql);
            if (!random_.percent(25) || db_.sqlstate(create + ", keep_history => true)") != "00000")
                db_.exec(create + ")");
        }
        make_fact_look_large();
        for (int i = 0; i < 2; i++) {
            prepared_.push_back(random_query(views_[i], random_));
            cached_.exec("PREPARE q" + std::to_string(i) + " AS " + prepared_.back());
        }
    }

    // So that a view which can be used is also chosen.
    void make_fact_look_large()
    {
        db_.exec("UPDATE pg_class SET reltuples = 1e6, relpages = 1 "
                 "WHERE relname LIKE 'sales\\_%' AND relkind = 'r' AND reltuples <> 1e6");
    }

    std::string random_write()
    {
        return on_month(
            random_.word(
                {"INSERT INTO sales SELECT * FROM new_sales('{from}', 28, 5, {salt})",
                 "UPDATE sales SET quantity = quantity + 1 WHERE day = date '{to}' - 2",
                 "UPDATE sales SET day = day + 20 WHERE day = date '{from}' + 15",
                 "DELETE FROM {leaf} WHERE cust_id = 1 + {salt} % 4",
                 "UPDATE products SET cat_id = 1 + {salt} % 3 WHERE prod_id = 1 + {salt} % 5",
                 "UPDATE customers SET region = 'east' WHERE cust_id = 1 + {salt} % 4",
                 "UPDATE times SET fiscal = fiscal + 1 WHERE day = date '{from}' + {salt} % 9",
                 "INSERT INTO promotions VALUES (4, 'post')",
                 "DELETE FROM {view} WHERE ctid = '(0,1)'", "TRUNCATE {leaf}"}),
            random_.below(4));
    }

    std::string random_command()
    {
        return on_month(
            random_.word(
                {"SELECT restock.publish('sales', 'SELECT * FROM new_sales(''{from}'', 28, 30, "
                 "{salt})', 'append')",
                 "SELECT restock.publish('sales', 'SELECT * FROM new_sales(''{from}'', 28, 30, "
                 "{salt})', 'replace', "
                 "refresh => false)",
                 "CREATE TABLE {leaf} PARTITION OF sales FOR VALUES FROM ('{from}') TO ('{to}')",
                 "CREATE TABLE sales_4 PARTITION OF sales FOR VALUES FROM ('2024-04-01') TO "
                 "('2024-05-01');"
                 "INSERT INTO sales SELECT * FROM new_sales('2024-04-01', 28, 30, {salt})",
                 "DROP TABLE {leaf}", "SELECT restock.consider_fresh('{view}')",
                 "ALTER TABLE {leaf} DISABLE TRIGGER USER; DELETE FROM {leaf} WHERE prod_id = 3;"
                 "ALTER TABLE {leaf} ENABLE TRIGGER USER",
                 // A row that its foreign key would have refused.
                 "SET LOCAL session_replication_role = replica;"
                 "UPDATE sales SET prod_id = 9 WHERE day = date '{from}' + {salt} % 20; "
                 "SELECT restock.refresh_mview()"}),
            random_.below(4));
    }

    // One that does not apply to the tables as they are fails, and changes nothing.
    void change()
    {
        std::string sql = random_.percent(50) ? random_write() : random_command();
        if (random_.percent(30))
            sql = "SELECT restock.refresh_mview()";
        log_ += sql + " -- " + db_.sqlstate(sql) + "\n";
        if (random_.percent(35)) {
            db_.exec("SELECT restock.refresh_mview()");
            log_ += "refreshed\n";
        }
        if (random_.percent(8))
            set_time_zone();
        make_fact_look_large();
    }

    static std::vector<std::string> answer_without_rewrite(Connection &db, const std::string &sql)
    {
        db.exec("SET restock.query_rewrite = off");
        std::vector<std::string> lines = answer(db, sql);
        db.exec("SET restock.query_rewrite = on");
        return lines;
    }

    void expect_same(Connection &db, const std::string &statement, Connection &reference,
                     const std::string &query)
    {
        const std::string plan = join(db.lines("EXPLAIN (COSTS OFF) " + statement), "\n");
        const bool reads_view = plan.contains(" on mv");
        tally_.compared++;
        tally_.rewritten += static_cast<int>(reads_view);
        tally_.partly += static_cast<int>(reads_view && plan.contains(" on sales"));
        EXPECT_EQ(answer(db, statement), answer_without_rewrite(reference, query))
            << log_ << query << "\n"
            << plan;
    }

    void compare(Connection &db, int count)
    {
        for (int i = 0; i < count; i++) {
            const std::string query = random_query(random_.pick(views_), random_);
            expect_same(db, query, db, query);
        }
    }

    // That session never changes the setting, which would discard its plans.
    void compare_prepared()
    {
        for (size_t i = 0; i < prepared_.size(); i++)
            expect_same(cached_, "EXECUTE q" + std::to_string(i), db_, prepared_[i]);
    }

    void compare_after_own_writes()
    {
        db_.exec("BEGIN");
        const std::string sql =
            random_write() + (random_.percent(30) ? "; SELECT restock.refresh_mview()" : "");
        log_ += "for a while: " + sql + "\n";
        if (db_.sqlstate(sql) == "00000")
            compare(db_, 4);
        db_.exec("ROLLBACK");
    }

    Random random_;
    Connection db_;
    Connection cached_;
    Connection old_;
    Tally &tally_;
    bool is_hashed_ = false;
    std::vector<Report> views_;
    std::vector<std::string> prepared_;
    std::string log_;
};

TEST(RewriteGenerated, AnswersAsWithoutRewrite)
{
    const Database database;
    const int wanted = from_environment("REWRITE_QUERIES", 2500);
    Tally tally;
    for (int seed = from_environment("REWRITE_SEED", 1); tally.compared < wanted && !HasFailure();
         seed++) {
        SCOPED_TRACE("REWRITE_SEED=" + std::to_string(seed));
        try {
            History(database, seed, tally).run();
        } catch (const std::runtime_error &error) {
            FAIL() << error.what();
        }
    }
    std::cout << tally.compared << " queries, " << tally.rewritten << " rewritten, " << tally.partly
              << " of those partly from the fact\n";
    EXPECT_GT(tally.rewritten, tally.compared * 3 / 10);
    EXPECT_GT(tally.partly, tally.compared / 50);
}

} // namespace
} // namespace restock::test
