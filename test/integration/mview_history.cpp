// A seeded random history of writes, DDL and refreshes, over many shapes of view. Whenever a view
// or one of its partitions says that it is fresh, it must equal its query.
#include "support/cluster.h"
#include "support/random.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <random>
#include <set>

namespace restock::test {
namespace {

struct Shape {
    std::string name;
    std::string query;
    std::string prebuilt; // the statements that create the table, if any
};

const std::vector<Shape> &shapes()
{
    static const std::vector<Shape> all{
        {"detail", "SELECT day, id, amount FROM sales WHERE shop = 1", ""},
        {"daily",
         "SELECT day, p.name, sum(amount), count(*) FROM sales JOIN products p ON p.id = product "
         "GROUP BY 1, 2",
         ""},
        {"weekly",
         "SELECT date_trunc('week', day) AS week, c.name, max(amount), count(*) FROM sales s "
         "LEFT JOIN products p ON p.id = s.product LEFT JOIN categories c ON c.code = p.category "
         "GROUP BY 1, 2",
         ""},
        {"fiscal",
         "SELECT period, shop, sum(amount) FROM sales JOIN times USING (day) GROUP BY 1, 2", ""},
        {"two_roles",
         "SELECT day, a.name AS a, b.category AS b, count(*) FROM sales, products a, products b "
         "WHERE a.id = product AND b.id = shop GROUP BY 1, 2, 3",
         ""},
        {"unmatched",
         "SELECT day, count(*) FROM sales s WHERE NOT EXISTS (SELECT FROM products p WHERE p.id = "
         "s.product) GROUP BY 1",
         ""},
        {"ranked", "SELECT day, id, rank() OVER (PARTITION BY day ORDER BY amount) FROM sales", ""},
        {"totals",
         "SELECT p.category, sum(amount) FROM sales JOIN products p ON p.id = product GROUP BY "
         "ROLLUP (1)",
         ""},
        {"all_products",
         "SELECT p.id, count(s.id) FROM products p LEFT JOIN sales s ON s.product = p.id GROUP BY "
         "1",
         ""},
        {"scaled", "SELECT day, scaled(sum(amount)) FROM sales GROUP BY 1", ""},
        {"quarters",
         "SELECT date_trunc('month', day)::date AS month, sum(amount) FROM sales GROUP BY 1",
         "CREATE TABLE quarters (month date, sum numeric) PARTITION BY RANGE (month);"
         "CREATE TABLE quarters_1 PARTITION OF quarters FOR VALUES FROM ('2024-01-01') TO "
         "('2024-04-01');"
         "CREATE TABLE quarters_2 PARTITION OF quarters FOR VALUES FROM ('2024-04-01') TO "
         "('2024-07-01')"},
        {"on_daily",
         "SELECT date_trunc('month', day)::date AS month, sum(sum) FROM daily GROUP BY 1", ""},
        {"on_two", "SELECT sum(d.sum) + (SELECT count(*) FROM fiscal) AS n FROM on_daily d", ""},
    };
    return all;
}

std::string differences(const Shape &shape, const std::string &condition)
{
    const std::string view = "(SELECT * FROM " + shape.name + " WHERE " + condition + ")";
    const std::string query = "(SELECT * FROM (" + shape.query + ") q WHERE " + condition + ")";
    return "(" + view + " EXCEPT ALL " + query + ") UNION ALL (" + query + " EXCEPT ALL " + view +
           ")";
}

class History {
public:
    explicit History(unsigned seed) : random_(seed), db_(database_.connect())
    {
        db_.exec(choose_swap_size(seed));
        db_.exec(R"(
            SET client_min_messages = warning; SET timezone = 'America/New_York'; SET jit = off;
            CREATE TABLE categories (code text, name text);
            CREATE TABLE products (id bigint, category varchar(5), name text, note text);
            CREATE TABLE times (day date, period text);
            CREATE TABLE sales (id serial, day date, product int, shop int, amount numeric) PARTITION BY RANGE (day);
            CREATE TABLE stage (LIKE sales);
            CREATE FUNCTION scaled(numeric) RETURNS numeric IMMUTABLE RETURN $1;
            INSERT INTO categories SELECT 'c' || g, 'n' || g FROM generate_series(0, 3) g;
            INSERT INTO products SELECT g, 'c' || g % 5, 'p' || g % 7 FROM generate_series(0, 24) g;
            INSERT INTO times SELECT d, to_char(d + interval '5 days', 'MM')
            FROM generate_series(timestamp '2024-01-01', '2024-05-20', '1 day') d)");
        for (int month = 1; month <= 4; month++) {
            db_.exec(create_month(month));
            db_.exec("INSERT INTO sales (day, product, shop, amount) " + rows(month));
        }
        for (const Shape &shape : shapes()) {
            if (!shape.prebuilt.empty())
                db_.exec(shape.prebuilt);
            db_.exec("SELECT restock.create_mview($1, $2, $3)",
                     {shape.name, shape.query, shape.prebuilt.empty() ? "false" : "true"});
        }
        db_.exec("SELECT restock.refresh_mview('quarters', 'complete')");
    }

