#include "pg/query.h"

#include "pg/error_context.h"
#include "pg/names.h"

extern "C" {
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/varlena.h"
}

namespace restock {
namespace {

[[noreturn]] void refuse_statement()
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("expected one query that only reads"),
            errhint("Use a single SELECT, TABLE or VALUES, without INTO or a WITH that writes."));
}

} // namespace

Oid source_relation(const char *source)
{
    List *parts = NIL;
    if (!SplitIdentifierString(pstrdup(source), '.', &parts) || list_length(parts) > 3)
        return InvalidOid;
    // A query with no space in it, such as VALUES(1), splits like a name.
    const bool may_be_query = strchr(source, '(') != nullptr;
    return RangeVarGetRelid(parse_table_name(source), NoLock, may_be_query);
}

Query *parse_query(const char *sql)
{
    Query *query = nullptr;
    with_error_context([&] { report_position_in(sql); },
                       [&] {
                           List *statements = pg_parse_query(sql);
                           if (list_length(statements) != 1 ||
                               !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
                               refuse_statement();
                           query = parse_analyze_fixedparams(linitial_node(RawStmt, statements),
                                                             sql, nullptr, 0, nullptr);
                       });
    if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
        refuse_statement();
    return query;
}

struct QueryCursor::Receiver {
    DestReceiver base;
    void (*receive)(TupleTableSlot *, void *);
    void *closure;
    MemoryContext context;
};

QueryCursor::QueryCursor(Query *query, const char *sql, Sees sees, QueryEnvironment *tables)
    : receiver_(make<Receiver>())
{
    receiver_->base.receiveSlot = [](TupleTableSlot *slot, DestReceiver *self) {
        auto *receiver = reinterpret_cast<Receiver *>(self);
        in_context(receiver->context, [&] { receiver->receive(slot, receiver->closure); });
        return true;
    };
    receiver_->base.rStartup = [](DestReceiver *, int, TupleDesc) {};
    receiver_->base.rShutdown = [](DestReceiver *) {};
    receiver_->base.rDestroy = [](DestReceiver *) {};
    receiver_->base.mydest = DestNone;

    query = compat::copy_node(query);
    AcquireRewriteLocks(query, true, false);
    PlannedStmt *plan = pg_plan_query(linitial_node(Query, QueryRewrite(query)), sql, 0, nullptr);

    // The copy sees this transaction's writes so far, and none that follow.
    CommandCounterIncrement();
    PushCopiedSnapshot(sees == Sees::active_snapshot ? GetActiveSnapshot()
                                                     : GetTransactionSnapshot());
    UpdateActiveSnapshotCommandId();
    query_ = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot, &receiver_->base,
                             nullptr, tables, 0);
    ExecutorStart(query_, EXEC_FLAG_SKIP_TRIGGERS);
    PopActiveSnapshot();
}

uint64 QueryCursor::run(uint64 count, void (*receive)(TupleTableSlot *, void *), void *closure)
{
    // Some plan nodes start again when asked for a row after their last.
    if (exhausted_)
        return 0;
    receiver_->receive = receive;
    receiver_->closure = closure;
    receiver_->context = CurrentMemoryContext;
    PushActiveSnapshot(query_->snapshot);
    ExecutorRun(query_, ForwardScanDirection, count, false);
    PopActiveSnapshot();
    const uint64 fetched = query_->estate->es_processed;
    exhausted_ = count == 0 || fetched < count;
    return fetched;
}

void QueryCursor::close()
{
    ExecutorFinish(query_);
    ExecutorEnd(query_);
    FreeQueryDesc(query_);
}

} // namespace restock
