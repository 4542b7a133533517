// The partition join beside its definition in plain SQL, over seeded random tables.
#include "support/cluster.h"
#include "support/random.h"
#include "support/text.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace restock::test {
namespace {

// Each makes a value from the integer n.
struct Type {
    std::string name;
    std::string value;
};

const std::vector<Type> key_types{
    {"int", "n - 2"},
    {"bigint", "n * 5000000000"},
    {"text", "repeat('k', n % 3 * 100) || n"},
    {"uuid", "md5(n::text)::uuid"},
    {"numeric", "n / 4.0"},
    {"boolean", "n % 2 = 0"},
    {"int[]", "ARRAY[n, n % 2]"},
    {"xid", "n::text::xid"},
};
const std::vector<Type> time_types{
    {"int", "n - 3"},
    {"date", "date '2000-01-01' + n - 3"},
    {"timestamptz", "to_timestamp(n * 3600)"},
    {"text", "lpad(n::text, 6, '0')"},
    {"numeric", "n / 2.0"},
};
const std::vector<Type> value_types{
    {"int", "-n"},          {"smallint", "(-n % 99)::smallint"},     {"float8", "n / 8.0::float8"},
    {"numeric", "n * 1.5"}, {"text", "repeat(md5(n::text), n % 9)"},
};
const std::vector<std::string> equalities{"s.t = d.t", "d.t = s.t", "s.t = d.t AND s.id % 3 <> 0"};
const std::vector<std::string> other_conditions{
    "s.t IS NOT DISTINCT FROM d.t",
    "s.t <= d.t AND d.place % 4 = s.id % 4",
    "s.t = d.t OR s.id = d.place",
    "s.t = d.t AND d.place NOT IN (SELECT id FROM sparse WHERE id % 2 = 0)",
    "s.t = d.t AND d IS NOT NULL",
};

class Trial {
public:
    Trial(Connection &db, int seed) : db_(db), random_(seed), large_(seed % 10 == 0) {}

    void run()
    {
        create_tables();
        db_.exec(random_.percent(large_ ? 70 : 30) ? "SET work_mem = 64" : "SET work_mem = 4096");
        condition_ = random_.pick(large_ || random_.percent(60) ? equalities : other_conditions);
        bounded_ = random_.percent(40);
        order_ = random_.word({"d.place", "d.t DESC, d.place", "d.t, d.place, s.id DESC",
                               "s.id % 3 NULLS FIRST, d.place, s.id"});
        if (!carried_.empty() && !order_.contains("s.id"))
            remove_ties();

        const std::string query = call();
        SCOPED_TRACE(query);
        const std::vector<std::string> actual = db_.lines(sorted(query));
        db_.exec("SET work_mem = 16384");
        ASSERT_TRUE(actual == db_.lines(sorted(definition())));
    }

private:
    // What is carried past several matches of one dense row is defined only if they are ordered.
    void remove_ties()
    {
        if (std::count(equalities.begin(), equalities.end(), condition_) == 0) {
            order_ += ", s.id";
            return;
        }
        std::vector<std::string> group = keys_;
        group.emplace_back("t");
        db_.exec("DELETE FROM sparse WHERE id IN (SELECT id FROM sparse EXCEPT "
                 "SELECT min(id) FROM sparse GROUP BY ROW(" +
                 join(group) + ")::text)");
    }

    // A value made from a random n below the limit, or NULL.
    static std::string random_value(const Type &type, int limit, const char *null_chance)
    {
        return fill(
            "(SELECT CASE WHEN random() >= {nulls} THEN {value} END "
            "FROM (SELECT floor(random() * {limit})::int + 0 * i AS n) r)",
            {{"value", type.value}, {"limit", std::to_string(limit)}, {"nulls", null_chance}});
    }

    void add_column(std::vector<std::string> &select, const std::string &name, const Type &type,
                    const std::string &value)
    {
        select.push_back(value + " AS " + name);
        columns_.push_back(name);
        declared_.push_back(name + " " + type.name);
    }

    void create_tables()
    {
        // Large trials outgrow a small work_mem on one side or the other.
        const bool long_dense = large_ && random_.percent(50);
        const int dense_rows = long_dense ? 3000 : random_.below(15);
        const int sparse_rows = large_ ? 4000 : random_.below(40);
        const int keys = large_ && !long_dense ? random_.pick<int>({20, 700}) : 3;
        const Type time = random_.pick(time_types);
        const int times = dense_rows + 2;

        std::vector<std::string> select{"i AS id", random_value(time, times, "0.1") + " AS t"};
        for (int i = random_.below(large_ ? 2 : 4); i > 0; i--) {
            const Type type = random_.pick(key_types);
            keys_.push_back("k" + std::to_string(i));
            add_column(select, keys_.back(), type, random_value(type, keys, "0.1"));
        }
        for (int i = random_.pick<int>({0, 1, 2, 6}); i > 0; i--) {
            const Type type = random_.pick(value_types);
            add_column(select, "v" + std::to_string(i), type, random_value(type, 1000, "0.3"));
            if (random_.percent(50))
                carried_.push_back(columns_.back());
        }
        std::vector<std::string> dense{"i AS place", random_value(time, times, "0.05") + " AS t"};
        add_column(dense, "note", value_types.back(), random_value(value_types.back(), 99, "0.3"));
        if (random_.percent(15))
            carried_.emplace_back("note");

        db_.exec(fill(R"(
            DROP TABLE IF EXISTS sparse, dense;
            SELECT setseed({seed} / 1000.0);
            CREATE TABLE sparse AS SELECT {sparse} FROM generate_series(1, {sparse_rows}) i;
            CREATE TABLE dense AS SELECT {dense} FROM generate_series(1, {dense_rows}) i;
            ANALYZE sparse, dense)",
                      {{"seed", std::to_string(random_.below(1000))},
                       {"sparse", join(select)},
                       {"dense", join(dense)},
                       {"sparse_rows", std::to_string(sparse_rows)},
                       {"dense_rows", std::to_string(dense_rows)}}));
    }

