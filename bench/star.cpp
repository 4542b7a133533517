#include "star.h"

#include "support/cluster.h"
#include "support/text.h"

#include <algorithm>
#include <map>

namespace restock::bench {
namespace {

using test::Connection;
using test::fill;

struct ShapeTraits {
    const char *label;
    const char *key_type;
    // The key of member number n.
    const char *key;
    int extra_columns;
};

ShapeTraits traits(Shape shape)
{
    switch (shape) {
    case Shape::text_keys:
        return {", text keys", "text", "'KEY-' || lpad(n::text, 8, '0')", 0};
    case Shape::uuid_keys:
        return {", uuid keys", "uuid", "md5(n::text)::uuid", 0};
    case Shape::wide_rows:
        return {", 49 columns", "int", "n", 42};
    case Shape::integer_keys:
        break;
    }
    return {"", "int", "n", 0};
}

// The same for every star of a run, so that a small batch meets large dimensions.
std::string customer_count()
{
    return std::to_string(std::min<int64_t>(options().rows / 4, 500'000));
}

void create_dimensions(Connection &db, Shape shape)
{
    db.exec(fill(R"(
        CREATE FUNCTION member(n bigint) RETURNS {type} IMMUTABLE RETURN {key};
        CREATE FUNCTION pick(n bigint, salt int, choices int) RETURNS int IMMUTABLE
            RETURN (hashint8extended(n, salt) & 2147483647) % choices;
        CREATE TABLE products AS
            SELECT member(n) prod_id, 'product ' || n AS name FROM generate_series(1, 10000) n;
        CREATE TABLE customers AS
            SELECT member(n) cust_id, 'customer ' || n AS name FROM generate_series(1, {count}) n;
        CREATE TABLE times AS
            SELECT date '2020-01-01' + n time_id, 'day ' || n AS name FROM generate_series(0, 1826) n;
        CREATE TABLE channels AS
            SELECT member(n) channel_id, 'channel ' || n AS name FROM generate_series(1, 5) n;
        CREATE TABLE promotions AS
            SELECT member(n) promo_id, 'promotion ' || n AS name FROM generate_series(1, 500) n;
        ALTER TABLE products ADD PRIMARY KEY (prod_id);
        ALTER TABLE customers ADD PRIMARY KEY (cust_id);
        ALTER TABLE times ADD PRIMARY KEY (time_id);
        ALTER TABLE channels ADD PRIMARY KEY (channel_id);
        ALTER TABLE promotions ADD PRIMARY KEY (promo_id))",
                 {{"type", traits(shape).key_type},
                  {"key", traits(shape).key},
                  {"count", customer_count()}}));
    db.exec("VACUUM (FREEZE, ANALYZE)");
}

std::string database_for(Shape shape)
{
    static std::map<Shape, test::Database> databases;
    const auto [entry, is_new] = databases.try_emplace(shape);
    if (is_new) {
        Connection db = entry->second.connect();
        create_dimensions(db, shape);
    }
    return entry->second.conninfo();
}

std::string extra_columns(Shape shape)
{
    const std::vector<std::string> values = {"pick(n, {i}, 100000)",
                                             "left(md5((n + {i})::text), 14)",
                                             "(pick(n, {i}, 100000) * 0.01)::numeric(10, 2)"};
    std::string columns;
    for (int i = 0; i < traits(shape).extra_columns; i++)
        columns +=
            fill(", " + values[i % values.size()] + " extra_{i}", {{"i", std::to_string(i)}});
    return columns;
}

// The rows are generated once, and copied for each run. The quarter's last day is left free.
std::string generated_rows(Connection &db, const Star &star)
{
    std::string name = "rows_" + std::to_string(star.rows) + (star.unique_key ? "_unique" : "");
    if (db.value("SELECT to_regclass('" + name + "') IS NOT NULL") == "t")
        return name;
    db.exec(fill(R"(
        CREATE UNLOGGED TABLE {name} AS
        SELECT member(CASE fault WHEN 0 THEN 0 ELSE 1 + pick(n, 1, 10000) END) prod_id,
               CASE WHEN fault <> 1 THEN
                   member(CASE fault WHEN 2 THEN 0 ELSE 1 + pick(n, 2, {customers}) END)
               END cust_id,
               date '2024-01-01' + pick(n, 3, 90)
                   + CASE fault WHEN 3 THEN 100 WHEN 4 THEN 1000 ELSE 0 END time_id,
               member(CASE fault WHEN 5 THEN 0 ELSE 1 + pick(n, 4, 5) END) channel_id,
               member(CASE fault WHEN 6 THEN 0 ELSE 1 + pick(n, 5, 500) END) promo_id,
               CASE fault WHEN 7 THEN 0 ELSE 1 + pick(n, 6, 20) END quantity_sold,
               ((1 + pick(n, 7, 100000)) * CASE fault WHEN 8 THEN -0.01 ELSE 0.01 END)
                   ::numeric(10, 2) amount_sold
               {extra}
        FROM (SELECT CASE WHEN {duplicates} AND line % 1000 = 2 THEN line - 1 ELSE line END n,
                     CASE WHEN line % 100 = 0 THEN line / 100 % 9 ELSE -1 END fault
              FROM (SELECT generate_series(1, {rows}::bigint) line) lines) numbered)",
                 {{"name", name},
                  {"customers", customer_count()},
                  {"extra", extra_columns(star.shape)},
                  {"duplicates", star.unique_key ? "true" : "false"},
                  {"rows", std::to_string(star.rows)}}));
    db.exec("VACUUM FREEZE " + name);
    return name;
}

std::string add_checks(const std::string &table)
{
    return "ALTER TABLE " + table + R"(
        ALTER prod_id SET NOT NULL, ALTER cust_id SET NOT NULL, ALTER time_id SET NOT NULL,
        ALTER channel_id SET NOT NULL, ALTER promo_id SET NOT NULL,
        ALTER quantity_sold SET NOT NULL, ALTER amount_sold SET NOT NULL,
        ADD CONSTRAINT quantity_positive CHECK (quantity_sold > 0),
        ADD CONSTRAINT amount_not_negative CHECK (amount_sold >= 0))";
}

std::string add_foreign_keys(const std::string &table)
{
    return "ALTER TABLE " + table + R"(
        ADD CONSTRAINT product_fk FOREIGN KEY (prod_id) REFERENCES products,
        ADD CONSTRAINT customer_fk FOREIGN KEY (cust_id) REFERENCES customers,
        ADD CONSTRAINT time_fk FOREIGN KEY (time_id) REFERENCES times,
        ADD CONSTRAINT channel_fk FOREIGN KEY (channel_id) REFERENCES channels,
        ADD CONSTRAINT promotion_fk FOREIGN KEY (promo_id) REFERENCES promotions)";
}

