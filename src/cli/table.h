// Results as text for a terminal.
#pragma once

#include "cli/connection.h"

#include <ostream>

namespace restock::cli {

// Control characters become spaces, so that a name or a message stays on its line.
std::string printable(std::string text);

// The column names and then the rows, aligned and indented.
void print_table(std::ostream &out, const Result &result, int most_rows);

} // namespace restock::cli
