#include "mview/partitions.h"

#include "mview/compute.h"
#include "mview/history.h"
#include "pg/names.h"
#include "pg/sql.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/partition.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "utils/ruleutils.h"
}

namespace restock {
namespace {

char *name_for(const Survey &survey, const Part &part)
{
    const char *model = !part.bound->is_default && survey.layout.has_value()
                            ? get_rel_name(survey.layout->pieces[part.pieces[0]].relid)
                            : "default";
    return partition_name_like(model, survey.definition.tables[0].relid, survey.mview.table);
}

} // namespace

void give_replica_identity(Oid table)
{
    run_sql(psprintf("ALTER TABLE %s REPLICA IDENTITY FULL", qualified_name(table)));
}

bool create_partition_table(const Survey &survey, PartSurvey &part)
{
    const Oid view = survey.mview.table;
    const Oid schema = get_rel_namespace(view);
    const char *name = name_for(survey, part.part);
    const Oid tablespace = get_rel_tablespace(view);
    Relation parent = table_open(view, NoLock);
    const bool attaches = parent->rd_createSubid != InvalidSubTransactionId &&
                          !survey.mview.prebuilt && !OidIsValid(get_default_partition_oid(view));
    table_close(parent, NoLock);
    const char *shape =
        attaches ? psprintf("PARTITION OF %s %s", qualified_name(view), bound_text(part.part.bound))
                 : psprintf("(LIKE %s INCLUDING CONSTRAINTS INCLUDING DEFAULTS INCLUDING INDEXES "
                            "INCLUDING STORAGE INCLUDING COMPRESSION)",
                            qualified_name(view));
    with_pinned_settings([&] {
        run_sql(psprintf(
            "CREATE TABLE %s %s%s%s", quote_qualified_identifier(get_namespace_name(schema), name),
            shape, OidIsValid(tablespace) ? " TABLESPACE " : "",
            OidIsValid(tablespace) ? quote_identifier(get_tablespace_name(tablespace)) : ""));
    });
    part.part.relid = get_relname_relid(name, schema);
    part.part.leaves.push_back(part.part.relid);
    part.sources.push_back({part.part.relid, Source::Role::own, {}, {}});
    give_replica_identity(part.part.relid);
    return attaches;
}

void refuse_locking_out_readers(const Survey &survey, const Part &part)
{
    const Oid view = survey.mview.table;
    if (const Oid default_partition = get_default_partition_oid(view);
        OidIsValid(default_partition))
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot add partitions to \"%s\" without locking out its readers",
                   get_rel_name(view)),
            errdetail("The view is published or has foreign keys, so a partition must be attached "
                      "before it gets rows, which locks \"%s\" until the commit.",
                      get_rel_name(default_partition)),
            errhint("Roll or refresh before a new partition of the fact gets rows, or create "
                    "a partition of the view %s.",
                    bound_text(part.bound)));
}

void take_from_default(const Survey &survey, const Part &part, LockBudget &locks)
{
    const Oid view = survey.mview.table;
    const Oid default_partition = get_default_partition_oid(view);
    if (!OidIsValid(default_partition))
        return;
    locks.lock_tree(default_partition, ExclusiveLock);
    Node *condition = as_node(condition_for(view, part.bound));
    with_pinned_settings([&] {
        run_sql(
            psprintf("DELETE FROM %s WHERE %s", qualified_name(default_partition),
                     deparse_expression(condition, deparse_context_for("v", view), false, false)),
            {}, {.snapshot = GetLatestSnapshot()});
    });
}

void attach_partition_table(const Survey &survey, const Part &part)
{
    const Oid view = survey.mview.table;
    const char *bound = bound_text(part.bound);
    with_pinned_settings([&] {
        run_sql(psprintf("ALTER TABLE %s ATTACH PARTITION %s %s", qualified_name(view),
                         qualified_name(part.relid), bound));
    });
}

} // namespace restock
