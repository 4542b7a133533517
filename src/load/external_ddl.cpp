// restock.external_table_ddl()
#include "load/control_expression.h"
#include "pg/function.h"
#include "pg/locks.h"
#include "pg/names.h"
#include "pg/sql.h"

namespace restock {
namespace {

// In lower case, if Oracle would have it in upper.
const char *folded(const ctl::Name &name)
{
    return std::max(name.text, name.otherwise).c_str();
}

Oid type_of(const ctl::Field &field)
{
    if (field.expression || field.is_date())
        return expression_type(field);
    if (field.kind == ctl::Field::Kind::record_number || field.kind == ctl::Field::Kind::sequence)
        return INT8OID;
    return field.type == ctl::Field::Type::number ? NUMERICOID : TEXTOID;
}

struct ExternalColumn {
    const char *name;
    Oid type;
    int32 typmod;
    Oid collation;
};

// Those of the clause's table if it exists, less their domains; else what the fields say.
Vector<ExternalColumn> columns_of(const ctl::Table &clause)
{
    const Oid relid = find_table(clause, true);
    Relation table =
        OidIsValid(relid) ? LockBudget::from_setting().open(relid, AccessShareLock) : nullptr;
    Vector<ExternalColumn> columns;
    for (const ctl::Field &field : clause.fields) {
        if (!field.is_loaded())
            continue;
        // This also reports a bad SQL string now, rather than at the first scan.
        const Oid type = type_of(field);
        ExternalColumn &column = columns.push_back({folded(field.name), type, -1, InvalidOid});
        if (table == nullptr)
            continue;
        const auto &own = *TupleDescAttr(RelationGetDescr(table), find_column(table, field.name));
        column = {pstrdup(NameStr(own.attname)), own.atttypid, own.atttypmod, own.attcollation};
        column.type = getBaseTypeAndTypmod(column.type, &column.typmod);
    }
    if (table != nullptr)
        table_close(table, AccessShareLock);
    return columns;
}

// Where there are several clauses, each name ends with its number.
const char *name_of(const ctl::Table &clause, const char *given, const char *number)
{
    if (given != nullptr) {
        const RangeVar *name = parse_table_name(given);
        return quote_qualified_identifier(name->schemaname,
                                          makeObjectName(name->relname, nullptr, number));
    }
    const char *ending = number != nullptr ? psprintf("ext_%s", number) : "ext";
    return quote_identifier(makeObjectName(folded(clause.name), nullptr, ending));
}

void append_columns(StringInfo ddl, const Vector<ExternalColumn> &columns)
{
    with_pinned_settings([&] {
        for (const ExternalColumn &column : columns)
            appendStringInfo(
                ddl, "%s\n    %s", &column != columns.begin() ? "," : "",
                column_definition(column.name, column.type, column.typmod, column.collation));
    });
}

void append_count(StringInfo ddl, const char *option, std::optional<uint64> given, uint64 own)
{
    if (given && *given != own)
        appendStringInfo(ddl, "    %s '" UINT64_FORMAT "',\n", option, *given);
}

} // namespace

RESTOCK_FUNCTION(external_table_ddl)
{
    const char *control = text_arg(fcinfo, 0);
    const char *file = optional_text_arg(fcinfo, 1);
    const char *name = optional_text_arg(fcinfo, 2);
    const ctl::File &script = ControlScript::parse_for_scans(control, file).file();
    const auto &clauses = script.tables;
    StringInfo ddl = makeStringInfo();
    for (size_t i = 0; i < clauses.size(); i++) {
        const char *number = clauses.size() > 1 ? psprintf("%zu", i + 1) : nullptr;
        appendStringInfo(ddl, "%sCREATE FOREIGN TABLE %s (", i > 0 ? "\n\n" : "",
                         name_of(clauses[i], name, number));
        append_columns(ddl, columns_of(clauses[i]));
        appendStringInfoString(ddl, "\n) SERVER restock_files OPTIONS (\n");
        if (file != nullptr)
            appendStringInfo(ddl, "    file %s,\n", quote_literal_cstr(file));
        if (number != nullptr)
            appendStringInfo(ddl, "    into_table '%s',\n", number);
        append_count(ddl, "skip", count_arg(fcinfo, 3), script.options.skip);
        append_count(ddl, "load", count_arg(fcinfo, 4), script.options.load);
        appendStringInfo(ddl, "    control %s);", quote_literal_cstr(control));
    }
    PG_RETURN_TEXT_P(cstring_to_text(ddl->data));
}

} // namespace restock
