// A scenario under construction, and the steps that build it.
#pragma once

#include "scenario.h"

namespace restock::test {

struct Cell {
    // Empty for NULL.
    std::optional<std::string> text;
    // The value's number in its type; negative for NULL, extreme and malformed values.
    int n = -1;
};

struct Column {
    std::string name;
    const Type *type;
    // How many ordinary values it draws from.
    int values;
    // The type, or a domain over it.
    std::string declared_type = {};
    // DEFAULT or GENERATED.
    std::string clause = {};
    // Empty when the stage lacks the column.
    std::string stage_type = {};
    bool generated = false;
    // The earlier rows, then the staged ones.
    std::vector<Cell> cells = {};

    std::string constant(int n) const { return quoted(type->value(n, false)); }
};

struct Draft {
    const std::vector<Type> &types;
    Random &random;
    int earlier_rows;
    int staged_rows;
    std::vector<Column> columns = {};
    // Those of every level.
    std::vector<std::string> partition_columns = {};
    bool partitioned_by_expression = false;
    // Added after the partitions, whose bounds need not meet them.
    std::vector<std::string> domain_constraints = {};
    Scenario scenario = {};

    void emit(const std::string &sql) { scenario.script.push_back(sql); }
    const Column &any_column() { return columns[random.below(columns.size())]; }
    // nullptr if there is none.
    const Column *stored_column_of(Family family);
    std::vector<std::string> column_names() const;
};

void create_target(Draft &draft);
void add_constraints(Draft &draft);

// A condition that most values meet, on the column or on a stand-in such as VALUE.
std::string random_condition(Random &random, const Column &column, const std::string &name);

// CREATE TABLE's list of columns: perhaps shuffled, perhaps with one that is dropped at once.
void create_table(Draft &draft, const std::string &name, std::vector<std::string> definitions,
                  const std::string &suffix = "");

} // namespace restock::test
