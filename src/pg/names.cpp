#include "pg/names.h"

#include "pg/settings.h"

extern "C" {
#include "utils/partcache.h"
#include "utils/regproc.h"
#include "utils/ruleutils.h"
}

namespace restock {

char *qualified_name(Oid relid)
{
    const char *name = get_rel_name(relid);
    if (name == nullptr)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(relid)), name);
}

RangeVar *parse_table_name(const char *name)
{
    return makeRangeVarFromNameList(stringToQualifiedNameList(name));
}

RangeVar *new_table_name(const char *name)
{
    RangeVar *table = parse_table_name(name);
    table->schemaname =
        get_namespace_name_or_temp(RangeVarGetAndCheckCreationNamespace(table, NoLock, nullptr));
    return table;
}

char *qualified_name(const RangeVar *name)
{
    return quote_qualified_identifier(name->schemaname, name->relname);
}

int find_column(TupleDesc columns, const char *name)
{
    for (int i = 0; i < columns->natts; i++)
        if (!TupleDescAttr(columns, i)->attisdropped && strcmp(column_name(columns, i), name) == 0)
            return i;
    return -1;
}

char *column_definition(const char *name, Oid type, int32 typmod, Oid collation)
{
    const bool collate = OidIsValid(collation) && collation != get_typcollation(type);
    return psprintf("%s %s%s%s", quote_identifier(name), format_type_with_typemod(type, typmod),
                    collate ? " COLLATE " : "", collate ? generate_collation_name(collation) : "");
}

char *column_list(TupleDesc columns)
{
    StringInfoData list;
    initStringInfo(&list);
    for (int i = 0; i < columns->natts; i++)
        if (!TupleDescAttr(columns, i)->attisdropped)
            appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
                             quote_identifier(column_name(columns, i)));
    return list.data;
}

const char *partition_condition(Oid partition)
{
    const char *condition = "true";
    with_pinned_settings([&] {
        if (Expr *bounds = get_partition_qual_relid(partition))
            condition = deparse_expression(reinterpret_cast<Node *>(bounds),
                                           deparse_context_for("t", partition), true, false);
    });
    return condition;
}

bool is_name_taken(Oid schema, const char *name)
{
    return OidIsValid(get_relname_relid(name, schema)) ||
           SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema));
}

char *partition_name_like(const char *models_partition, Oid model, Oid table)
{
    const std::string_view prefix = get_rel_name(model);
    const char *suffix = models_partition;
    if (std::string_view(suffix).starts_with(prefix) && suffix[prefix.size()] == '_')
        suffix += prefix.size() + 1;
    for (int attempt = 1;; attempt++) {
        char *name = makeObjectName(get_rel_name(table), suffix,
                                    attempt > 1 ? psprintf("%d", attempt) : nullptr);
        if (!is_name_taken(get_rel_namespace(table), name))
            return name;
    }
}

} // namespace restock
