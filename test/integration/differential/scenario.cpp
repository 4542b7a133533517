// Chooses the columns and the rows.
#include "draft.h"
#include "support/text.h"

#include <algorithm>

namespace restock::test {
namespace {

using std::to_string;

void wrap_in_domain(Draft &draft, Column &column)
{
    const std::string domain =
        column.declared_type == column.type->sql ? column.name + "_domain" : column.name + "_outer";
    const std::string check = random_condition(draft.random, column, "VALUE");
    draft.emit("CREATE DOMAIN " + domain + " AS " + column.declared_type +
               column.type->collate_clause());
    const std::string alter = "ALTER DOMAIN " + domain;
    draft.domain_constraints.push_back(alter + " ADD CHECK (" + check + ")");
    if (draft.random.percent(30))
        draft.domain_constraints.push_back(alter + " SET NOT NULL");
    column.declared_type = domain;
}

void add_column(Draft &draft, const std::string &name, const Type &type, int values)
{
    draft.columns.push_back({.name = name,
                             .type = &type,
                             .values = std::min(values, type.most_values),
                             .declared_type = type.sql,
                             .stage_type = type.sql});
}

void add_generated_column(Draft &draft)
{
    // Doubling an extreme integer overflows.
    Column column = draft.any_column();
    const std::string expression =
        column.type->family == Family::integer ? column.name + " * 2" : column.name;
    column.name = "derived";
    column.declared_type = column.type->sql;
    column.clause = " GENERATED ALWAYS AS (" + expression + ") STORED";
    column.stage_type = "";
    column.generated = true;
    draft.columns.push_back(column);
}

void choose_columns(Draft &draft, bool use_defaults, bool convert)
{
    Random &random = draft.random;
    const int rows = draft.staged_rows;
    const bool all_text = convert && random.percent(30);
    for (int i = random.between(2, 6); i > 0; i--) {
        const Type &type = pick_type(draft.types, random);
        add_column(draft, "c" + to_string(i), type, random.pick<int>({12, 40, 12 + rows * 3}));
        Column &column = draft.columns.back();
        for (int depth = 0; depth < 2 && random.percent(15); depth++)
            wrap_in_domain(draft, column);

        if (all_text || (convert && random.percent(20)))
            column.stage_type = "text";
        else if (convert && !type.wider.empty() && random.percent(40))
            column.stage_type = type.wider;

        if (random.percent(20)) {
            column.clause = " DEFAULT " + column.constant(random.below(column.values));
            if (use_defaults && random.percent(60))
                column.stage_type = "";
        }
    }
    if (random.percent(20))
        add_generated_column(draft);
}

Cell random_cell(Random &random, const Column &column, int null_percent)
{
    const Type &type = *column.type;
    if (random.percent(null_percent))
        return {};
    if (!type.extremes.empty() && random.percent(4))
        return {random.pick(type.extremes)};
    if (!type.malformed.empty() && column.stage_type != type.sql && random.percent(3))
        return {column.stage_type == "text" ? random.pick(type.malformed) : type.malformed.front()};
    const int n = random.below(column.values);
    return {type.value(n, random.percent(30)), n};
}

void fill_cells(Draft &draft)
{
    for (Column &column : draft.columns) {
        const int null_percent = draft.random.pick<int>({0, 3, 10});
        for (int row = 0; row < draft.earlier_rows + draft.staged_rows; row++)
            column.cells.push_back(random_cell(draft.random, column, null_percent));
    }
}

// Parents come before and after their children, and form cycles; a few are missing or repeated.
void add_hierarchy(Draft &draft)
{
    Random &random = draft.random;
    const int rows = draft.earlier_rows + draft.staged_rows;
    const Type &type = type_named(draft.types, random.word({"int4", "text", "numeric", "uuid"}));
    for (const std::string name : {"node", "parent"}) {
        add_column(draft, name, type, rows + 12);
        for (int row = 0; row < rows; row++) {
            const bool is_node = name == "node";
            const int n = is_node && !random.percent(5) ? row : random.below(rows + 3);
            draft.columns.back().cells.push_back(!is_node && random.percent(40)
                                                     ? Cell{}
                                                     : Cell{type.value(n, random.percent(30)), n});
        }
    }
    draft.scenario.self_referencing = true;
}

void insert_rows(Draft &draft, const std::string &table, int first, int count)
{
    std::vector<std::string> rows;
    for (int row = first; row < first + count; row++) {
        std::vector<std::string> values = {to_string(row)};
        for (const Column &column : draft.columns)
            if (!column.stage_type.empty())
                values.push_back(column.cells[row].text.transform(quoted).value_or("NULL"));
        rows.push_back("(" + join(values) + ")");
    }
    if (count > 0)
        draft.emit("INSERT INTO " + table + " (" + draft.scenario.insert_columns + ") VALUES\n" +
                   join(rows, ",\n"));
}

void create_stage(Draft &draft, bool by_create_stage)
{
    std::vector<std::string> names = {"id"};
    std::vector<std::string> values = {"s.id"};
    std::vector<std::string> definitions = {"id int"};
    for (const Column &column : draft.columns) {
        if (column.stage_type.empty())
            continue;
        names.push_back(column.name);
        values.push_back("s." + column.name + "::" + column.type->unlimited());
        definitions.push_back(column.name + " " + column.stage_type);
    }
    draft.scenario.insert_columns = join(names);
    draft.scenario.insert_values = join(values);

    create_table(draft, "earlier", definitions);
    if (by_create_stage)
        draft.emit("SELECT restock.create_stage('fact', 'stage')");
    else
        create_table(draft, "stage", definitions);
    insert_rows(draft, "earlier", 0, draft.earlier_rows);
    insert_rows(draft, "stage", draft.earlier_rows, draft.staged_rows);
    if (draft.random.percent(25))
        draft.emit(
            "DELETE FROM stage WHERE id % 11 = 5; UPDATE stage SET id = id WHERE id % 7 = 0");
    if (draft.random.percent(25))
        draft.emit("VACUUM ANALYZE stage");
}

} // namespace

const Column *Draft::stored_column_of(Family family)
{
    std::vector<const Column *> found;
    for (const Column &column : columns)
        if (column.type->family == family && !column.generated)
            found.push_back(&column);
    return found.empty() ? nullptr : random.pick(found);
}

std::vector<std::string> Draft::column_names() const
{
    std::vector<std::string> names(columns.size());
    std::transform(columns.begin(), columns.end(), names.begin(), std::mem_fn(&Column::name));
    return names;
}

Scenario random_scenario(const std::vector<Type> &types, Random &random, bool use_defaults)
{
    const int size = random.below(100);
    const int staged_rows = size < 5    ? random.below(3)
                            : size < 80 ? random.between(20, 200)
                                        : random.between(1001, 2500);
    Draft draft{types, random, random.between(0, 60), staged_rows};

    const bool convert = random.percent(40);
    choose_columns(draft, use_defaults, convert);
    fill_cells(draft);
    if (random.percent(12))
        add_hierarchy(draft);
    create_target(draft);
    add_constraints(draft);

    // A stage from create_stage would compute the generated column, and could raise doing so.
    const bool has_generated = std::ranges::any_of(draft.columns, std::mem_fn(&Column::generated));
    create_stage(draft, !convert && !has_generated && random.percent(50));
    return draft.scenario;
}

} // namespace restock::test
