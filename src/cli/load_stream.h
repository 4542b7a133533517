// Sending local files to the server's loader. It needs a transaction block.
#pragma once

#include "cli/connection.h"

namespace restock::cli {

// Runs a query whose loader reads from the client, and answers its requests with these files in
// turn. "-" is standard input. Shows a progress bar if standard error is a terminal.
Result stream_call(Connection &db, const std::string &select, const Parameters &parameters,
                   const std::vector<std::string> &paths);

} // namespace restock::cli