    // A few changes in one transaction, some of them in savepoints that are rolled back.
    void step()
    {
        db_.exec("BEGIN");
        for (int changes = between(1, 3); changes > 0; changes--) {
            const std::string sql = change();
            trace_ += sql + ";\n";
            db_.exec("SAVEPOINT s");
            const std::string state = db_.sqlstate(sql);
            // No such partition, a name in use, or a row that fits nowhere.
            static const std::set<std::string> expected{"00000", "42P01", "42P07",
                                                        "23514", "42P17", "42809"};
            ASSERT_TRUE(expected.contains(state)) << state << " from\n" << trace_;
            if (state != "00000" || between(0, 7) == 0) {
                db_.exec("ROLLBACK TO s");
                trace_ += "-- rolled back\n";
            }
        }
        if (between(0, 3) == 0)
            check();
        const char *end = between(0, 9) == 0 ? "ROLLBACK" : "COMMIT";
        trace_ += std::string(end) + ";\n";
        db_.exec(end);
        check();
        if (between(0, 2) == 0)
            refresh_all();
    }

    void refresh_all()
    {
        trace_ += "SELECT restock.refresh_mview();\n";
        by_partition_ +=
            db_.number("SELECT count(*) FROM restock.refresh_mview() WHERE method = 'partition'");
        EXPECT_THAT(db_.lines("SELECT * FROM restock.mview_partitions WHERE staleness <> 'fresh'"),
                    testing::IsEmpty())
            << trace_;
        EXPECT_EQ(db_.number("SELECT count(*) FROM restock.mview_log"), 0) << trace_;
        check();
    }

    int64_t fresh_beside_stale() const { return fresh_beside_stale_; }
    int64_t by_partition() const { return by_partition_; }

private:
    int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
    std::string number(int low, int high) { return std::to_string(between(low, high)); }
    static std::string first_of(int month) { return "'2024-0" + std::to_string(month) + "-01'"; }
    static std::string leaf(int month) { return "sales_" + std::to_string(month); }
    std::string day() { return "(date '2024-01-01' + " + number(0, 180) + ")"; }

    static std::string bound(int month)
    {
        return " FOR VALUES FROM (" + first_of(month) + ") TO (" + first_of(month + 1) + ")";
    }

    static std::string create_month(int month)
    {
        return "CREATE TABLE " + leaf(month) + " PARTITION OF sales" + bound(month);
    }

    // Each month has its own products, so that a change to one concerns some partitions only.
    std::string rows(int month)
    {
        const std::string start = number(0, 999);
        return "SELECT date " + first_of(month) + " + g * 11 % 29 AS day, " +
               std::to_string(month * 4) +
               " + g % 7 AS product, g % 3 AS shop, g % 50 AS amount FROM generate_series(" +
               start + ", " + start + " + " + number(0, 12) + ") g";
    }

