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

// A name that has gone is forgotten, since a later object of that name is a newer one.
void reconcile(Vector<std::string_view> &known, const Vector<std::string_view> &present,
               void (*drop)(const char *name))
{
    for (const std::string_view name : present)
        if (!std::ranges::binary_search(known, name))
            drop(name.data());
    const auto is_gone = [&](std::string_view name) {
        return !std::ranges::binary_search(present, name);
    };
    known.resize(std::remove_if(known.begin(), known.end(), is_gone) - known.begin());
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

void SessionObjects::drop_newer()
{
    const SessionObjects now;
    reconcile(cursors_, now.cursors_, drop_cursor);
    reconcile(statements_, now.statements_,
              [](const char *name) { DropPreparedStatement(name, false); });
}

} // namespace restock
