// The cursors and prepared statements that a session has.
#pragma once

#include "pg/memory.h"

namespace restock {

// These can outlast a rollback, so a step's own would keep its retry, or its next run, from using
// their names.
class SessionObjects {
public:
    // Runs a query, as does drop_newer().
    SessionObjects();

    // Drops those that the session did not have at construction.
    void drop_newer();

private:
    // By name, sorted.
    Vector<std::string_view> cursors_;
    Vector<std::string_view> statements_;
};

} // namespace restock
