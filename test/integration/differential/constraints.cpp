// Adds the target's constraints and indexes.
#include "draft.h"
#include "support/text.h"

#include <algorithm>

namespace restock::test {
namespace {

using std::to_string;

// A constant of the column's type, or of another that it can be compared with.
std::string comparand(Random &random, const Column &column, int n)
{
    const Type &type = *column.type;
    std::string constant = column.constant(n);
    if (!random.percent(30))
        return constant;
    if (type.family == Family::integer)
        return random.percent(50) ? constant + "::int8" : "(" + constant + "::numeric + 0.5)";
    if (type.family == Family::numeric)
        return random.percent(50) ? constant + "::float8" : "(" + constant + "::numeric + 0.001)";
    if (type.family == Family::date)
        return constant + random.word({"::date", "::timestamp", "::timestamptz"});
    return constant;
}

// The whole target, or now and then one of its leaves alone.
std::string any_table(Draft &draft)
{
    return draft.random.percent(25) ? draft.random.pick(draft.scenario.leaves) : "fact";
}

bool is_leaf(const Draft &draft, const std::string &table)
{
    const std::vector<std::string> &leaves = draft.scenario.leaves;
    return std::ranges::contains(leaves, table);
}

std::vector<const Column *> distinct_columns(Draft &draft, size_t count)
{
    std::vector<const Column *> columns;
    columns.reserve(draft.columns.size());
    for (const Column &column : draft.columns)
        columns.push_back(&column);
    columns = draft.random.shuffled(columns);
    columns.resize(std::min(count, columns.size()));
    return columns;
}

void add_check(Draft &draft)
{
    Random &random = draft.random;
    const Column &column = draft.any_column();
    std::string condition = random_condition(random, column, column.name);
    if (random.percent(30)) {
        const Column &other = draft.any_column();
        condition += random.word({" AND ", " OR "});
        condition += other.type == column.type && &other != &column
                         ? other.name + " <> " + column.name
                         : random_condition(random, other, other.name);
    }
    const std::string table = any_table(draft);
    draft.emit("ALTER TABLE " + table + " ADD CHECK (" + condition + ")" +
               (random.percent(15) ? " NOT VALID" : ""));
}

// About nine in ten of the keys that the rows use, and perhaps thousands that they do not.
std::vector<std::string> dimension_rows(Draft &draft, const std::vector<const Column *> &columns)
{
    std::vector<std::string> rows;
    const auto add_row = [&](auto &&value_number) {
        std::vector<std::string> values;
        int sum = 0;
        for (const Column *column : columns) {
            const int n = value_number(*column);
            if (n < 0)
                return;
            sum = sum * 3 + n;
            values.push_back(quoted(column->type->value(n, draft.random.percent(30))) +
                             "::" + column->type->sql);
        }
        if (sum % 10 != 7)
            rows.push_back("(" + join(values) + ")");
    };
    for (size_t row = 0; row < columns.front()->cells.size(); row++)
        add_row([&](const Column &column) { return column.cells[row].n; });
    for (int extra = draft.random.percent(15) ? 3000 : 1; extra > 0; extra--)
        add_row([&](const Column &column) { return column.values + extra; });
    return rows;
}

void create_dimension(Draft &draft, const std::string &name,
                      const std::vector<const Column *> &columns)
{
    Random &random = draft.random;
    std::vector<std::string> names;
    std::vector<std::string> definitions;
    bool same_types = true;
    for (const Column *column : columns) {
        const Type &type = *column->type;
        const bool cross_type = !type.referable.empty() && random.percent(40);
        same_types = same_types && !cross_type;
        names.push_back(column->name);
        definitions.push_back(column->name + " " +
                              (cross_type ? random.pick(type.referable) : type.sql) +
                              type.collate_clause());
    }

    const bool partitioned = random.percent(25);
    create_table(draft, name, definitions,
                 partitioned ? " PARTITION BY HASH (" + names.front() + ")" : "");
    for (int i = 0; partitioned && i < 2; i++)
        draft.emit(fill("CREATE TABLE {name}_{i} PARTITION OF {name} "
                        "FOR VALUES WITH (MODULUS 2, REMAINDER {i})",
                        {{"name", name}, {"i", to_string(i)}}));
    draft.emit("ALTER TABLE " + name + " ADD UNIQUE (" + join(random.shuffled(names)) + ")");

    std::vector<std::string> rows = dimension_rows(draft, columns);
    if (same_types && columns.size() == 1)
        for (const std::string &extreme : columns.front()->type->extremes)
            if (random.percent(50))
                rows.push_back("(" + quoted(extreme) + ")");
    if (!rows.empty())
        draft.emit("INSERT INTO " + name + " (" + join(names) + ") VALUES " + join(rows) +
                   " ON CONFLICT DO NOTHING");
    if (random.percent(50))
        draft.emit("ANALYZE " + name);
}

void add_foreign_key(Draft &draft, const std::string &dimension)
{
    Random &random = draft.random;
    const std::vector<const Column *> columns = distinct_columns(draft, random.percent(35) ? 2 : 1);
    create_dimension(draft, dimension, columns);

    std::vector<std::string> names(columns.size());
    std::transform(columns.begin(), columns.end(), names.begin(), std::mem_fn(&Column::name));
    const std::string table = any_table(draft);
    draft.emit(
        fill("ALTER TABLE {table} ADD FOREIGN KEY ({key}) REFERENCES {dimension} ({key}) "
             "MATCH {match}{validity}",
             {{"table", table},
              {"key", join(names)},
              {"dimension", dimension},
              {"match", random.word({"SIMPLE", "FULL"})},
              {"validity", is_leaf(draft, table) && random.percent(30) ? " NOT VALID" : ""}}));
}

std::string key_part(Random &random, const Column &column)
{
    if (column.type->family == Family::integer && random.percent(25))
        return "(" + column.name + " / 2)";
    if (column.type->family == Family::text && random.percent(25))
        return "(upper(" + column.name + "))";
    return column.name;
}

void add_unique_key(Draft &draft)
{
    Random &random = draft.random;
    const std::string table =
        draft.partitioned_by_expression ? random.pick(draft.scenario.leaves) : any_table(draft);
    Key key{.parts = {}, .leaf = table == "fact" ? "" : table, .nulls_equal = random.percent(25)};
    const auto add_part = [&](const std::string &part) {
        if (!std::ranges::contains(key.parts, part))
            key.parts.push_back(part);
    };
    for (const Column *column : distinct_columns(draft, random.between(1, 3)))
        add_part(key_part(random, *column));
    if (!is_leaf(draft, table))
        std::for_each(draft.partition_columns.begin(), draft.partition_columns.end(), add_part);

    const std::string parts = "(" + join(key.parts) + ")";
    const std::string nulls = key.nulls_equal ? " NULLS NOT DISTINCT" : "";
    const bool plain = parts.find('(', 1) == std::string::npos;
    if (plain && random.percent(50)) {
        draft.emit("ALTER TABLE " + table + " ADD UNIQUE" + nulls + " " + parts);
    } else {
        if (random.percent(50))
            key.predicate =
                random.percent(50) ? "id % 3 <> 0" : draft.any_column().name + " IS NOT NULL";
        draft.emit("CREATE UNIQUE INDEX ON " + table + " " + parts + nulls +
                   (key.predicate == "true" ? "" : " WHERE " + key.predicate));
    }
    draft.scenario.keys.push_back(key);
}

void add_exclusion(Draft &draft)
{
    const std::string leaf = draft.random.pick(draft.scenario.leaves);
    const Column *range = draft.stored_column_of(Family::range);
    const Key key{
        .parts = {range != nullptr ? range->name : "int4range(id % 500, id % 500 + id % 3)"},
        .predicate = draft.random.word({"true", "id % 2 = 0"}),
        .leaf = leaf,
        .by_overlap = true};
    draft.emit("ALTER TABLE " + leaf + " ADD EXCLUDE USING gist (" + key.parts.front() +
               " WITH &&)" + (key.predicate == "true" ? "" : " WHERE (" + key.predicate + ")"));
    draft.scenario.keys.push_back(key);
}

void add_indexes(Draft &draft)
{
    for (int i = draft.random.below(4); i > 0; i--)
        draft.emit("CREATE INDEX ON fact " +
                   random_btree(draft.column_names(), draft.random).sql());
    // An INSERT also fails when an index's expression raises.
    const Column *integer = draft.stored_column_of(Family::integer);
    if (integer != nullptr && draft.random.percent(8))
        draft.emit("CREATE INDEX ON fact ((100 / " + integer->name + "))");
}

} // namespace

std::string random_condition(Random &random, const Column &column, const std::string &name)
{
    const Type &type = *column.type;
    const int margin = std::min(column.values, std::max(column.values / 10, 4));
    const std::string low = comparand(random, column, random.below(margin));
    const std::string high = comparand(random, column, column.values - 1 - random.below(margin));
    const std::string any = comparand(random, column, random.below(column.values));

    std::vector<std::string> conditions = {"{c} > {low}",
                                           "{c} >= {low}",
                                           "{c} < {high}",
                                           "{c} <= {high}",
                                           "{low} <= {c}",
                                           "{high} > {c}",
                                           "{c} <> {any}",
                                           "NOT {c} = {any}",
                                           "{c} BETWEEN {low} AND {high}",
                                           "{c} NOT IN ({low}, {any})",
                                           "({c} >= {low}) IS TRUE",
                                           "{c} IS NOT NULL",
                                           "{c} > NULL"};
    if (column.values <= 12)
        conditions.emplace_back("({c} = {any} OR {c} > {low})");
    if (!type.extremes.empty())
        for (const char *comparison : {"{c} <> ", "{c} < ", "{c} >= "})
            conditions.push_back(comparison + quoted(random.pick(type.extremes)));
    if (type.family == Family::integer || type.family == Family::numeric)
        conditions.insert(conditions.end(), {"100 / {c} <> 50", "{c} * 2 <> 4", "{c} >= 0"});
    return fill(random.pick(conditions), {{"c", name}, {"low", low}, {"high", high}, {"any", any}});
}

void add_constraints(Draft &draft)
{
    Random &random = draft.random;
    for (const std::string &statement : draft.domain_constraints)
        draft.emit(statement);
    for (const Column &column : draft.columns)
        if (column.name != "parent" && random.percent(25))
            draft.emit("ALTER TABLE " + any_table(draft) + " ALTER " + column.name +
                       " SET NOT NULL");
    for (int i = random.below(4); i > 0; i--)
        add_check(draft);
    for (int i = random.below(3); i > 0; i--)
        add_foreign_key(draft, "dimension" + to_string(i));
    for (int i = random.pick<int>({0, 0, 1, 1, 2}); i > 0; i--)
        add_unique_key(draft);
    if (random.percent(draft.stored_column_of(Family::range) != nullptr ? 60 : 8))
        add_exclusion(draft);
    add_indexes(draft);

    if (draft.scenario.self_referencing) {
        draft.emit("ALTER TABLE fact ADD PRIMARY KEY (node), "
                   "ADD CONSTRAINT hierarchy FOREIGN KEY (parent) REFERENCES fact (node)");
        draft.scenario.keys.push_back({{"node"}});
    }
}

} // namespace restock::test
