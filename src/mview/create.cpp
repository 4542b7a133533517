// create_mview
#include "mview/partitions.h"
#include "mview/refresh.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/sql.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/view.h"
#include "parser/parse_relation.h"
}

namespace restock {
namespace {

// Before any lock that an ordinary query would not take, and before any rows are read.
void require_materializable(Query *query, const char *sql, const Definition &definition)
{
    unreadable_table(definition.query, true);
    const char *varies = definition.determinism.varies != nullptr ? definition.determinism.varies
                                                                  : clock_literal_in(query, sql);
    if (varies != nullptr)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize a query that %s", varies),
                errdetail("Its result could change while its tables do not."));
    if (isQueryUsingTempRelation(query))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("materialized views must not use temporary tables or views"));
    if (output_columns(query).empty())
        ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
                errmsg("a materialized view must have at least one column"));
}

// The fact's own key if the view has it, or else the column that gives the most partitions.
std::optional<Layout> best_layout(const Definition &definition)
{
    std::optional<Layout> best;
    for (const Mapping &mapping : find_mappings(definition).possible) {
        const std::optional<Layout> layout =
            Layout::of(definition, mapping, InvalidOid, false, {}, GetActiveSnapshot());
        if (layout.has_value() && mapping.kind == Mapping::Kind::key)
            return layout;
        if (layout.has_value() && (!best.has_value() || layout->parts.size() > best->parts.size()))
            best = layout;
    }
    return best;
}

Oid create_table(const char *name, const Definition &definition)
{
    RangeVar *table = new_table_name(name);
    if (isAnyTempNamespace(RangeVarGetCreationNamespace(table)))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a materialized view cannot be temporary"));
    const std::optional<Layout> layout = best_layout(definition);
    const Vector<TargetEntry *> columns = output_columns(definition.query);
    with_pinned_settings([&] {
        StringInfoData sql;
        initStringInfo(&sql);
        appendStringInfo(&sql, "CREATE TABLE %s (", qualified_name(table));
        for (size_t i = 0; i < columns.size(); i++) {
            const Node *value = as_node(columns[i]->expr);
            appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "",
                             column_definition(columns[i]->resname, exprType(value),
                                               exprTypmod(value), exprCollation(value)));
        }
        if (layout.has_value()) {
            appendStringInfo(&sql, ") PARTITION BY %s (",
                             layout->strategy == PARTITION_STRATEGY_RANGE  ? "RANGE"
                             : layout->strategy == PARTITION_STRATEGY_LIST ? "LIST"
                                                                           : "HASH");
            for (size_t i = 0; i < layout->mapping.columns.size(); i++)
                appendStringInfo(&sql, "%s%s", i > 0 ? ", " : "",
                                 quote_identifier(columns[layout->mapping.columns[i]]->resname));
        }
        appendStringInfoChar(&sql, ')');
        run_sql(sql.data);
    });
    const Oid relid = RangeVarGetRelid(table, NoLock, false);
    give_replica_identity(relid);
    return relid;
}

Oid adopt_table(const char *name)
{
    const Oid relid = RangeVarGetRelid(parse_table_name(name), NoLock, false);
    require_owner(relid);
    Relation table = LockBudget::from_setting().open(relid, ShareRowExclusiveLock);
    require_table(table);
    if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a materialized view cannot be temporary"));
    table_close(table, NoLock);
    for (const Mview &other : all_mviews())
        if (with_ancestors(relid).contains(other.table) ||
            with_ancestors(other.table).contains(relid))
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                    errmsg("\"%s\" is already a materialized view", get_rel_name(other.table)));
    return relid;
}

