// From a call's text arguments to one query, whose shape JoinDefinition reads:
//
//     SELECT FROM (sparse) s, (dense) d WHERE join_on ORDER BY order_by
//
// Each text is parsed alone and the trees are grafted together, so none can reach into another.
#pragma once

#include "pg/server.h"

namespace restock::join {

// order_by may be nullptr.
SelectStmt *parse_join(const char *sparse, const char *dense, const char *join_on,
                       const char *order_by);

// Analyzes and rewrites a copy, as the current role.
Query *analyze_join(const SelectStmt *statement);

// For text of our own.
SelectStmt *parse_template(const char *sql);

} // namespace restock::join
