// The rejects of the session's last call that went past its limit. They outlast the rollback.
#pragma once

#include "pg/server.h"

namespace restock {

// The table's name is qualified. It need not exist yet.
void keep_failed_rejects(const char *table, TupleDesc row_type, Tuplestorestate *rows);

// Writes them to their table, forgets them and returns their number. Another role finds none.
uint64 save_failed_rejects();

void forget_failed_rejects();

} // namespace restock