// By name now. Positions then hold through renames and dumps.
std::span<int64> column_positions(const Query *query, Oid relid)
{
    Relation table = table_open(relid, NoLock);
    TupleDesc columns = RelationGetDescr(table);
    Vector<int64> positions;
    for (const TargetEntry *output : output_columns(query)) {
        const int index = find_column(columns, output->resname);
        if (index < 0)
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("table \"%s\" lacks the query's column \"%s\"",
                           RelationGetRelationName(table), output->resname));
        positions.push_back(std::count_if(TupleDescAttr(columns, 0), TupleDescAttr(columns, index),
                                          [](const auto &column) { return !column.attisdropped; }));
    }
    Vector<AttrNumber> matched;
    if (const char *mismatch = match_columns(query, table, positions, matched))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("table \"%s\" does not match the query: %s", RelationGetRelationName(table),
                       mismatch));
    table_close(table, NoLock);
    return {positions.data(), positions.size()};
}

// In the extension's schema, where it is out of the way and no move of the view concerns it.
// It runs with the rights of whoever reads it.
Oid create_definition(Query *query, Oid table, int32 id)
{
    CreateStmt *view = makeNode(CreateStmt);
    view->relation =
        makeRangeVar(get_namespace_name(own_schema()),
                     makeObjectName(get_rel_name(table), nullptr, psprintf("query_%d", id)), -1);
    for (const TargetEntry *column : output_columns(query)) {
        const Node *value = as_node(column->expr);
        view->tableElts =
            lappend(view->tableElts, makeColumnDef(column->resname, exprType(value),
                                                   exprTypmod(value), exprCollation(value)));
    }
    view->options = list_make1(makeDefElem(pstrdup("security_invoker"), nullptr, -1));

    ObjectAddress definition{};
    run_as(BOOTSTRAP_SUPERUSERID, [&] {
        definition = DefineRelation(view, RELKIND_VIEW, owner_of(table), nullptr, nullptr);
    });
    CommandCounterIncrement();
    StoreViewQuery(definition.objectId, query, false);
    for (const Oid whole : {table, own_relation("mview_catalog")}) {
        const ObjectAddress address{RelationRelationId, whole, 0};
        recordDependencyOn(&definition, &address, DEPENDENCY_AUTO);
    }
    CommandCounterIncrement();
    return definition.objectId;
}

void require_no_cycle(const Mview &mview)
{
    for (const Mview &base : in_dependency_order({&mview, 1}, all_mviews()))
        if (reads_table(base, mview.table))
            ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                    errmsg("materialized view \"%s\" would depend on itself",
                           get_rel_name(mview.table)));
}

void require_history_possible(const Mview &mview)
{
    const Survey *survey = nullptr;
    run_as_view_owner(mview, [&] { survey = survey_mview(mview, {}, GetActiveSnapshot()); });
    const char *obstacle = survey->why_no_layout;
    if (survey->layout.has_value())
        obstacle = survey->layout->strategy == PARTITION_STRATEGY_HASH
                       ? "the fact table is partitioned by hash"
                       : nullptr;
    if (obstacle != nullptr)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot keep history, because %s", obstacle),
                errdetail(
                    "History needs a view whose rows can be traced to range or list partitions."));
}

} // namespace

RESTOCK_FUNCTION(create_mview)
{
    require_writable("restock.create_mview()");
    const char *name = text_arg(fcinfo, 0);
    const char *sql = text_arg(fcinfo, 1);
    Mview mview{};
    mview.prebuilt = bool_arg(fcinfo, 2);
    mview.rewrite = bool_arg(fcinfo, 3);
    mview.keep_history = bool_arg(fcinfo, 4);

    Query *query = parse_query(sql);
    const Definition definition = analyze_definition(query);
    require_materializable(query, sql, definition);
    mview.settings = current_query_settings(definition.determinism.uses_locale);
    mview.table = mview.prebuilt ? adopt_table(name) : create_table(name, definition);
    mview.id = next_mview_id();
    mview.definition = create_definition(query, mview.table, mview.id);
    mview.column_positions = column_positions(query, mview.table);
    register_mview(mview);
    require_no_cycle(mview);
    if (mview.keep_history)
        require_history_possible(mview);

    run_refresh({&mview, 1}, mview.table,
                {.parts = Request::Parts::all,
                 .action = mview.prebuilt ? Request::Action::trust : Request::Action::compute,
                 .is_first = true});
    PG_RETURN_OID(mview.table);
}

} // namespace restock
