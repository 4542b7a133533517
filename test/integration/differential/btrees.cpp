// Random B-trees that publish and exchange_partition build or carry over, judged by amcheck and by
// reading the table through each of them.
#include "support/amcheck.h"
#include "support/text.h"
#include "trial.h"

#include <gtest/gtest.h>

namespace restock::test {
namespace {

using std::to_string;

class IndexedTable {
public:
    // Creates "fact", its empty partition "leaf" and an empty "stage".
    explicit IndexedTable(Trial &trial) : trial_(trial)
    {
        Random &random = trial.random;
        std::vector<std::string> names = {"id"};
        std::string definitions = "id int NOT NULL";
        for (int i = random.between(1, 5); i > 0; i--) {
            const Type &type = pick_type(trial.types, random);
            columns_.push_back({&type,
                                std::min(random.pick<int>({1, 5, 300, 30'000}), type.most_values),
                                random.pick<int>({0, 0, 5, 60}), random.pick<int>({0, 0, 1})});
            names.push_back("c" + to_string(i));
            definitions += ", " + names.back() + " " + type.sql + type.collate_clause();
        }
        trial.run("CREATE TABLE fact (" + definitions + ") PARTITION BY RANGE (id)");
        trial.run("CREATE TABLE leaf PARTITION OF fact FOR VALUES FROM (0) TO (MAXVALUE)");
        if (random.percent(30))
            trial.run("ALTER TABLE fact ADD PRIMARY KEY (id)");
        for (int i = random.between(2, 5); i > 0; i--) {
            indexes_.push_back(random_btree(names, random));
            trial.run("CREATE INDEX ON fact " + indexes_.back().sql());
        }
        trial.run("SELECT restock.create_stage('leaf', 'stage')");
    }

    const std::vector<BtreeShape> &indexes() const { return indexes_; }

    void load(const std::string &table, int count)
    {
        std::string rows;
        for (int row = 0; row < count; row++) {
            rows += to_string(next_id_++);
            for (const Column &column : columns_)
                rows += "\t" + random_value(column);
            rows += "\n";
        }
        trial_.copy(table, rows);
    }

    // The first few fit on one page; the last need three levels, and more than 1MB to sort.
    void load_stage()
    {
        const int most = trial_.random.pick<int>({2, 300, 1500, 6000, 6000, 60'000});
        load("stage", trial_.random.between(most / 2, most));
        if (trial_.random.percent(40))
            trial_.run("UPDATE stage SET id = id WHERE id % 13 = 0;"
                       "DELETE FROM stage WHERE id % 10 = 3 OR id BETWEEN 500 AND 900");
    }

    // The indexes must also be fit for the server's own inserts and page splits.
    void verify(const std::vector<std::string> &expected_rows)
    {
        require_same("the rows", trial_.db.lines("TABLE leaf"), expected_rows);
        verify_indexes();
        load("fact", 300);
        verify_indexes();
    }

private:
    struct Column {
        const Type *type;
        int values;
        int null_percent;
        int extreme_percent;
    };

    std::string random_value(const Column &column)
    {
        Random &random = trial_.random;
        if (random.percent(column.null_percent))
            return "\\N";
        if (!column.type->extremes.empty() && random.percent(column.extreme_percent))
            return random.pick(column.type->extremes);
        const int n = random.below(column.values);
        return column.type->value(n, random.percent(30));
    }

    // amcheck finds a row that has no entry, but not an entry that has no row.
    void verify_indexes()
    {
        Connection &db = trial_.db;
        amcheck(db, "leaf");
        for (const BtreeShape &index : indexes_) {
            const std::string rows = "FROM leaf WHERE " + index.predicate;
            const int64_t in_heap = db.number("SET LOCAL enable_indexscan = off;"
                                              "SET LOCAL enable_bitmapscan = off;"
                                              "SELECT count(*) " +
                                              rows);
            const int64_t in_index =
                db.number("SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off;"
                          "SELECT count(*) FROM (SELECT " +
                          rows + " ORDER BY " + index.order + " OFFSET 0) ordered");
            require_same("the count through " + index.sql(), in_index, in_heap);
        }
    }

    Trial &trial_;
    std::vector<Column> columns_;
    std::vector<BtreeShape> indexes_;
    int next_id_ = 0;
};

void choose_memory(Trial &trial)
{
    if (trial.random.percent(50))
        trial.run("SET maintenance_work_mem = '1MB'");
}

TEST(Btrees, AfterPublish)
{
    for_each_seed(25, [](Trial &trial) {
        IndexedTable table(trial);
        const std::string mode = trial.random.word({"new", "new", "replace", "append"});
        if (mode != "new")
            table.load("fact", trial.random.pick<int>({10, 3000}));
        table.load_stage();
        const std::vector<std::string> expected =
            trial.db.lines(mode == "append" ? "TABLE stage UNION ALL TABLE leaf" : "TABLE stage");

        choose_memory(trial);
        trial.run("SELECT restock.publish('fact', 'stage', mode => '" + mode + "')");
        table.verify(expected);
    });
}

TEST(Btrees, AfterExchange)
{
    for_each_seed(25, [](Trial &trial) {
        IndexedTable table(trial);
        table.load("fact", trial.random.pick<int>({0, 500}));
        const std::vector<std::string> old_rows = trial.db.lines("TABLE leaf");

        const bool one_transaction = trial.random.percent(35);
        if (one_transaction)
            trial.run("BEGIN");
        for (const BtreeShape &index : table.indexes())
            if (trial.random.percent(25))
                trial.run("CREATE INDEX ON stage " + index.sql());
        table.load_stage();
        if (!one_transaction && trial.random.percent(35))
            trial.run("VACUUM stage");
        const std::vector<std::string> new_rows = trial.db.lines("TABLE stage");

        choose_memory(trial);
        trial.run("SELECT restock.exchange_partition('leaf', 'stage')");
        if (one_transaction)
            trial.run("COMMIT");
        table.verify(new_rows);
        require_same("the stage's rows", trial.db.lines("TABLE stage"), old_rows);
        amcheck(trial.db, "stage");
    });
}

} // namespace
} // namespace restock::test