    // Where the whole row is read, the plain function runs instead of the custom scan.
    std::string call()
    {
        return fill(
            "SELECT * FROM restock.partition_join('sparse', '{{keys}}', 'dense', '{on}', "
            "'{{carried}}', {bounded}, '{order}') AS j(id int, place int, {declared}) {where}",
            {{"keys", join(keys_)},
             {"on", condition_},
             {"carried", join(carried_)},
             {"bounded", bounded_ ? "true" : "false"},
             {"order", order_},
             {"declared", join(declared_)},
             {"where", random_.percent(25) ? "WHERE j::text <> ''" : ""}});
    }

    // One outer join for each key. Counting a column's values so far marks the rows that share one.
    std::string definition() const
    {
        std::vector<std::string> joined{"s.id", "d.place"};
        std::vector<std::string> same_key{"true"};
        std::vector<std::string> counts{"*"};
        std::vector<std::string> result{"id", "place"};
        for (const std::string &column : columns_) {
            const bool is_key = column[0] == 'k';
            joined.push_back((is_key ? "k." : "") + column);
            if (is_key)
                same_key.push_back(fill("{c} IS NOT DISTINCT FROM k.{c}", {{"c", column}}));
            const bool carried = std::count(carried_.begin(), carried_.end(), column) > 0;
            counts.push_back(fill("count({c}) OVER (ORDER BY n) AS {c}_seen", {{"c", column}}));
            result.push_back(carried
                                 ? fill("first_value({c}) OVER (PARTITION BY {c}_seen ORDER BY n)",
                                        {{"c", column}})
                                 : column);
        }
        return fill(R"(
            SELECT p.* FROM (SELECT DISTINCT {keys} FROM sparse) k, LATERAL (
                WITH joined AS (
                    SELECT {joined}, row_number() OVER (ORDER BY {order}, s.id) AS n
                    FROM dense d LEFT JOIN (SELECT * FROM sparse WHERE {same_key}) s ON {on})
                SELECT {result} FROM (
                    SELECT {counts} FROM joined WHERE NOT {bounded} OR n
                        BETWEEN (SELECT min(n) FROM joined WHERE id IS NOT NULL)
                        AND (SELECT max(n) FROM joined WHERE id IS NOT NULL)) counted) p)",
                    {{"keys", keys_.empty() ? "1" : join(keys_)},
                     {"joined", join(joined)},
                     {"order", order_},
                     {"same_key", join(same_key, " AND ")},
                     {"on", condition_},
                     {"result", join(result)},
                     {"counts", join(counts)},
                     {"bounded", bounded_ ? "true" : "false"}});
    }

    static std::string sorted(const std::string &query)
    {
        return "SELECT q::text FROM (" + query + ") q ORDER BY 1";
    }

    Connection &db_;
    Random random_;
    bool large_;
    std::vector<std::string> keys_, columns_, declared_, carried_;
    std::string condition_, order_;
    bool bounded_ = false;
};

TEST(PartitionJoin, AgreesWithItsDefinition)
{
    const Database database;
    Connection db = database.connect();
    db.exec("SET client_min_messages = warning; SET jit = off");
    for (int seed = 1; seed <= 300 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Trial(db, seed).run();
    }
}

// What the backend holds for the join after its first row.
TEST(PartitionJoin, StaysWithinWorkMem)
{
    const Database database;
    Connection db = database.connect();
    db.exec(R"(
        CREATE TABLE sparse AS SELECT n % 10 AS few, n AS many, n AS t, n * 2 AS number,
            md5(n::text) AS string FROM generate_series(1, 100000) n;
        CREATE TABLE dense AS SELECT n AS t, md5(n::text) AS note FROM generate_series(1, 100000) n;
        SET work_mem = '2MB')");
    const std::string used = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts "
                             "WHERE name <> 'CacheMemoryContext'";
    for (const char *key : {"few", "many"})
        for (const char *column : {"number int", "string text"}) {
            SCOPED_TRACE(std::string(key) + ", " + column);
            const int64_t before = db.number(used);
            db.exec(fill("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM "
                         "restock.partition_join('sparse', '{{key}}', 'dense', 's.t = d.t', "
                         "bounded => true) AS j(note text, {column}); FETCH c",
                         {{"key", key}, {"column", column}}));
            EXPECT_LT(db.number(used) - before, 2 << 20);
            db.exec("COMMIT");
        }
}

TEST(PartitionJoin, RunsOnAStandby)
{
    const Cluster primary;
    const Cluster standby = primary.add_standby();
    primary.connect().exec(R"(
        CREATE EXTENSION pg_restock;
        CREATE TABLE sparse AS SELECT n AS k, n AS t, n AS v FROM generate_series(1, 3) n;
        SELECT restock.create_partition_join_view('filled', 'sparse', '{k}',
            'SELECT generate_series(1, 4) t', 's.t = d.t', '{v}'))");
    primary.wait_for(standby);
    // The session has not loaded the library yet.
    EXPECT_THAT(standby.connect().lines("EXPLAIN TABLE filled")[0],
                testing::HasSubstr("Custom Scan (PartitionJoin)"));
    EXPECT_EQ(standby.connect().value("SELECT count(*), sum(v) FROM filled"), "12|16");
}

} // namespace
} // namespace restock::test
