// create_model, drop_model and refresh_model
#include "flow/period.h"
#include "flow/script.h"
#include "mview/registry.h"
#include "pg/arrays.h"
#include "pg/catalog.h"
#include "pg/dependencies.h"
#include "pg/error_context.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "catalog/pg_rewrite.h"
#include "rewrite/rewriteSupport.h"
}

namespace restock {
namespace {

constexpr OwnedKind models{"model", "model_catalog"};

std::span<const Oid> relations_in(Datum array)
{
    ArrayType *copy = DatumGetArrayTypePCopy(array);
    return {reinterpret_cast<Oid *>(ARR_DATA_PTR(copy)),
            static_cast<size_t>(ArrayGetNItems(ARR_NDIM(copy), ARR_DIMS(copy)))};
}

// Refreshes the materialized views, ours or the server's, that the relation is or reads through
// views; bases first. As in refresh_mview, a base that belongs to another role stays as it is.
void refresh_source(Oid relid, bool is_named, Vector<Oid> &seen)
{
    check_stack_depth();
    const char kind = get_rel_relkind(relid);
    const std::optional<Mview> mview = find_mview(relid);
    if (kind != RELKIND_VIEW && kind != RELKIND_MATVIEW && !mview.has_value())
        return;
    if (seen.contains(relid) || (kind != RELKIND_VIEW && !is_named && !is_owner(relid)))
        return;
    seen.push_back(relid);

    const Oid rule = get_rewrite_oid(mview ? mview->definition : relid, ViewSelectRuleName, false);
    for (const Oid base : dependencies_of(RewriteRelationId, rule, RelationRelationId))
        refresh_source(base, false, seen);
    if (mview.has_value())
        run_sql("SELECT FROM restock.refresh_mview($1, 'auto'::pg_catalog.text)",
                {{REGCLASSOID, ObjectIdGetDatum(relid)}});
    else if (kind == RELKIND_MATVIEW)
        run_sql(psprintf("REFRESH MATERIALIZED VIEW %s", qualified_name(relid)));
}

void require_source(const char *model, Oid relid)
{
    if (!relation_exists(relid))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("a source of model \"%s\" does not exist", model),
                errhint("Call restock.create_model() with the right sources and replace => true."));
    require_privilege(relid, ACL_SELECT);
}

SqlParameter train(const Owned &model, const char *query, const char *period)
{
    const SqlResult result = run_sql(query, {text_value(period)});
    if (result.columns == nullptr || result.columns->natts != 1)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("train query of model \"%s\" must return one column", model.name));
    if (result.rows.size() != 1)
        ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
                errmsg("train query of model \"%s\" returned %zu rows instead of one", model.name,
                       result.rows.size()));
    const std::optional<Datum> value = result.value(0, 0);
    if (!value.has_value())
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("train query of model \"%s\" returned null", model.name));
    // The value may point into a table that apply is about to empty.
    const FormData_pg_attribute *column = TupleDescAttr(result.columns, 0);
    return {column->atttypid,
            column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM(*value)) : *value};
}

// As text, which any type has and a dump keeps.
int32 store_version(const Owned &model, const SqlParameter &trained, const char *period)
{
    const char *type = nullptr;
    const char *value = nullptr;
    with_pinned_settings([&] {
        value = value_text(trained.value, trained.type);
        type = format_type_be(trained.type);
    });
    const Run *run = current_run();
    return record_sql(R"(INSERT INTO restock.model_log
                         SELECT $1, coalesce(max(version), 0) + 1, $2, $3, clock_timestamp(), $4, $5
                         FROM restock.model_log WHERE model_id = $1 RETURNING version)",
                      {integer_value(model.id), text_value(period),
                       bigint_value(run != nullptr ? std::optional(run->id) : std::nullopt),
                       text_value(type), text_value(value)})
        .integer(0, 0);
}

