#include "flow/transactions.h"

extern "C" {
#include "executor/spi.h"
#include "tcop/pquery.h"
#include "utils/portal.h"
}

namespace restock {
namespace {

void end_transaction(void (*end)())
{
    SPI_connect_ext(SPI_OPT_NONATOMIC);
    end();
    SPI_finish();
}

// A bare abort would also close the SPI connections of a procedure or DO block that called us.
// SPI_rollback() spares those, but expects the tidy state of a ROLLBACK statement. So first remove
// what the failed code left: subtransactions, cursors, SPI connections and snapshots.
void roll_back_after_error(MemoryContext connected_from)
{
    HOLD_INTERRUPTS();
    while (IsSubTransaction())
        RollbackAndReleaseCurrentSubTransaction();
    AtAbort_Portals();
    AtCleanup_Portals();
    // Closing a connection returns to the context that it was opened in.
    do {
        if (SPI_finish() != SPI_OK_FINISH)
            elog(FATAL, "SPI stack is corrupt");
    } while (CurrentMemoryContext != connected_from);
    while (ActiveSnapshotSet())
        PopActiveSnapshot();
    ActivePortal->portalSnapshot = nullptr;
    end_transaction(SPI_rollback);
    RESUME_INTERRUPTS();
}

} // namespace

void require_able_to_commit(FunctionCallInfo fcinfo)
{
    Node *context = fcinfo->context;
    if (context == nullptr || !IsA(context, CallContext) ||
        castNode(CallContext, context)->atomic || IsSubTransaction())
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
                errmsg("a flow cannot run inside a transaction block"),
                errdetail("It commits each step."),
                errhint("Send CALL restock.run_flow(...) as a statement of its own, with "
                        "autocommit on: not after BEGIN, with other statements in one string, in "
                        "a function or in a block that has an EXCEPTION clause."));
}

void commit_transaction()
{
    end_transaction(SPI_commit);
}

void begin_recording()
{
    if (XactIsoLevel != XACT_READ_COMMITTED)
        set_config_option("transaction_isolation", "read committed", PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_LOCAL, true, 0, false);
}

ErrorData *detail::try_and_commit(void (*body)(void *), void *argument)
{
    MemoryContext caller = CurrentMemoryContext;
    MemoryContext marker = new_context("pg_restock error boundary");
    ErrorData *volatile error = nullptr;

    MemoryContextSwitchTo(marker);
    SPI_connect_ext(SPI_OPT_NONATOMIC);
    PG_TRY();
    {
        body(argument);
        SPI_commit();
        SPI_finish();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();

    if (error != nullptr)
        roll_back_after_error(marker);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(marker);
    return error;
}

} // namespace restock
