// The aggregates, types and operators that the aggregator knows.
#pragma once

#include "mview/star_query.h"

namespace restock {

std::optional<StarQuery::Aggregate::Kind> kind_of(const Aggref *call);

// A FILTER becomes a CASE, since all of these aggregates pass over NULLs.
Node *argument_of(const Aggref *call);

// Whether the expression's values are equal only if their bytes are.
bool equates_by_image(Node *expression);

// Whether the comparison is true just when value_image() is the same on both sides.
bool joins_by_image(const OpExpr *comparison, Oid left, Oid right);

} // namespace restock
