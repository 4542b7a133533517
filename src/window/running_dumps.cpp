#include "window/running_dumps.h"

extern "C" {
#include "pgstat.h"
#include "storage/procarray.h"
}

namespace restock {
namespace {

bool check_at_commit = false;

const PGPROC *find_dump()
{
    pgstat_clear_backend_activity_snapshot();
    for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++) {
        const LocalPgBackendStatus &backend = *pgstat_fetch_stat_local_beentry(i);
        const PgBackendStatus &status = backend.backendStatus;
        if (status.st_databaseid == MyDatabaseId && status.st_procpid != MyProcPid &&
            TransactionIdIsValid(backend.backend_xmin) && strcmp(status.st_appname, "pg_dump") == 0)
            if (const PGPROC *process = BackendPidGetProc(status.st_procpid))
                return process;
    }
    return nullptr;
}

void end_of_transaction(XactEvent event, void * /*argument*/)
{
    const bool commits = event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE;
    if (!std::exchange(check_at_commit, false) || !commits)
        return;
    if (const PGPROC *dump = find_dump())
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("pg_dump began while rows were being moved between partitions"),
                errdetail("The dump in process %d would lack them.", dump->pid),
                errhint("Try again when it has finished."));
}

} // namespace

void keep_clear_of_dumps(LockBudget &locks)
{
    while (const PGPROC *dump = find_dump())
        locks.wait_for_transaction_of(*dump);

    static bool registered = false;
    if (!std::exchange(registered, true))
        RegisterXactCallback(end_of_transaction, nullptr);
    check_at_commit = true;
}

} // namespace restock
