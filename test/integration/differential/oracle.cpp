// A row is otherwise valid if it can be inserted alone and its parent is otherwise valid too.
// Among those rows, 'keep_first' is INSERT in physical order, 'keep_last' is INSERT in the reverse
// order, and 'reject_all' inserts the rows that conflict with no other. Whatever has then lost its
// parent goes as well.
#include "oracle.h"

#include "support/text.h"

#include <ranges>

namespace restock::test {
namespace {

const char *const is_staged = "id IN (SELECT id FROM stage)";

// Any other error is a fault in the test, and is not swallowed.
const char *const bad_row = "data_exception OR integrity_constraint_violation";

// "candidates" gets each row as it would be stored, with its defaults and generated columns.
void find_rows_valid_alone(Connection &db, const Scenario &scenario, const std::string &table)
{
    db.exec(fill(R"(
        CREATE TEMP TABLE candidates (leaf regclass, LIKE {table});
        DO $$
        DECLARE
            s record;
            stored record;
        BEGIN
            FOR s IN SELECT * FROM stage LOOP
                BEGIN
                    INSERT INTO {table} AS t ({columns}) VALUES ({values})
                    RETURNING t.tableoid AS leaf, t AS fields INTO stored;
                    RAISE 'undo';
                EXCEPTION
                    WHEN raise_exception THEN
                        INSERT INTO candidates SELECT stored.leaf, (stored.fields).*;
                    WHEN {bad_row} THEN
                END;
            END LOOP;
        END $$)",
                 {{"table", table},
                  {"columns", scenario.insert_columns},
                  {"values", scenario.insert_values},
                  {"bad_row", bad_row}}));
}

void delete_orphans(Connection &db, const std::string &table)
{
    const std::string sql = fill(R"(
        WITH gone AS (
            DELETE FROM {table} WHERE parent IS NOT NULL
                AND parent NOT IN (SELECT node FROM {table} UNION ALL SELECT node FROM fact)
            RETURNING 1)
        SELECT count(*) FROM gone)",
                                 {{"table", table}});
    while (db.number(sql) > 0) {
    }
}

std::string conflicting_ids(const Key &key)
{
    const std::string parts = join(key.parts);
    std::string rows = "FROM candidates WHERE " + key.predicate;
    if (!key.leaf.empty())
        rows += " AND leaf = '" + key.leaf + "'::regclass";
    if (key.by_overlap)
        return "(WITH r AS (SELECT id, " + parts + " AS span " + rows +
               ") SELECT a.id FROM r a JOIN r b ON a.id <> b.id AND a.span && b.span)";
    if (!key.nulls_equal)
        rows += " AND num_nulls(" + parts + ") = 0";
    return "(SELECT unnest(array_agg(id)) " + rows + " GROUP BY " + parts + " HAVING count(*) > 1)";
}

void delete_all_duplicates(Connection &db, const Scenario &scenario)
{
    const auto queries =
        scenario.keys | std::views::transform(conflicting_ids) | std::ranges::to<std::vector>();
    if (!queries.empty())
        db.exec("DELETE FROM candidates WHERE id IN (" + join(queries, " UNION ") + ")");
}

} // namespace

std::string insert_one_by_one(const Scenario &scenario, const std::string &table,
                              const std::string &source)
{
    return fill(R"(DO $$
        DECLARE
            s record;
        BEGIN
            FOR s IN SELECT * FROM {source} LOOP
                BEGIN
                    INSERT INTO {table} ({columns}) VALUES ({values});
                EXCEPTION WHEN {bad_row} THEN
                END;
            END LOOP;
        END $$)",
                {{"source", source},
                 {"table", table},
                 {"columns", scenario.insert_columns},
                 {"values", scenario.insert_values},
                 {"bad_row", bad_row}});
}

std::vector<std::string> stored_rows(Connection &db, const std::string &condition)
{
    return db.lines("SELECT tableoid::regclass, t FROM fact t WHERE " + condition + " ORDER BY id");
}

Answer ask_oracle(Connection &db, const Scenario &scenario, const Question &question)
{
    db.exec("BEGIN");
    if (scenario.self_referencing)
        db.exec("ALTER TABLE fact DROP CONSTRAINT hierarchy");
    if (question.rows_leave)
        db.exec("DELETE FROM " + question.target);

    std::string source = "stage";
    if (scenario.self_referencing || question.duplicates == "reject_all") {
        find_rows_valid_alone(db, scenario, question.target);
        if (scenario.self_referencing)
            delete_orphans(db, "candidates");
        if (question.duplicates == "reject_all")
            delete_all_duplicates(db, scenario);
        source += " WHERE id IN (SELECT id FROM candidates)";
    }
    source += question.duplicates == "keep_last" ? " ORDER BY ctid DESC" : " ORDER BY ctid";
    db.exec(insert_one_by_one(scenario, question.target, source));
    if (scenario.self_referencing) {
        delete_orphans(db, "fact");
        db.exec("ALTER TABLE fact ADD FOREIGN KEY (parent) REFERENCES fact (node)");
    }

    Answer answer{db.lines("SELECT id FROM stage INTERSECT SELECT id FROM fact ORDER BY 1"),
                  db.lines("SELECT id FROM stage EXCEPT SELECT id FROM fact ORDER BY 1"),
                  stored_rows(db, is_staged)};
    db.exec("ROLLBACK");
    return answer;
}

} // namespace restock::test
