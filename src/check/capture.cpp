// restock.capture_rejects()
#include "check/parallel_check.h"
#include "check/reject_log.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/progress.h"
#include "pg/roles.h"

namespace restock {
namespace {

class Capture final : public RowHandler {
public:
    Capture(RejectLog &log, const Vector<Oid> &leaving, LockBudget &locks)
        : log_(&log), leaving_(&leaving), locks_(&locks)
    {
    }

    std::optional<Existing> admit(int /*leaf*/, Oid relid) override
    {
        locks_->lock(locked_.push_back(relid), AccessShareLock);
        return leaving_->contains(relid) ? Existing::leave : Existing::stay;
    }

    void reject(int /*leaf*/, const Reject &reject) override { log_->add(reject); }

    // The verdict promises nothing about later, and the locks would hold up another session's swap.
    void unlock_leaves() const
    {
        for (const Oid relid : locked_)
            UnlockRelationOid(relid, AccessShareLock);
    }

private:
    RejectLog *log_;
    const Vector<Oid> *leaving_;
    LockBudget *locks_;
    Vector<Oid> locked_;
};

Relation open_target(Oid target, LockBudget &locks)
{
    if (!may_insert(target))
        require_privilege(target, ACL_SELECT);
    Relation table = locks.open_with_ancestors(target, AccessShareLock);
    require_table(table);
    // A conflict would reveal a row that a policy hides.
    for (const Oid member : each_oid(self_and_ancestors(target)))
        require_no_row_security(member);
    return table;
}

} // namespace

RESTOCK_FUNCTION(capture_rejects)
{
    const Oid stage_id = relation_arg(fcinfo, 0);
    const bool own_constraints_only = PG_ARGISNULL(1);
    const Oid target_id = own_constraints_only ? stage_id : relation_arg(fcinfo, 1);
    const char *exceptions_into = optional_text_arg(fcinfo, 2);
    const bool remove = bool_arg(fcinfo, 3);
    const char *limit = text_arg(fcinfo, 4);
    const DuplicateRule duplicates = duplicates_arg(fcinfo, 5);
    require_writable("restock.capture_rejects()");
    progress::begin(progress::Call::capture_rejects, target_id);

    LockBudget locks = LockBudget::from_setting();
    Relation target = open_target(target_id, locks);
    RejectLog log(target, exceptions_into, limit);
    log.open(locks);
    TableSource &source = *open_stage(stage_id, remove, locks);
    Relation stage = table_open(stage_id, NoLock);

    // The stage's rows are the ones under check, wherever else they may count.
    Vector<Oid> leaving = source.heaps();
    if (target->rd_rel->relispartition && !is_partitioned(target))
        leaving.push_back(target_id);
    const Constraints none;
    Capture capture(log, leaving, locks);
    const CheckOptions options{.duplicates = duplicates,
                               .only = own_constraints_only ? &none : nullptr,
                               .stage = stage,
                               .leaving = leaving};
    // With no rejects table, the error must be about the first bad row.
    const uint64 checked = log.has_table()
                               ? check_with_workers(source, target, options, capture, locks)
                               : Checker(source, target, options, locks).run(capture);
    source.close();
    table_close(stage, NoLock);
    table_close(target, AccessShareLock);
    capture.unlock_leaves();

    log.enforce_limit(checked);
    progress::phase(progress::Phase::writing);
    log.save(locks);
    if (remove)
        source.remove(log.ids());
    progress::end();

    return_row(fcinfo, {checked, checked - log.count(), log.count(), log.batch()});
    return 0;
}

} // namespace restock
