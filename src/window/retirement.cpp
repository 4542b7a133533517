#include "window/retirement.h"

#include "pg/catalog.h"
#include "pg/names.h"
#include "pg/roles.h"
#include "pg/sql.h"
#include "window/new_partition.h"
#include "window/related_tables.h"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_tablespace.h"
#include "commands/tablespace.h"
#include "foreign/foreign.h"
#include "utils/regproc.h"
}

namespace restock {
namespace {

constexpr std::array kinds{Archive::Kind::schema, Archive::Kind::tablespace, Archive::Kind::server};

const char *keyword_of(Archive::Kind kind)
{
    return std::array{"SCHEMA ", "TABLESPACE ", "SERVER "}[static_cast<size_t>(kind)];
}

Oid look_up(Archive::Kind kind, const char *name)
{
    return kind == Archive::Kind::schema       ? get_namespace_oid(name, true)
           : kind == Archive::Kind::tablespace ? get_tablespace_oid(name, true)
                                               : get_foreign_server_oid(name, true);
}

void require_usable(const Archive &archive)
{
    const Oid role = GetUserId();
    if (archive.kind == Archive::Kind::schema &&
        pg_namespace_aclcheck(archive.id, role, ACL_CREATE) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, archive.name);
    if (archive.kind == Archive::Kind::tablespace && archive.id != MyDatabaseTableSpace &&
        (archive.id == GLOBALTABLESPACE_OID ||
         pg_tablespace_aclcheck(archive.id, role, ACL_CREATE) != ACLCHECK_OK))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLESPACE, archive.name);
    if (archive.kind != Archive::Kind::server)
        return;
    if (pg_foreign_server_aclcheck(archive.id, role, ACL_USAGE) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, archive.name);
    if (GetForeignServer(archive.id)->fdwid != get_foreign_data_wrapper_oid("postgres_fdw", true))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("server \"%s\" does not use postgres_fdw", archive.name));
    GetUserMapping(role, archive.id);
}

void detach(Oid parent, Oid partition)
{
    run_sql(psprintf("ALTER TABLE %s DETACH PARTITION %s", qualified_name(parent),
                     qualified_name(partition)));
}

void move_to_schema(Oid partition, const Archive &schema)
{
    for (const Oid member : self_and_descendants(partition))
        run_sql(psprintf("ALTER TABLE %s SET SCHEMA %s", qualified_name(member),
                         quote_identifier(schema.name)));
}

} // namespace

Archive Archive::named(const char *text)
{
    std::optional<Kind> only;
    for (const Kind kind : kinds)
        if (pg_strncasecmp(text, keyword_of(kind), strlen(keyword_of(kind))) == 0)
            only = kind;
    List *words = stringToQualifiedNameList(only ? text + strlen(keyword_of(*only)) : text);
    const char *name = NameListToString(words);

    Vector<Archive> found;
    for (const Kind kind : kinds)
        if (const Oid id = look_up(kind, name); OidIsValid(id) && only.value_or(kind) == kind)
            found.push_back({kind, id, name});
    if (found.empty())
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("there is no schema, tablespace or server \"%s\" to archive to", name));
    if (found.size() > 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("archive_to \"%s\" is ambiguous", name),
                errhint("Put SCHEMA, TABLESPACE or SERVER before the name."));
    require_usable(found[0]);
    return found[0];
}

char *Archive::text() const
{
    return psprintf("%s%s", keyword_of(kind), quote_identifier(name));
}

Vector<Oid> tables_to_lock_for_removal(Oid parent, Oid partition, std::span<const Oid> referencing,
                                       bool drop)
{
    Vector<Oid> tables;
    tables.push_back(parent);
    if (const Oid rest = get_default_partition_oid(parent); OidIsValid(rest))
        tables.push_back(rest);
    for (const Oid member : self_and_descendants(partition))
        tables.push_back(member);
    for (const Oid table : referencing)
        tables.push_back(table);
    // A key that the partition does not inherit, or no longer will, has triggers at its other end.
    if (drop)
        for (const Oid table : tables_related_by_keys(partition, true, false, referencing.empty()))
            tables.push_back(table);
    return tables;
}

void drop_attached(Oid parent, Oid partition, bool is_referenced)
{
    // DROP refuses a partition that a foreign key covers. DETACH checks that no row refers to it.
    if (is_referenced)
        detach(parent, partition);
    run_sql(psprintf("DROP %sTABLE %s",
                     get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE ? "FOREIGN " : "",
                     qualified_name(partition)));
}

bool Departure::drops(const Window &window)
{
    return window.retire == Retirement::drop ||
           (window.retire == Retirement::archive &&
            Archive::named(window.archive_to).kind == Archive::Kind::server);
}

Departure::Departure(const Window &window, Oid partition, LockBudget &locks)
    : parent_(window.table), partition_(partition), how_(window.retire)
{
    if (how_ != Retirement::archive)
        return;
    archive_ = Archive::named(window.archive_to);
    for (const Oid member : self_and_descendants(partition))
        require_owner(member);
    if (archive_.kind == Archive::Kind::schema)
        return;
    // Nothing may change between the copy and the commit.
    const Vector<Oid> tree = locks.lock_tree(partition, ExclusiveLock);
    if (archive_.kind == Archive::Kind::tablespace)
        files_ = make<TablespaceMove>(tree, archive_.id, locks);
    else
        remote_ = make<RemoteCopy>(partition, archive_.name);
}

void Departure::finish(bool is_referenced)
{
    if (remote_ != nullptr) {
        remote_->replace_local([&] { drop_attached(parent_, partition_, is_referenced); });
    } else if (how_ == Retirement::drop) {
        drop_attached(parent_, partition_, is_referenced);
    } else {
        detach(parent_, partition_);
        if (files_ != nullptr)
            files_->finish();
        else if (how_ == Retirement::archive)
            move_to_schema(partition_, archive_);
    }
}

} // namespace restock
