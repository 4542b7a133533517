// The records that the session's last load has rejected or discarded.
#pragma once

#include "cli/connection.h"

#include <functional>

namespace restock::cli {

// Whether a load has stopped at its limit of rejects or discards. If so, this replaces the failed
// transaction with one in which the records can be read.
bool recover_from_limit(Connection &db, const SqlError &error);

// Calls visit(result, row) in the order of the file. A record that several tables reject has a row
// for each. Needs a transaction block.
void for_each_set_aside(Connection &db, const std::function<void(const Result &, int)> &visit);

} // namespace restock::cli
