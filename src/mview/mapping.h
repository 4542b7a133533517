// How a fact row's partition key decides which rows of the view it can affect.
#pragma once

#include "mview/bucket.h"
#include "mview/definition.h"

namespace restock {

struct Mapping {
    enum class Kind {
        key,     // the view has the partition key
        bucket,  // it has a monotonic function of the key's first column
        calendar // it has a column of a dimension that is joined on the key
    };

    Kind kind;
    Vector<int> columns; // of the query, from 0: what the view can be partitioned by
    const Bucket *bucket = nullptr;
    Oid calendar = InvalidOid;
    AttrNumber calendar_key = 0;
    AttrNumber calendar_column = 0;
};

struct Mappings {
    Vector<Mapping> possible;
    const char *why_none = nullptr;
};

Mappings find_mappings(const Definition &definition);

// Whether the key's column is ordered or hashed in the ordinary way for the expression.
bool is_ordinary_key(PartitionKey key, int column, Node *expression);

} // namespace restock
