// Writes changes with one statement, so that triggers, policies, rights and partitions all apply.
#pragma once

#include "dimension/change_shape.h"

namespace restock::dimension {

Tally write_by_statement(const ChangeShape &shape, RejectStore &rows);

} // namespace restock::dimension
