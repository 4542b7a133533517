#include "trial.h"

#include "support/cluster.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace restock::test {
namespace {

std::pair<int, int> seed_range(int count)
{
    const char *chosen = std::getenv("SEEDS");
    if (chosen == nullptr)
        return {1, count};
    const std::string text = chosen;
    return {std::stoi(text), std::stoi(text.substr(text.find('-') + 1))};
}

std::string save(const std::string &transcript, int seed)
{
    const std::string folder = "build/results/integration/";
    std::string file = folder + testing::UnitTest::GetInstance()->current_test_info()->name() +
                       "-" + std::to_string(seed) + ".sql";
    std::filesystem::create_directories(folder);
    std::ofstream(file) << "CREATE EXTENSION pg_restock;\n" << transcript;
    return file;
}

std::string only_in(const std::vector<std::string> &these, const std::vector<std::string> &those)
{
    std::vector<std::string> extra;
    std::set_difference(these.begin(), these.end(), those.begin(), those.end(),
                        std::back_inserter(extra));
    const size_t count = extra.size();
    extra.resize(std::min<size_t>(count, 5));
    return std::to_string(count) + ": " + join(extra, "; ").substr(0, 600);
}

} // namespace

Result Trial::run(const std::string &sql)
{
    transcript += sql + ";\n";
    return db.exec(sql);
}

void Trial::copy(const std::string &table, const std::string &rows)
{
    const std::string sql = "COPY " + table + " FROM STDIN";
    transcript += sql + ";\n" + rows + "\\.\n";
    db.copy(sql, rows);
}

bool default_seeds()
{
    return std::getenv("SEEDS") == nullptr;
}

void for_each_seed(int count, const std::function<void(Trial &)> &body)
{
    const Database database;
    Connection db = database.connect();
    db.exec("CREATE EXTENSION amcheck");
    const std::vector<Type> types = set_up_types(db);

    int failures = 0;
    const auto [first, last] = seed_range(count);
    for (int seed = first; seed <= last && failures < 10; seed++) {
        Trial trial{db, types, Random(seed), types.back().collation.empty() ? "" : collations_sql};
        try {
            trial.run("CREATE SCHEMA trial; SET search_path = trial, public; SET jit = off");
            trial.run(choose_swap_size(seed));
            body(trial);
        } catch (const std::exception &error) {
            failures++;
            ADD_FAILURE() << "seed " << seed << " (" << save(trial.transcript, seed)
                          << "): " << error.what();
            if (PQtransactionStatus(db.raw()) != PQTRANS_IDLE)
                db.exec("ROLLBACK");
        }
        db.exec("DROP SCHEMA trial CASCADE; RESET maintenance_work_mem");
    }
}

void require_same(const std::string &what, std::vector<std::string> actual,
                  std::vector<std::string> expected)
{
    std::sort(actual.begin(), actual.end());
    std::sort(expected.begin(), expected.end());
    if (actual != expected)
        throw std::runtime_error(what + " differ\n  unexpected " + only_in(actual, expected) +
                                 "\n  missing " + only_in(expected, actual));
}

void require_same(const std::string &what, int64_t actual, size_t expected)
{
    if (actual != static_cast<int64_t>(expected))
        throw std::runtime_error(what + " is " + std::to_string(actual) + ", but should be " +
                                 std::to_string(expected));
}

} // namespace restock::test
