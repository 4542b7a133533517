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
        objects_.push_back({found.string(row, 0), found.boolean(row, 1)});
    std::ranges::sort(objects_);
}

void SessionObjects::drop_newer() const
{
    const SessionObjects now;
    for (const Object &object : now.objects_) {
        if (std::ranges::binary_search(objects_, object))
            continue;
        if (object.is_cursor)
            drop_cursor(object.name.data());
        else
            DropPreparedStatement(object.name.data(), false);
    }
}

} // namespace restock
