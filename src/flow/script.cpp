#include "flow/script.h"

#include "pg/error_context.h"
#include "pg/names.h"
#include "pg/sql.h"
#include "pg/trees.h"

extern "C" {
#include "parser/parser.h"
#include "utils/portal.h"
}

namespace restock {
namespace {

// Keeps no row.
struct RowCounter {
    DestReceiver base;
    int column = -1;
    std::optional<int64> reported;

    RowCounter() : base{receive, start, [](DestReceiver *) {}, [](DestReceiver *) {}, DestNone} {}

    static void start(DestReceiver *self, int /*operation*/, TupleDesc columns)
    {
        auto &counter = *reinterpret_cast<RowCounter *>(self);
        counter.column = find_column(columns, "row_count");
        if (counter.column >= 0 && TupleDescAttr(columns, counter.column)->atttypid == INT8OID)
            counter.reported = 0;
    }

    static bool receive(TupleTableSlot *slot, DestReceiver *self)
    {
        auto &counter = *reinterpret_cast<RowCounter *>(self);
        if (!counter.reported.has_value())
            return true;
        bool is_null = false;
        const Datum rows = slot_getattr(slot, counter.column + 1, &is_null);
        if (!is_null)
            *counter.reported += DatumGetInt64(rows);
        return true;
    }
};

void check_statement(Node *statement)
{
    if (IsA(statement, TransactionStmt))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("transaction commands are not supported here"),
                errhint("A step commits when it ends. To commit sooner, use a procedure or DO."));
    if (IsA(statement, CopyStmt) && castNode(CopyStmt, statement)->filename == nullptr)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("COPY to or from the client is not supported here"));
}

bool is_run_flow(const FuncCall *call)
{
    const int parts = list_length(call->funcname);
    return strcmp(strVal(llast(call->funcname)), "run_flow") == 0 &&
           (parts == 1 || strcmp(strVal(list_nth(call->funcname, parts - 2)), "restock") == 0);
}

// nullptr if the flow is computed.
const char *literal_flow(const FuncCall *call)
{
    Node *flow = call->args != NIL ? static_cast<Node *>(linitial(call->args)) : nullptr;
    for (Node *argument : each<Node>(call->args))
        if (IsA(argument, NamedArgExpr) &&
            strcmp(castNode(NamedArgExpr, argument)->name, "flow") == 0)
            flow = as_node(castNode(NamedArgExpr, argument)->arg);
    if (flow == nullptr || !IsA(flow, A_Const))
        return nullptr;
    A_Const *constant = castNode(A_Const, flow);
    return !constant->isnull && IsA(&constant->val, String) ? strVal(&constant->val) : nullptr;
}

std::optional<int64> run_statement(const char *script, const RawStmt *statement,
                                   const ScriptOptions &options)
{
    const char *start = script + statement->stmt_location;
    const char *sql = statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len) : start;

    const bool is_procedure = IsA(statement->stmt, CallStmt) || IsA(statement->stmt, DoStmt);

    RowCounter counter;
    SPIExecuteOptions execution{};
    execution.params = options.parameters;
    execution.dest = &counter.base;
    // SPI takes no new snapshot for a statement that may commit, so drop the old one.
    execution.allow_nonatomic = options.may_commit && is_procedure;
    if (execution.allow_nonatomic)
        ForgetPortalSnapshots();

    const int status = SPI_execute_extended(sql, &execution);
    if (status < 0)
        elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
    return is_procedure ? counter.reported : counter.reported.value_or(SPI_processed);
}

} // namespace

List *parse_script(const char *sql)
{
    List *statements = NIL;
    with_error_context([&] { report_position_in(sql); },
                       [&] { statements = raw_parser(sql, RAW_PARSE_DEFAULT); });
    if (statements == NIL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("command has no SQL statement"));
    for (const RawStmt *statement : each<RawStmt>(statements))
        check_statement(statement->stmt);
    return statements;
}

Vector<const char *> flows_called_by(const char *sql)
{
    Vector<const char *> flows;
    for (const RawStmt *statement : each<RawStmt>(parse_script(sql))) {
        if (!IsA(statement->stmt, CallStmt))
            continue;
        const FuncCall *call = castNode(CallStmt, statement->stmt)->funccall;
        if (const char *flow = is_run_flow(call) ? literal_flow(call) : nullptr)
            flows.push_back(flow);
    }
    return flows;
}

std::optional<int64> run_script(const char *sql, const ScriptOptions &options)
{
    SPI_connect_ext(options.may_commit ? SPI_OPT_NONATOMIC : 0);
    std::optional<int64> total;
    for (const RawStmt *statement : each<RawStmt>(parse_script(sql)))
        if (const std::optional<int64> rows = run_statement(sql, statement, options))
            total = total.value_or(0) + *rows;
    SPI_finish();
    return total;
}

} // namespace restock
