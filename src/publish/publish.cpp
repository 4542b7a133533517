// restock.publish()
#include "check/replay.h"
#include "check/table_source.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/progress.h"
#include "pg/query.h"
#include "pg/roles.h"
#include "pg/subtransaction.h"
#include "publish/publication.h"

namespace restock {
namespace {

const Vector<Oid> *partitions_arg(FunctionCallInfo fcinfo, int number, Oid target)
{
    if (PG_ARGISNULL(number))
        return nullptr;
    auto *partitions = make<Vector<Oid>>();
    ArrayIterator elements = array_create_iterator(PG_GETARG_ARRAYTYPE_P(number), 0, nullptr);
    Datum element = 0;
    bool is_null = false;
    while (array_iterate(elements, &element, &is_null)) {
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("only_partitions must not contain nulls"));
        if (!is_within(partitions->push_back(DatumGetObjectId(element)), target))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("%s in only_partitions is not a partition of \"%s\"",
                           DatumGetCString(DirectFunctionCall1(regclassout, element)),
                           get_rel_name(target)));
    }
    return partitions;
}

// The source as a rejects table to replay, or nullptr. It is locked so that no row is replayed
// twice.
TableSource *open_replay(const char *source, Relation target, LockBudget &locks)
{
    const Oid relid = source_relation(source);
    if (!OidIsValid(relid) || !has_privilege(relid, ACL_SELECT))
        return nullptr;
    Relation table = locks.open(relid, AccessShareLock);
    const bool replay = (table->rd_rel->relkind == RELKIND_RELATION || is_partitioned(table)) &&
                        is_replay(RelationGetDescr(table), RelationGetDescr(target));
    relation_close(table, NoLock);
    return replay ? open_stage(relid, true, locks) : nullptr;
}

class SourceFeed final : public Feed {
public:
    explicit SourceFeed(const char *source) : source_(source) {}

    const char *preview() const override { return source_; }

    void lock(Relation target, LockBudget &locks) override
    {
        replay_ = open_replay(source_, target, locks);
    }

    RowSource &open(Relation /*target*/, LockBudget &locks) override
    {
        if (replay_ == nullptr)
            return *open_source(source_, locks);
        replay_->remember_ids();
        return *replay_;
    }

    // Rows that fail again stay, unless they have just been recorded anew in the same table.
    void consumed(const RejectLog &log) override
    {
        if (replay_ == nullptr)
            return;
        IdSet &ids = replay_->ids_read();
        if (!replay_->heaps().contains(log.table()))
            for (auto id = log.ids().next(0); id; id = log.ids().next(*id + 1))
                ids.remove(*id);
        replay_->remove(ids);
    }

private:
    const char *source_;
    TableSource *replay_ = nullptr;
};

} // namespace

RESTOCK_FUNCTION(publish)
{
    const Oid target = relation_arg(fcinfo, 0);
    SourceFeed feed(text_arg(fcinfo, 1));
    feed.rejects = {optional_text_arg(fcinfo, 3), text_arg(fcinfo, 4)};
    LockBudget locks = LockBudget::from_interval(required_arg(fcinfo, 7));
    const PublishOptions options{.mode = mode_arg(fcinfo, 2),
                                 .only_partitions = partitions_arg(fcinfo, 9, target),
                                 .duplicates = duplicates_arg(fcinfo, 5),
                                 .refresh = bool_arg(fcinfo, 6),
                                 .dry_run = bool_arg(fcinfo, 8)};
    require_writable("restock.publish()");
    progress::begin(progress::Call::publish, target);
    Published result;
    const auto run = [&] { result = publish_rows(target, feed, options, locks); };
    if (options.dry_run)
        run_and_roll_back(run);
    else
        run();
    progress::end();

    return_row(fcinfo, {result.checked, result.published(), result.rejected, result.batch,
                        regclass_array(result.partitions), regclass_array(result.refreshed),
                        result.skipped});
    return 0;
}

} // namespace restock
