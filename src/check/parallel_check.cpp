#include "check/parallel_check.h"

extern "C" {
#include "access/parallel.h"
#include "optimizer/paths.h"
#include "utils/sharedtuplestore.h"

PGDLLEXPORT void restock_check_worker(dsm_segment *segment, shm_toc *contents);
}

namespace restock {
namespace {

enum Key : uint64 { shared_key = 1, rejects_key };

struct Shared {
    Oid stage;
    Oid target;
    bool own_constraints_only;
    size_t dimension_memory;
    pg_atomic_uint64 next_block;
    pg_atomic_uint64 checked;
    SharedFileSet files;
};

class SendRejects final : public RowHandler {
public:
    SendRejects(SharedTuplestoreAccessor *rejects, Relation target)
        : rejects_(rejects), row_(RejectRow::row_type_for(RelationGetDescr(target)))
    {
    }

    // The leader has the locks, and no rule that runs here looks at a leaf's rows.
    std::optional<Existing> admit(int /*leaf*/, Oid /*relid*/) override { return Existing::leave; }

    void reject(int leaf, const Reject &reject) override
    {
        MinimalTuple tuple = row_.form(leaf, reject);
        in_context(context_, [&] { sts_puttuple(rejects_, nullptr, tuple); });
    }

private:
    SharedTuplestoreAccessor *rejects_;
    RejectRow row_;
    MemoryContext context_ = CurrentMemoryContext;
};

// Each worker reads the dimensions for itself, so it takes more pages to repay one than in a query.
int workers_for(const TableSource &source, Relation target, Relation stage)
{
    if (stage == nullptr || source.heaps().size() != 1 ||
        source.heaps()[0] != RelationGetRelid(stage) || RelationUsesLocalBuffers(stage) ||
        RelationUsesLocalBuffers(target))
        return 0;
    int workers = 0;
    for (uint64 blocks = 4 * std::max<uint64>(min_parallel_table_scan_size, 1);
         blocks <= RelationGetNumberOfBlocks(stage) && workers < max_parallel_maintenance_workers;
         blocks *= 4)
        workers++;
    return workers;
}

void receive_rejects(SharedTuplestoreAccessor *rejects, Relation target, RowHandler &handler)
{
    RejectRow row(RejectRow::row_type_for(RelationGetDescr(target)));
    MemoryContext scratch = new_context("restock rejects");
    sts_begin_parallel_scan(rejects);
    while (MinimalTuple tuple = sts_parallel_scan_next(rejects, nullptr)) {
        CHECK_FOR_INTERRUPTS();
        ExecStoreMinimalTuple(tuple, row.slot(), false);
        in_context(scratch, [&] { handler.reject(row.tag(), row.read()); });
        MemoryContextReset(scratch);
    }
    sts_end_parallel_scan(rejects);
    MemoryContextDelete(scratch);
}

} // namespace

uint64 check_with_workers(TableSource &source, Relation target, const CheckOptions &options,
                          RowHandler &handler, LockBudget &locks)
{
    Checker checker(source, target, options, locks);
    const int workers = workers_for(source, target, options.stage);
    if (workers == 0 || !checker.prepare_for_workers(handler))
        return checker.run(handler);

    // Workers can take no snapshot. This one follows all the locks, and serves for every table.
    PushActiveSnapshot(source.renew_snapshot());
    EnterParallelMode();
    ParallelContext *team = CreateParallelContext("pg_restock", "restock_check_worker", workers);
    shm_toc_estimate_chunk(&team->estimator, sizeof(Shared));
    shm_toc_estimate_chunk(&team->estimator, sts_estimate(workers + 1));
    shm_toc_estimate_keys(&team->estimator, 2);
    InitializeParallelDSM(team);

    auto *shared =
        new (shm_toc_allocate(team->toc, sizeof(Shared))) Shared{RelationGetRelid(options.stage),
                                                                 RelationGetRelid(target),
                                                                 options.only != nullptr,
                                                                 maintenance_memory() / 2 / workers,
                                                                 {},
                                                                 {},
                                                                 {}};
    pg_atomic_init_u64(&shared->next_block, 0);
    pg_atomic_init_u64(&shared->checked, 0);
    SharedFileSetInit(&shared->files, team->seg);
    auto *store =
        static_cast<SharedTuplestore *>(shm_toc_allocate(team->toc, sts_estimate(workers + 1)));
    SharedTuplestoreAccessor *rejects = sts_initialize(
        store, workers + 1, 0, 0, SHARED_TUPLESTORE_SINGLE_PASS, &shared->files, "rejects");
    shm_toc_insert(team->toc, shared_key, shared);
    shm_toc_insert(team->toc, rejects_key, store);
    LaunchParallelWorkers(team);

    source.share_blocks(&shared->next_block);
    uint64 checked = checker.run(handler);
    WaitForParallelWorkersToFinish(team);
    checked += pg_atomic_read_u64(&shared->checked);
    receive_rejects(rejects, target, handler);

    DestroyParallelContext(team);
    ExitParallelMode();
    PopActiveSnapshot();
    return checked;
}

} // namespace restock

void restock_check_worker(dsm_segment *segment, shm_toc *contents)
{
    using namespace restock;
    auto *shared = static_cast<Shared *>(shm_toc_lookup(contents, shared_key, false));
    SharedFileSetAttach(&shared->files, segment);
    SharedTuplestoreAccessor *rejects =
        sts_attach(static_cast<SharedTuplestore *>(shm_toc_lookup(contents, rejects_key, false)),
                   ParallelWorkerNumber + 1, &shared->files);

    LockBudget locks = LockBudget::from_setting();
    Relation stage = locks.open(shared->stage, AccessShareLock);
    Relation target = locks.open(shared->target, AccessShareLock);
    TableSource source({&shared->stage, 1}, register_latest_snapshot());
    source.keep_in_cache();
    source.share_blocks(&shared->next_block);

    const Constraints none;
    SendRejects handler(rejects, target);
    Checker checker(source, target,
                    {.duplicates = std::nullopt,
                     .dimension_memory = shared->dimension_memory,
                     .only = shared->own_constraints_only ? &none : nullptr,
                     .stage = stage},
                    locks);
    pg_atomic_fetch_add_u64(&shared->checked, static_cast<int64>(checker.run(handler)));
    sts_end_write(rejects);
    source.close();
    table_close(target, NoLock);
    table_close(stage, NoLock);
}
