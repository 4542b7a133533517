#include "data.h"
#include "support/text.h"

#include <algorithm>

namespace restock::bench {
namespace {

using test::fill;

struct ExtraColumn {
    std::string name;
    std::string value; // of row number n
    std::string measure;
};

std::vector<ExtraColumn> extra_columns(Shape shape)
{
    // 4 kB that go out of line, and 3 kB that are compressed in line.
    if (shape == Shape::toasted)
        return {{"document",
                 "(SELECT string_agg(md5((n * 128 + i)::text), '') FROM generate_series(1, 128) i)",
                 "length(document)"},
                {"remarks", "repeat(md5(n::text), 100)", ""}};
    const Names values = {"pick(n, {i}, 100000)", "left(md5((n + {i})::text), 14)",
                          "(pick(n, {i}, 100000) * 0.01)::numeric(10, 2)"};
    std::vector<ExtraColumn> columns;
    for (int i = 0; shape == Shape::wide_rows && i < 93; i++) {
        const std::string name = "extra_" + std::to_string(i);
        columns.push_back(
            {name, fill(values[i % 3], {{"i", std::to_string(i)}}), i % 3 == 0 ? name : ""});
    }
    return columns;
}

Schema schema(Shape shape)
{
    const Names columns = {"prod_id",  "cust_id",       "time_id",    "channel_id",
                           "promo_id", "quantity_sold", "amount_sold"};
    const Reference promotion{"promotion_fk", "promo_id", "promotions", "promo_id"};
    Schema schema{.columns = columns,
                  .not_null = columns,
                  .references = {{"product_fk", "prod_id", "products", "prod_id"},
                                 {"customer_fk", "cust_id", "customers", "cust_id"},
                                 {"time_fk", "time_id", "times", "time_id"},
                                 {"channel_fk", "channel_id", "channels", "channel_id"},
                                 promotion},
                  .checks = {{"quantity_positive", "quantity_sold", "> 0"},
                             {"amount_not_negative", "amount_sold", ">= 0"}},
                  .indexes = {columns.begin(), columns.begin() + 5},
                  .period = {"time_id", "2024-01-01", "2024-04-01"},
                  .coarse = promotion,
                  .fine_key = "prod_id",
                  .measures = {"quantity_sold", "amount_sold"}};
    for (const ExtraColumn &column : extra_columns(shape)) {
        schema.columns.push_back(column.name);
        if (!column.measure.empty())
            schema.measures.push_back(column.measure);
    }
    return schema;
}

// The same for every star of a run, so that a small batch meets large dimensions.
std::string customer_count()
{
    return std::to_string(std::min<int64_t>(options().rows / 4, 500'000));
}

const char *key_definition(Shape shape)
{
    if (shape == Shape::text_keys)
        return "text IMMUTABLE RETURN 'KEY-' || lpad(n::text, 8, '0')";
    return shape == Shape::uuid_keys ? "uuid IMMUTABLE RETURN md5(n::text)::uuid"
                                     : "int IMMUTABLE RETURN n";
}

// With skew, a third of the rows have the first product, and over half the first day.
void create_dimensions(const std::string &conninfo, Shape shape)
{
    test::Connection(conninfo).exec(
        fill(R"(
        CREATE FUNCTION member(n bigint) RETURNS {key};
        CREATE FUNCTION pick(n bigint, salt int, choices int) RETURNS int IMMUTABLE RETURN {pick};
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
             {{"key", key_definition(shape)},
              {"pick", shape == Shape::skewed ? "floor(({hash} / 2 ^ 31) ^ 8 * choices)"
                                              : "{hash} % choices"},
              {"hash", "(hashint8extended(n, salt) & 2147483647)"},
              {"count", customer_count()}}));
}

// The quarter's last day is left free.
std::string rows(const Star &star)
{
    std::string extra;
    for (const ExtraColumn &column : extra_columns(star.shape))
        extra += ", " + column.value + " AS " + column.name;
    const std::string earlier_day = "-pick(n, 3, " + std::to_string(star.partitions().size()) + ")";
    return fill(R"(
        SELECT member(CASE fault WHEN 0 THEN 0 ELSE 1 + pick(n, 1, 10000) END) prod_id,
               CASE WHEN fault <> 1 THEN
                   member(CASE fault WHEN 2 THEN 0 ELSE 1 + pick(n, 2, {customers}) END)
               END cust_id,
               date '2024-01-01' + CASE fault WHEN 3 THEN 100 + pick(n, 3, 90)
                                              WHEN 4 THEN 1000 + pick(n, 3, 90)
                                              ELSE {day} END time_id,
               member(CASE fault WHEN 5 THEN 0 ELSE 1 + pick(n, 4, 5) END) channel_id,
               member(CASE fault WHEN 6 THEN 0 ELSE 1 + pick(n, 5, 500) END) promo_id,
               CASE fault WHEN 7 THEN 0 ELSE 1 + pick(n, 6, 20) END quantity_sold,
               ((1 + pick(n, 7, 100000)) * CASE fault WHEN 8 THEN -0.01 ELSE 0.01 END)
                   ::numeric(10, 2) amount_sold
               {extra}
        FROM (SELECT CASE WHEN {duplicates} AND line % 1000 = 2 THEN line - 1 ELSE line END n,
                     CASE WHEN line % 100 = 0 THEN line / 100 % 9 ELSE -1 END fault
              FROM (SELECT generate_series(1, {rows}::bigint) line) lines) numbered)",
                {{"customers", customer_count()},
                 {"day", star.layout == Layout::spread ? earlier_day : "pick(n, 3, 90)"},
                 {"extra", extra},
                 {"duplicates", star.unique_key ? "true" : "false"},
                 {"rows", std::to_string(star.rows)}});
}

} // namespace

const Data sales{schema, create_dimensions, rows};

} // namespace restock::bench
