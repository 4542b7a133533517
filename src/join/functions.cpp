// The SQL-callable functions of the partition join.
#include "join/join.h"
#include "join/parse.h"
#include "join/scan.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/trees.h"

extern "C" {
#include "commands/view.h"
#include "utils/tuplestore.h"
}

namespace restock::join {
namespace {

std::span<const NullableDatum> arguments_of(FunctionCallInfo fcinfo)
{
    return {fcinfo->args, static_cast<size_t>(fcinfo->nargs)};
}

// The sparse side's columns, then those that only the dense side has.
List *view_columns(const JoinDefinition &definition)
{
    List *columns = NIL;
    for (const Side side : {sparse_side, dense_side}) {
        for (int i = 0; i < definition.columns[side]->natts; i++) {
            const char *name = column_name(definition.columns[side], i);
            const FormData_pg_attribute &column = definition.attribute(definition.resolve(name));
            if (side == sparse_side || find_column(definition.columns[sparse_side], name) < 0)
                columns = lappend(columns, makeColumnDef(name, column.atttypid, column.atttypmod,
                                                         column.attcollation));
        }
    }
    return columns;
}

char *array_literal(Datum array)
{
    return quote_literal_cstr(OidOutputFunctionCall(F_ARRAY_OUT, array));
}

SelectStmt *view_query(const JoinDefinition &definition, std::span<const NullableDatum> arguments)
{
    constexpr int partition_by = 2;
    constexpr int carry_forward = 5;
    SelectStmt *query = parse_template(psprintf(
        "SELECT * FROM restock.partition_join_in_view(EXISTS (SELECT), %s::pg_catalog.text[], "
        "%s::pg_catalog.text[], %s) j",
        array_literal(arguments[partition_by].value), array_literal(arguments[carry_forward].value),
        definition.bounded ? "true" : "false"));
    RangeFunction *from = linitial_node(RangeFunction, query->fromClause);
    const FuncCall *call = linitial_node(FuncCall, linitial_node(List, from->functions));
    linitial_node(SubLink, call->args)->subselect = as_node(parse_arguments(arguments));
    from->coldeflist = view_columns(definition);
    return query;
}

} // namespace

// Reached only where the custom scan cannot be used.
RESTOCK_FUNCTION(partition_join)
{
    require_row_result(get_call_result_type(fcinfo, nullptr, nullptr));
    // The executor frees the result's descriptor, so it must be a copy of the column list's.
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    const auto *result = reinterpret_cast<ReturnSetInfo *>(fcinfo->resultinfo);
    TupleDesc columns = result->setDesc;

    in_scratch_context("partition join", [&] {
        const JoinDefinition &definition =
            *define(castNode(FuncExpr, fcinfo->flinfo->fn_expr), arguments_of(fcinfo));
        Join *join =
            make<Join>(definition, definition.resolve(columns), Surroundings{GetActiveSnapshot()});
        auto *values = allocate<Datum>(columns->natts);
        bool *nulls = allocate<bool>(columns->natts);
        while (join->next(values, nulls)) {
            CHECK_FOR_INTERRUPTS();
            tuplestore_putvalues(result->setResult, columns, values, nulls);
        }
        join->close();
    });
    return 0;
}

RESTOCK_FUNCTION(create_partition_join_view)
{
    require_writable("restock.create_partition_join_view()");
    ViewStmt *view = makeNode(ViewStmt);
    view->view = parse_table_name(text_arg(fcinfo, 0));
    const JoinDefinition &definition = *define_from_text(arguments_of(fcinfo));
    // A fault in the order should show now, not when the view is read.
    JoinLayout(definition, {}).dense_query();
    view->query = as_node(view_query(definition, arguments_of(fcinfo)));
    const ObjectAddress created = DefineView(view, "", -1, 0);
    CommandCounterIncrement();
    PG_RETURN_OID(created.objectId);
}

} // namespace restock::join
