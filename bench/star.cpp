#include "data.h"
#include "support/cluster.h"
#include "support/text.h"

#include <map>

namespace restock::bench {
namespace {

using test::Connection;
using test::fill;

const Data &data_of(Shape shape)
{
    return shape == Shape::flights ? flights : sales;
}

// The rows are generated once, and copied for each run.
std::string generated_rows(Connection &db, const Star &star)
{
    std::string name = "rows_" + std::to_string(star.rows) + (star.unique_key ? "_unique" : "");
    if (db.value("SELECT to_regclass('" + name + "') IS NULL") == "t") {
        db.exec("CREATE UNLOGGED TABLE " + name + " AS " + data_of(star.shape).rows(star));
        db.exec("VACUUM FREEZE " + name);
    }
    return name;
}

void create_fact(Connection &db, const Star &star)
{
    const Schema schema = star.schema();
    db.exec("CREATE TABLE fact (LIKE " + generated_rows(db, star) + ") PARTITION BY RANGE (" +
            schema.period.column + ")");
    db.exec(schema.add_checks("fact") + ";" + schema.add_foreign_keys("fact") + ";" +
            schema.create_indexes("fact"));
    const Names partitions = star.partitions();
    db.exec("SET synchronous_commit = off");
    for (size_t age = 1; age < partitions.size(); age++)
        db.exec(fill("CREATE TABLE {name} PARTITION OF fact FOR VALUES FROM ({day}) TO ({day} + 1)",
                     {{"name", partitions[age]},
                      {"day", "date '" + schema.period.from + "' - " + std::to_string(age)}}));
    if (star.layout == Layout::one_of_many)
        db.exec(R"(INSERT INTO fact SELECT member(1), member(1), $1::date - age, member(1),
                                           member(1), 1, 1
                   FROM generate_series(1, $2::int - 1) age)",
                {schema.period.from, std::to_string(partitions.size())});
}

std::string database_for(const Star &star)
{
    static std::map<std::pair<Shape, Layout>, test::Database> databases;
    const auto [entry, is_new] = databases.try_emplace({star.shape, star.layout});
    if (is_new) {
        data_of(star.shape).create_dimensions(entry->second.conninfo(), star.shape);
        Connection db = entry->second.connect();
        create_fact(db, star);
        // Or VACUUM may find an asynchronous commit unflushed, and leave pages unmarked.
        db.exec("CHECKPOINT");
        db.exec("VACUUM (FREEZE, ANALYZE)");
    }
    return entry->second.conninfo();
}

// The fact itself stays, since many partitions take seconds to make.
void undo_last_run(Connection &db, const Star &star)
{
    db.exec(R"(
        SET client_min_messages = warning;
        SELECT restock.drop_mview(mview) FROM restock.mviews WHERE mview = to_regclass('summary');
        SELECT restock.drop_window(target) FROM restock.windows;
        ALTER TABLE fact DROP CONSTRAINT IF EXISTS fact_key)");
    for (const std::string &table : db.lines(R"(
            SELECT tablename FROM pg_tables
            WHERE schemaname = 'public' AND tablename ~ '^(fact_|stage|summary|rejects)')"))
        db.exec("DROP TABLE IF EXISTS " + table);
    if (star.layout == Layout::spread)
        db.exec(R"(TRUNCATE fact;
            DELETE FROM pg_statistic WHERE starelid IN (SELECT relid FROM pg_partition_tree('fact')))");
}

// As on any night but the first, the rejects table exists already. Both sides write to it.
void create_rejects_table(Connection &db)
{
    db.exec(R"(
        SELECT restock.create_stage('fact_0', 'primer');
        INSERT INTO primer DEFAULT VALUES;
        SELECT restock.capture_rejects('primer', 'fact_0', 'rejects');
        DROP TABLE primer;
        DELETE FROM rejects)");
}

} // namespace

std::string Star::prepare(const Script &then) const
{
    std::string conninfo = database_for(*this);
    Connection db(conninfo);
    undo_last_run(db, *this);
    if (unique_key)
        db.exec("ALTER TABLE fact ADD CONSTRAINT fact_key "
                "UNIQUE (prod_id, cust_id, time_id, channel_id, promo_id)");
    db.exec("CREATE TABLE fact_0 PARTITION OF fact " + schema().period.bound());
    create_rejects_table(db);
    const std::string source = generated_rows(db, *this);
    db.exec("CHECKPOINT");
    // This leaves the stage as COPY would: no hint bits, no statistics, not in shared buffers.
    db.exec("CREATE TABLE stage AS TABLE " + source);
    for (const std::string &transaction : then)
        db.exec(transaction);
    return conninfo;
}

// With an index for each foreign key in each of many partitions, the time would go to making files.
Schema Star::schema() const
{
    Schema schema = data_of(shape).schema(shape);
    if (layout != Layout::one_partition)
        schema.indexes.resize(1);
    return schema;
}

Names Star::partitions() const
{
    Names names = {"fact_0"};
    for (int age = 1; layout != Layout::one_partition && age < options().many; age++)
        names.push_back("day_" + std::to_string(age));
    return names;
}

Range Star::target_range() const
{
    Range range = schema().period;
    if (layout == Layout::spread)
        range.from = "-infinity";
    return range;
}

std::string Star::add_stage_checks(const std::string &stage) const
{
    return schema().add_checks(stage) + ", ADD CHECK (" + schema().period.condition() + ")";
}

std::string Star::label() const
{
    static const std::map<Shape, std::string> shapes = {{Shape::integer_keys, " rows"},
                                                        {Shape::text_keys, " rows, text keys"},
                                                        {Shape::uuid_keys, " rows, uuid keys"},
                                                        {Shape::wide_rows, " rows, 100 columns"},
                                                        {Shape::toasted, " rows, TOASTed"},
                                                        {Shape::skewed, " rows, skewed"},
                                                        {Shape::flights, " flights"}};
    std::string label = short_count(rows) + shapes.at(shape) + (unique_key ? ", unique key" : "");
    if (layout != Layout::one_partition)
        label += (layout == Layout::spread ? " over " : " in 1 of ") + short_count(options().many) +
                 " partitions";
    return label;
}

std::string rows_digest(const std::string &table)
{
    return "(SELECT (count(*), sum(hash_record_extended(t, 0))) FROM " + table + " t)";
}

std::string rejects_digest(const Star &star)
{
    return rows_digest("(SELECT " + test::join(star.schema().columns) + R"(,
        ARRAY(SELECT unnest(reject_constraints) ORDER BY 1), cardinality(reject_reasons)
        FROM rejects))");
}

const std::string indexes_digest = R"((
    SELECT array_agg(indkey::text ORDER BY indkey::text)
    FROM pg_partition_tree('fact') JOIN pg_index ON indrelid = relid
    WHERE isleaf AND indisvalid))";

} // namespace restock::bench
