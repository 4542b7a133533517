#include "mview/hooks.h"

#include "mview/change_log.h"
#include "mview/triggers.h"

extern "C" {
#include "catalog/objectaccess.h"
}

namespace restock {
namespace {

object_access_hook_type next_hook = nullptr;

// Neither case needs preloading: it can arise only after this process has run one of our calls.
void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
    if (next_hook != nullptr)
        next_hook(access, catalog, object, column, argument);
    if (catalog != RelationRelationId || object < FirstNormalObjectId)
        return;
    if (access == OAT_TRUNCATE)
        note_truncate(object);
    else if (access == OAT_POST_ALTER && column == 0 &&
             static_cast<ObjectAccessPostAlter *>(argument)->is_internal &&
             get_rel_relkind(object) == RELKIND_RELATION)
        renew_fingerprint(object);
}

} // namespace

void install_mview_hooks()
{
    start_change_log();
    next_hook = object_access_hook;
    object_access_hook = on_object_access;
}

} // namespace restock
