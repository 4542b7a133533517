#include "flow/owned.h"

namespace restock {
namespace {

constexpr size_t longest_name = 200;

Owned look_up(const OwnedKind &kind, const char *name, const char *locking)
{
    const Records found = record_sql(
        psprintf("SELECT id, owner FROM restock.%s WHERE name = $1 %s", kind.table, locking),
        {text_value(name)});
    if (found.rows.empty())
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("%s \"%s\" does not exist", kind.noun, name));
    const Oid owner = DatumGetObjectId(found.datum(0, 1));
    if (!has_privs_of_role(GetUserId(), owner))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of %s \"%s\"", kind.noun, name));
    return {found.integer(0, 0), name, owner};
}

} // namespace

void check_new_name(const char *name)
{
    if (*name == '\0')
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("name must not be empty"));
    if (strlen(name) > longest_name)
        ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
                errmsg("name must not be longer than %zu bytes", longest_name));
}

Owned find_owned(const OwnedKind &kind, const char *name)
{
    return look_up(kind, name, "");
}

Owned lock_owned(const OwnedKind &kind, const char *name)
{
    // Rights first, so that no role can queue for a lock on what is not its own.
    find_owned(kind, name);
    return look_up(kind, name, "FOR UPDATE");
}

void refuse_duplicate(const char *noun, const char *name)
{
    ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
            errmsg("%s \"%s\" already exists", noun, name),
            errhint("Pass replace => true to redefine it."));
}

} // namespace restock
