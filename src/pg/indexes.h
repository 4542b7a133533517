// An index's definition. The server simplifies index expressions as it loads them, which runs their
// functions, so we load them as the owner.
#pragma once

#include "pg/memory.h"

namespace restock {

bool has_expressions(Relation index);
bool has_predicate(Relation index);

// Whether building it may call a function that is not built in.
bool runs_user_code(Relation index);

List *index_expressions(Relation index);
List *index_predicate(Relation index);
IndexInfo *index_info(Relation index);

// The table's indexes that take inserts, opened.
Vector<Relation> open_indexes(Relation table);

// Whether the table, which is locked, has a unique or an exclusion index.
bool has_conflicting_index(Oid relid);

// Whether it has a unique index on some of these columns, and on all its rows.
bool is_unique_on(Oid relid, std::span<const AttrNumber> columns);

} // namespace restock
