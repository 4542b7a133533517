// What a call should accept, found with plain INSERTs and no code of the extension's.
#pragma once

#include "scenario.h"

namespace restock::test {

struct Question {
    // The table that the rows are inserted into.
    std::string target;
    std::string duplicates;
    // The target's present rows do not count.
    bool rows_leave;
};

struct Answer {
    std::vector<std::string> accepted_ids;
    std::vector<std::string> rejected_ids;
    // As stored_rows() would give them.
    std::vector<std::string> accepted_rows;
};

// Inserts into the table those rows of the source that it takes, one at a time.
std::string insert_one_by_one(const Scenario &scenario, const std::string &table,
                              const std::string &source);

// "leaf|row", in order, for the rows of "fact" that meet the condition.
std::vector<std::string> stored_rows(Connection &db, const std::string &condition = "true");

// Changes nothing.
Answer ask_oracle(Connection &db, const Scenario &scenario, const Question &question);

} // namespace restock::test
