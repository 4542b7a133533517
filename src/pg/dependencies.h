// What an object depends on, as pg_depend records it.
#pragma once

#include "pg/memory.h"

namespace restock {

// The objects in the catalog `of_catalog` that the object refers to, with repeats.
Vector<Oid> dependencies_of(Oid catalog, Oid object, Oid of_catalog);

} // namespace restock