    std::string change()
    {
        const int month = between(1, 6);
        const std::string part = leaf(month);
        const std::string some = " WHERE id % 23 = " + number(0, 22);
        const std::string product = " WHERE id = " + number(0, 32);
        const std::string view = shapes()[between(0, static_cast<int>(shapes().size()) - 1)].name;
        const std::string refresh = "SELECT restock.refresh_mview('" + view + "')";
        const std::string insert = "INSERT INTO sales (day, product, shop, amount) " + rows(month);
        const std::string publish =
            "SELECT restock.publish('sales', $$" + rows(month) + "$$, mode => ";
        const std::vector<std::string> changes{
            insert,
            "INSERT INTO " + part + " (day, product, shop, amount) " + rows(month),
            "INSERT INTO sales (day, product, shop, amount) VALUES (NULL, 3, 1, 1)",
            "UPDATE sales SET amount = amount + 1" + some,
            "UPDATE sales SET day = " + day() + some,
            "DELETE FROM " + part + some,
            "TRUNCATE " + part,
            "DROP TABLE " + part,
            create_month(month) + ";" + insert,
            create_month(month),
            "ALTER TABLE sales DETACH PARTITION " + part + "; UPDATE " + part +
                " SET amount = 0; "
                "ALTER TABLE sales ATTACH PARTITION " +
                part + bound(month),
            "CREATE TABLE sales_rest PARTITION OF sales DEFAULT",
            "DROP TABLE sales_rest",
            "ALTER TABLE " + part + " DISABLE TRIGGER ALL; DELETE FROM " + part + some,
            "ALTER TABLE " + part + " ENABLE TRIGGER ALL",
            "UPDATE products SET name = 'p" + number(0, 9) + "'" + product,
            "UPDATE products SET category = 'c" + number(0, 5) + "'" + product,
            "UPDATE products SET id = " + number(0, 32) + product,
            "UPDATE products SET note = 'n" + number(0, 9) + "'",
            "DELETE FROM products" + product,
            "INSERT INTO products VALUES (" + number(0, 40) + ", 'c" + number(0, 5) + "', 'new')",
            "INSERT INTO categories VALUES ('c" + number(0, 7) + "', 'n" + number(0, 9) + "')",
            "DELETE FROM categories WHERE code = 'c" + number(0, 7) + "'",
            "UPDATE times SET period = nullif('0" + number(0, 8) + "', '00') WHERE day = " + day(),
            "INSERT INTO times VALUES (" + day() + ", '0" + number(1, 9) + "')",
            "DELETE FROM times WHERE day = " + day(),
            "CREATE OR REPLACE FUNCTION scaled(numeric) RETURNS numeric IMMUTABLE RETURN $1 * " +
                number(1, 3),
            "DELETE FROM " + view + "",
            "TRUNCATE " + view,
            "DROP TABLE daily_" + std::to_string(month),
            "DROP TABLE weekly_" + std::to_string(month),
            "TRUNCATE stage; INSERT INTO stage SELECT 0, * FROM (" + rows(month) +
                ") r; "
                "SELECT restock.exchange_partition('" +
                part + "', 'stage')",
            "SELECT restock.exchange_partition('" + part + "', 'stage')",
            publish + "'replace')",
            publish + "'append')",
            "SELECT restock.publish('products', $$SELECT " + number(0, 40) +
                " AS id, 'pub' AS name$$, 'append')",
            refresh,
            refresh,
            "SELECT restock.refresh_mview()",
            "SELECT restock.refresh_mview('" + view + "', 'complete')",
        };
        return changes[between(0, static_cast<int>(changes.size()) - 1)];
    }

    // The fresh partitions together must hold the query's rows for their bounds.
    void check()
    {
        for (const Shape &shape : shapes()) {
            const Result state = db_.exec(
                "SELECT count(*) FILTER (WHERE staleness <> 'fresh') AS stale, "
                "       string_agg('(' || coalesce(pg_get_partition_constraintdef(partition), "
                "'true') || ')', ' OR ') "
                "           FILTER (WHERE staleness = 'fresh' AND NOT (partition::text LIKE "
                "'%default' AND missing)) "
                "FROM (SELECT *, bool_or(partition IS NULL) OVER () AS missing FROM "
                "restock.mview_partitions "
                "      WHERE mview = $1::regclass) p",
                {shape.name});
            const bool has_stale = state.number("stale") > 0;
            const std::string fresh = has_stale ? state.at(0, 1).value_or("false") : "true";
            fresh_beside_stale_ += has_stale && fresh != "false" ? 1 : 0;
            EXPECT_THAT(db_.lines(differences(shape, fresh)), testing::IsEmpty())
                << shape.name << " is wrongly fresh after\n"
                << trace_;
        }
    }

    std::mt19937 random_;
    Database database_;
    Connection db_;
    std::string trace_;
    int64_t fresh_beside_stale_ = 0;
    int64_t by_partition_ = 0;
};

// RESTOCK_SEEDS=50 makes a longer run.
TEST(MviewHistory, FreshMeansEqualToTheQuery)
{
    const char *seeds = std::getenv("RESTOCK_SEEDS"); // NOLINT(concurrency-mt-unsafe)
    const unsigned last_seed = seeds != nullptr ? std::stoi(seeds) : 2;
    for (unsigned seed = 1; seed <= last_seed && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        History history(seed);
        for (int step = 0; step < 50 && !HasFailure(); step++)
            history.step();
        if (HasFailure())
            break;
        history.refresh_all();
        // Neither "always stale" nor "always complete" may pass.
        EXPECT_GT(history.fresh_beside_stale(), 30);
        EXPECT_GT(history.by_partition(), 20);
    }
}

} // namespace
} // namespace restock::test
