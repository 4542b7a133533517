// text[] values, as lists of strings.
#pragma once

#include "pg/memory.h"

namespace restock {

// Leaves out the NULLs.
Vector<const char *> text_elements(Datum array);

Datum text_array(std::span<const char *const> elements);

} // namespace restock
