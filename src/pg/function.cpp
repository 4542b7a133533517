#include "pg/function.h"

#include "pg/catalog.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "tcop/utility.h"
}

namespace restock {
namespace {

const char *argument_name(FunctionCallInfo fcinfo, int number)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
    if (!HeapTupleIsValid(function))
        elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);
    Oid *types = nullptr;
    char **names = nullptr;
    char *modes = nullptr;
    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
    return names[number];
}

} // namespace

Datum required_arg(FunctionCallInfo fcinfo, int number)
{
    if (PG_ARGISNULL(number))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("argument \"%s\" must not be null", argument_name(fcinfo, number)));
    return PG_GETARG_DATUM(number);
}

Oid relation_arg(FunctionCallInfo fcinfo, int number)
{
    const Oid relid = DatumGetObjectId(required_arg(fcinfo, number));
    if (!relation_exists(relid))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    return relid;
}

bool bool_arg(FunctionCallInfo fcinfo, int number)
{
    return DatumGetBool(required_arg(fcinfo, number));
}

char *text_arg(FunctionCallInfo fcinfo, int number)
{
    return TextDatumGetCString(required_arg(fcinfo, number));
}

char *optional_text_arg(FunctionCallInfo fcinfo, int number)
{
    return PG_ARGISNULL(number) ? nullptr : text_arg(fcinfo, number);
}

int choice_arg(FunctionCallInfo fcinfo, int number, std::initializer_list<const char *> choices)
{
    const char *given = text_arg(fcinfo, number);
    StringInfoData known;
    initStringInfo(&known);
    int position = 0;
    for (const char *choice : choices) {
        if (pg_strcasecmp(given, choice) == 0)
            return position;
        appendStringInfo(&known, "%s'%s'", position++ > 0 ? ", " : "", choice);
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for \"%s\": \"%s\"", argument_name(fcinfo, number), given),
            errhint("Valid values are %s.", known.data));
}

Vector<AnyValue> variadic_args(FunctionCallInfo fcinfo, int first)
{
    Datum *values = nullptr;
    Oid *types = nullptr;
    bool *nulls = nullptr;
    const int count = extract_variadic_args(fcinfo, first, false, &values, &types, &nulls);
    Vector<AnyValue> result;
    for (int i = 0; i < count; i++)
        result.push_back({values[i], types[i], nulls[i]});
    return result;
}

Datum convert_value(const AnyValue &value, Oid type, int32 typmod)
{
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(value.type, &length, &by_value);
    Const *given = makeConst(value.type, -1, get_typcollation(value.type), length, value.value,
                             value.is_null, by_value);
    const CoercionContext how =
        TypeCategory(value.type) == TYPCATEGORY_STRING ? COERCION_PLPGSQL : COERCION_ASSIGNMENT;
    Node *converted = coerce_to_target_type(nullptr, reinterpret_cast<Node *>(given), value.type,
                                            type, typmod, how, COERCE_IMPLICIT_CAST, -1);
    if (converted == nullptr)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("a value of type %s cannot be used as %s", format_type_be(value.type),
                       format_type_be(type)));
    Expr *result = evaluate_expr(reinterpret_cast<Expr *>(converted), type, typmod, InvalidOid);
    return castNode(Const, result)->constvalue;
}

void begin_result(FunctionCallInfo fcinfo)
{
    const auto *result = reinterpret_cast<ReturnSetInfo *>(fcinfo->resultinfo);
    if (result == nullptr || result->setResult == nullptr)
        InitMaterializedSRF(fcinfo, 0);
}

void return_row(FunctionCallInfo fcinfo, std::initializer_list<ResultValue> values)
{
    begin_result(fcinfo);
    const auto *result = reinterpret_cast<ReturnSetInfo *>(fcinfo->resultinfo);
    if (result->setDesc->natts != static_cast<int>(values.size()))
        elog(ERROR, "function's declaration does not match the library");
    Vector<Datum> datums;
    Vector<bool> nulls;
    for (const ResultValue &value : values) {
        datums.push_back(value.value_or(0));
        nulls.push_back(!value.has_value());
    }
    tuplestore_putvalues(result->setResult, result->setDesc, datums.data(), nulls.data());
}

Datum regclass_array(std::span<const Oid> relations)
{
    Vector<Datum> elements;
    for (const Oid relid : relations)
        elements.push_back(ObjectIdGetDatum(relid));
    return PointerGetDatum(construct_array(elements.data(), static_cast<int>(elements.size()),
                                           REGCLASSOID, sizeof(Oid), true, TYPALIGN_INT));
}

void require_writable(const char *call)
{
    PreventCommandIfReadOnly(call);
    PreventCommandIfParallelMode(call);
}

} // namespace restock
