// Names of tables, in and out of SQL text.
#pragma once

#include "pg/server.h"

namespace restock {

// Quoted and schema-qualified, for generated SQL.
char *qualified_name(Oid relid);

// Parses a name as SQL would: [schema.]table, with optional quotes.
RangeVar *parse_table_name(const char *name);

// The same, for a table to be created: the schema is resolved with the caller's search_path and
// checked for CREATE, so that the name means the same under pinned settings.
RangeVar *new_table_name(const char *name);
char *qualified_name(const RangeVar *name);

inline const char *column_name(TupleDesc columns, int index)
{
    return NameStr(TupleDescAttr(columns, index)->attname);
}

// The column's index from 0, or -1.
int find_column(TupleDesc columns, const char *name);

// "name type COLLATE collation", for CREATE TABLE. Call it under pinned settings.
char *column_definition(const char *name, Oid type, int32 typmod, Oid collation);

// The quoted names of the columns, with commas between.
char *column_list(TupleDesc columns);

// What the bounds from the root down to a partition say of a row named t, or "true". It lets the
// planner prune. Run the statement with_catalog_first().
const char *partition_condition(Oid partition);

// By a table or by a type.
bool is_name_taken(Oid schema, const char *name);

// A free name for a partition of the table, after one of the model's: for sales_2024_01 of sales,
// and the table monthly, it is monthly_2024_01.
char *partition_name_like(const char *models_partition, Oid model, Oid table);

} // namespace restock