void apply(const char *script, const SqlParameter &trained, const char *period)
{
    ParamListInfo parameters = makeParamList(2);
    ParamExternData *next = parameters->params;
    for (const SqlParameter &parameter : {trained, text_value(period)})
        *next++ = {parameter.value, parameter.is_null, PARAM_FLAG_CONST, parameter.type};
    run_script(script, {.parameters = parameters});
}

int32 refresh(const Owned &model, const char *period)
{
    const Records definition =
        record_sql("SELECT sources, train, apply FROM restock.model_catalog WHERE id = $1",
                   {integer_value(model.id)});
    Vector<Oid> seen;
    for (const Oid source : relations_in(definition.datum(0, 0))) {
        require_source(model.name, source);
        refresh_source(source, true, seen);
    }
    const SqlParameter trained = train(model, definition.string(0, 1), period);
    const int32 version = store_version(model, trained, period);
    apply(definition.string(0, 2), trained, period);
    return version;
}

// A superuser's "refresh all" must not lend its rights to other roles' SQL.
int32 refresh_as_owner(const Owned &model, const char *period)
{
    int32 version = 0;
    const auto refresh_it = [&] { version = refresh(model, period); };
    const auto describe = [&] { errcontext("refresh of model \"%s\"", model.name); };
    in_scratch_context("pg_restock model", [&] {
        with_error_context(describe, [&] {
            if (model.owner == GetUserId())
                refresh_it();
            else
                run_as(model.owner, refresh_it);
        });
    });
    return version;
}

// In order of creation. A dropped role's are left out.
Vector<const char *> callers_models()
{
    return text_elements(record_sql(R"(SELECT ARRAY(SELECT m.name FROM restock.model_catalog m
                                                    JOIN pg_roles r ON r.oid = m.owner
                                                    WHERE pg_has_role($1, m.owner, 'USAGE')
                                                    ORDER BY m.id))",
                                    {caller_value()})
                             .datum(0, 0));
}

} // namespace

RESTOCK_FUNCTION(create_model)
{
    require_writable("restock.create_model()");
    const char *name = text_arg(fcinfo, 0);
    const Datum sources = array_arg(fcinfo, 1);
    const char *train = text_arg(fcinfo, 2);
    const char *apply = text_arg(fcinfo, 3);
    const bool replace = bool_arg(fcinfo, 4);
    check_new_name(name);
    for (const Oid source : relations_in(sources))
        require_source(name, source);
    if (list_length(parse_script(train)) != 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("train must be one query"));
    parse_script(apply);

    const Records created = record_sql(
        R"(INSERT INTO restock.model_catalog
           VALUES (nextval('restock.flow_ids'), $1, $2, '{}', '', '') ON CONFLICT (name) DO NOTHING)",
        {text_value(name), caller_value()});
    if (created.processed == 0 && !replace)
        refuse_duplicate(models.noun, name);
    record_sql(
        "UPDATE restock.model_catalog SET (sources, train, apply) = ($2, $3, $4) WHERE id = $1",
        {integer_value(lock_owned(models, name).id),
         {REGCLASSARRAYOID, sources},
         text_value(train),
         text_value(apply)});
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(drop_model)
{
    require_writable("restock.drop_model()");
    record_sql(R"(WITH versions AS (DELETE FROM restock.model_log WHERE model_id = $1)
                  DELETE FROM restock.model_catalog WHERE id = $1)",
               {integer_value(lock_owned(models, text_arg(fcinfo, 0)).id)});
    PG_RETURN_VOID();
}

RESTOCK_FUNCTION(refresh_model)
{
    require_writable("restock.refresh_model()");
    const char *period = optional_text_arg(fcinfo, 1);
    Vector<const char *> names;
    if (PG_ARGISNULL(0))
        names = callers_models();
    else
        names.push_back(text_arg(fcinfo, 0));

    begin_result(fcinfo);
    for (const char *name : names)
        return_row(fcinfo, {CStringGetTextDatum(name),
                            Int32GetDatum(refresh_as_owner(lock_owned(models, name), period))});
    return 0;
}

} // namespace restock
