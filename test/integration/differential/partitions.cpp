// Creates the target: a plain table, or one partitioned on one or two levels.
#include "draft.h"
#include "support/text.h"

#include <algorithm>

namespace restock::test {
namespace {

using std::to_string;

struct Partitioning {
    std::string clause;
    std::vector<std::string> bounds;
};

Partitioning by_range(Draft &draft, const Column &column, const Column &second)
{
    Random &random = draft.random;
    std::string key = column.name;
    if (column.type->family == Family::integer && random.percent(20)) {
        key = "(" + key + " + 1)";
        draft.partitioned_by_expression = true;
    }
    const bool composite = &second != &column && random.percent(25);
    if (composite) {
        key += ", " + second.name;
        draft.partition_columns.push_back(second.name);
    }

    const auto cut = [&](int n) {
        return column.constant(n) +
               (composite ? ", " + second.constant(random.below(second.values)) : "");
    };
    const auto open_end = [&](const std::string &end) {
        return composite ? end + ", " + end : end;
    };
    const std::vector<std::string> cuts = {random.percent(40) ? open_end("MINVALUE") : cut(1),
                                           cut(column.values / 3), cut(column.values * 2 / 3),
                                           random.percent(40) ? open_end("MAXVALUE")
                                                              : cut(column.values - 1)};

    Partitioning partitioning{"RANGE (" + key + ")", {}};
    for (size_t i = 0; i + 1 < cuts.size(); i++)
        if (i != 1 || random.percent(80))
            partitioning.bounds.push_back("FOR VALUES FROM (" + cuts[i] + ") TO (" + cuts[i + 1] +
                                          ")");
    if (random.percent(30))
        partitioning.bounds.emplace_back("DEFAULT");
    return partitioning;
}

Partitioning by_list(Random &random, const Column &column)
{
    std::vector<std::vector<std::string>> lists = {{column.constant(0)}, {column.constant(1)}};
    for (int n = 2; n < std::min(column.values, 300); n++)
        if (random.percent(90))
            lists[random.below(lists.size())].push_back(column.constant(n));
    if (random.percent(40))
        lists.front().emplace_back("NULL");

    Partitioning partitioning{"LIST (" + column.name + ")", {}};
    for (const auto &list : lists)
        partitioning.bounds.push_back("FOR VALUES IN (" + join(list) + ")");
    if (column.values > 300 || random.percent(30))
        partitioning.bounds.emplace_back("DEFAULT");
    return partitioning;
}

Partitioning by_hash(Random &random, const Column &column)
{
    Partitioning partitioning{
        "HASH (" + column.name + ")",
        {"FOR VALUES WITH (MODULUS 2, REMAINDER 0)", "FOR VALUES WITH (MODULUS 4, REMAINDER 1)"}};
    if (random.percent(70))
        partitioning.bounds.emplace_back("FOR VALUES WITH (MODULUS 4, REMAINDER 3)");
    return partitioning;
}

Partitioning random_partitioning(Draft &draft)
{
    std::vector<const Column *> stored;
    for (const Column &column : draft.columns)
        if (!column.generated)
            stored.push_back(&column);
    const Column &column = *draft.random.pick(stored);
    draft.partition_columns.push_back(column.name);

    const int kind = draft.random.below(4);
    if (kind == 0)
        return by_hash(draft.random, column);
    if (kind == 1 || column.values < 12)
        return by_list(draft.random, column);
    return by_range(draft, column, *draft.random.pick(stored));
}

// Each table is created on its own and then attached, so that it can have a layout of its own.
void create_tree(Draft &draft, const std::string &name, int levels)
{
    std::vector<std::string> definitions = {"id int"};
    for (const Column &column : draft.columns)
        definitions.push_back(column.name + " " + column.declared_type +
                              column.type->collate_clause() + column.clause);

    draft.scenario.tables.push_back(name);
    if (levels == 0) {
        create_table(draft, name, definitions);
        draft.scenario.leaves.push_back(name);
        return;
    }
    const Partitioning partitioning = random_partitioning(draft);
    create_table(draft, name, definitions, " PARTITION BY " + partitioning.clause);
    const size_t deeper = draft.random.below(partitioning.bounds.size());
    for (size_t i = 0; i < partitioning.bounds.size(); i++) {
        const std::string child = name + "_" + to_string(i);
        create_tree(draft, child, i == deeper ? levels - 1 : 0);
        draft.emit(fill("ALTER TABLE {parent} ATTACH PARTITION {child} {bound}",
                        {{"parent", name}, {"child", child}, {"bound", partitioning.bounds[i]}}));
    }
}

} // namespace

void create_table(Draft &draft, const std::string &name, std::vector<std::string> definitions,
                  const std::string &suffix)
{
    if (draft.random.percent(25))
        definitions = draft.random.shuffled(definitions);
    const bool drop = draft.random.percent(20);
    if (drop)
        definitions.insert(definitions.begin() + draft.random.below(definitions.size()),
                           draft.random.word({"gone int8", "gone text"}));
    draft.emit("CREATE TABLE " + name + " (" + join(definitions) + ")" + suffix);
    if (drop)
        draft.emit("ALTER TABLE " + name + " DROP gone");
}

void create_target(Draft &draft)
{
    create_tree(draft, "fact",
                draft.scenario.self_referencing ? 0 : draft.random.pick<int>({0, 1, 1, 2}));
}

} // namespace restock::test