std::string create_indexes(const std::string &table)
{
    return fill(R"(
        CREATE INDEX ON {table} (prod_id);
        CREATE INDEX ON {table} (cust_id);
        CREATE INDEX ON {table} (time_id);
        CREATE INDEX ON {table} (channel_id);
        CREATE INDEX ON {table} (promo_id))",
                {{"table", table}});
}

void create_fact(Connection &db, const std::string &like, bool unique_key)
{
    db.exec("CREATE TABLE sales (LIKE " + like + ") PARTITION BY RANGE (time_id)");
    db.exec(add_checks("sales") + ";" + add_foreign_keys("sales") + ";" + create_indexes("sales"));
    if (unique_key)
        db.exec("ALTER TABLE sales ADD CONSTRAINT sales_key "
                "UNIQUE (prod_id, cust_id, time_id, channel_id, promo_id)");
    db.exec("CREATE TABLE sales_q1 PARTITION OF sales " + quarter_bound);
}

// As on any night but the first, the rejects table exists already. Both sides write to it.
void create_rejects_table(Connection &db)
{
    db.exec(R"(
        SELECT restock.create_stage('sales_q1', 'primer');
        INSERT INTO primer DEFAULT VALUES;
        SELECT restock.capture_rejects('primer', 'sales_q1', 'rejects');
        DROP TABLE primer;
        DELETE FROM rejects)");
}

} // namespace

const std::string quarter_bound = "FOR VALUES FROM ('2024-01-01') TO ('2024-04-01')";
const std::string create_stage_indexes = create_indexes("stage");
const std::string add_stage_foreign_keys = add_foreign_keys("stage");
const std::string add_stage_checks =
    add_checks("stage") + ", ADD CHECK (time_id >= '2024-01-01' AND time_id < '2024-04-01')";

std::string Star::prepare(const Script &then) const
{
    std::string conninfo = database_for(shape);
    Connection db(conninfo);
    db.exec("DROP TABLE IF EXISTS sales, sales_q1, stage, rejects");
    const std::string source = generated_rows(db, *this);
    create_fact(db, source, unique_key);
    create_rejects_table(db);
    db.exec("CHECKPOINT");
    // This leaves the stage as COPY would: no hint bits, no statistics, not in shared buffers.
    db.exec("CREATE TABLE stage AS TABLE " + source);
    for (const std::string &transaction : then)
        db.exec(transaction);
    return conninfo;
}

std::string Star::label() const
{
    return short_count(rows) + " rows" + traits(shape).label + (unique_key ? ", unique key" : "");
}

std::vector<Star> other_stars()
{
    const int64_t rows = options().rows / 4;
    return {{rows, Shape::text_keys}, {rows, Shape::uuid_keys}, {rows, Shape::wide_rows}, {100}};
}

std::string rows_digest(const std::string &table)
{
    return "(SELECT (count(*), sum(hash_record_extended(t, 0))) FROM " + table + " t)";
}

const std::string rejects_digest = rows_digest(R"((
    SELECT prod_id, cust_id, time_id, channel_id, promo_id, quantity_sold, amount_sold,
           ARRAY(SELECT unnest(reject_constraints) ORDER BY 1), cardinality(reject_reasons)
    FROM rejects))");

const std::string indexes_digest = R"((
    SELECT array_agg(indkey::text ORDER BY indkey::text)
    FROM pg_partition_tree('sales') JOIN pg_index ON indrelid = relid
    WHERE isleaf AND indisvalid))";

} // namespace restock::bench
