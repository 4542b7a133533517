// Over random schemas and rows, capture_rejects and publish accept exactly what plain INSERTs do.
#include "differential/oracle.h"
#include "differential/trial.h"
#include "support/amcheck.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace restock::test {
namespace {

// A generator that made only good rows, or only bad ones, would prove little.
struct Balance {
    int trials = 0;
    int mixed = 0;

    void count(const Answer &answer)
    {
        trials++;
        mixed += !answer.accepted_ids.empty() && !answer.rejected_ids.empty() ? 1 : 0;
    }
    void expect_mostly_mixed() const
    {
        EXPECT_TRUE(!default_seeds() || mixed * 10 >= trials * 7) << mixed << " of " << trials;
    }
};

Scenario set_up(Trial &trial, bool use_defaults)
{
    Scenario scenario = random_scenario(trial.types, trial.random, use_defaults);
    for (const std::string &statement : scenario.script)
        trial.run(statement);
    if (trial.random.percent(25))
        trial.run("SET maintenance_work_mem = '1MB'");
    return scenario;
}

Question random_question(Random &random, const Scenario &scenario)
{
    return {.target = random.percent(60) ? "fact" : random.pick(scenario.tables),
            .duplicates = random.word({"keep_first", "keep_last", "reject_all"}),
            .rows_leave = false};
}

void verify_rejects(Connection &db, const Result &counts, const char *accepted,
                    const Answer &answer)
{
    if (!answer.rejected_ids.empty() || db.value("SELECT to_regclass('rejects') IS NULL") == "f") {
        require_same("the rejected ids", db.lines("SELECT id FROM rejects"), answer.rejected_ids);
        require_same("the ids with no proper explanation", db.lines(R"(
            SELECT id FROM rejects
            WHERE (cardinality(reject_constraints) > 0 AND rejected_at IS NOT NULL
                   AND cardinality(reject_constraints) = cardinality(reject_reasons)) IS NOT TRUE)"),
                     {});
    }
    require_same(accepted, counts.number(accepted), answer.accepted_ids.size());
    require_same("rejected", counts.number("rejected"), answer.rejected_ids.size());
    require_same("checked", counts.number("checked"),
                 answer.accepted_ids.size() + answer.rejected_ids.size());
}

std::string leaf_of(const std::string &row)
{
    return row.substr(0, row.find('|'));
}

std::vector<std::string> rows_after_publish(const std::vector<std::string> &old_rows,
                                            std::vector<std::string> new_rows, bool replace)
{
    std::set<std::string> replaced;
    if (replace)
        std::transform(new_rows.begin(), new_rows.end(), std::inserter(replaced, replaced.end()),
                       leaf_of);
    std::copy_if(old_rows.begin(), old_rows.end(), std::back_inserter(new_rows),
                 [&](const std::string &row) { return !replaced.contains(leaf_of(row)); });
    return new_rows;
}

TEST(Differential, CaptureRejects)
{
    Balance balance;
    for_each_seed(120, [&](Trial &trial) {
        Connection &db = trial.db;
        const Scenario scenario = set_up(trial, false);
        trial.run(insert_one_by_one(scenario, "fact", "earlier"));

        Question question = random_question(trial.random, scenario);
        question.rows_leave =
            question.target != "fact" && std::ranges::count(scenario.leaves, question.target) > 0;
        const Answer answer = ask_oracle(db, scenario, question);
        balance.count(answer);

        const bool remove = trial.random.percent(80);
        const std::vector<std::string> old_rows = stored_rows(db);
        const std::vector<std::string> expected_stage =
            db.lines("SELECT * FROM stage WHERE id <> ALL ('{" +
                     (remove ? join(answer.rejected_ids) : "") + "}')");
        const Result counts =
            trial.run(fill("SELECT * FROM restock.capture_rejects('stage', '{target}', 'rejects', "
                           "remove => {remove}, duplicates => '{duplicates}')",
                           {{"target", question.target},
                            {"remove", remove ? "true" : "false"},
                            {"duplicates", question.duplicates}}));

        verify_rejects(db, counts, "accepted", answer);
        require_same("the stage's rows", db.lines("TABLE stage"), expected_stage);
        require_same("the target's rows", stored_rows(db), old_rows);
    });
    balance.expect_mostly_mixed();
}

TEST(Differential, Publish)
{
    Balance balance;
    for_each_seed(120, [&](Trial &trial) {
        Connection &db = trial.db;
        const Scenario scenario = set_up(trial, true);
        const std::string mode = trial.random.word({"new", "append", "replace"});
        if (mode != "new")
            trial.run(insert_one_by_one(scenario, "fact", "earlier"));

        Question question = random_question(trial.random, scenario);
        question.rows_leave = mode == "replace";
        const Answer answer = ask_oracle(db, scenario, question);
        balance.count(answer);

        const std::vector<std::string> old_rows = stored_rows(db);
        const std::vector<std::string> old_stage = db.lines("TABLE stage");
        const Result counts = trial.run(
            fill("SELECT * FROM restock.publish('{target}', '{source}', '{mode}', 'rejects', "
                 "reject_limit => 'unlimited', duplicates => '{duplicates}')",
                 {{"target", question.target},
                  {"source", trial.random.word({"stage", "stage", "SELECT * FROM stage"})},
                  {"mode", mode},
                  {"duplicates", question.duplicates}}));

        verify_rejects(db, counts, "published", answer);
        require_same("the target's rows", stored_rows(db),
                     rows_after_publish(old_rows, answer.accepted_rows, mode == "replace"));
        require_same("the stage's rows", db.lines("TABLE stage"), old_stage);
        amcheck(db, "fact");
    });
    balance.expect_mostly_mixed();
}

} // namespace
} // namespace restock::test
