#include "flow/session_objects.h"

#include "flow/records.h"

extern "C" {
#include "commands/prepare.h"
#include "utils/portal.h"
}

namespace restock {
namespace {

void drop_cursor(const char *name)
{
    // A PL/pgSQL loop that has failed leaves its cursor pinned.
    if (Portal portal = GetPortalByName(name)) {
        portal->portalPinned = false;
        PortalDrop(portal, false);
    }
}

} // namespace

SessionObjects::SessionObjects()
{
    const Records found = record_sql(R"(SELECT name, true FROM pg_cursor()
                                        UNION ALL SELECT name, false FROM pg_prepared_statement())",
                                     {});
    for (size_t row = 0; row < found.rows.size(); row++)
        (found.boolean(row, 1) ? cursors_ : statements_).push_back(found.string(row, 0));
    std::ranges::sort(cursors_);
    std::ranges::sort(statements_);
}

void SessionObjects::drop_newer() const
{
    const SessionObjects now;
    for (const std::string_view name : now.cursors_)
        if (!std::ranges::binary_search(cursors_, name))
            drop_cursor(name.data());
    for (const std::string_view name : now.statements_)
        if (!std::ranges::binary_search(statements_, name))
            DropPreparedStatement(name.data(), false);
}

} // namespace restock
