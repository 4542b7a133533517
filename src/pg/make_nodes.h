// Analyzed nodes for which the server's makefuncs.h has no short form.
#pragma once

#include "pg/trees.h"

namespace restock {

Node *make_int4(int32 value);
Node *make_int8(int64 value);

// These have the declared result type and no collation.
Node *make_call(Oid function, List *arguments);
// A null argument stands for *.
Aggref *make_aggregate(Oid function, Node *argument, Node *filter = nullptr);

// With no range table, FROM or columns yet.
Query *make_select();
RangeTblEntry *make_entry(RTEKind kind, const char *name);
// An item of FROM, for that position in the range table.
Node *make_reference(int position);

} // namespace restock
