#include "mview/compute.h"

#include "pg/names.h"
#include "pg/query.h"
#include "pg/sql.h"
#include "pg/trees.h"

extern "C" {
#include "catalog/pg_authid.h"
#include "parser/parse_relation.h"
#include "partitioning/partbounds.h"
}

namespace restock {
namespace {

// Keeps each column's number, so that references to the table hold for the subquery.
char *select_list(Oid table)
{
    StringInfoData list;
    initStringInfo(&list);
    Relation rel = table_open(table, NoLock);
    TupleDesc columns = RelationGetDescr(rel);
    for (int i = 0; i < columns->natts; i++)
        appendStringInfo(&list, "%s%s", i > 0 ? ", " : "",
                         TupleDescAttr(columns, i)->attisdropped
                             ? "NULL::int"
                             : quote_identifier(column_name(columns, i)));
    table_close(rel, NoLock);
    return list.data;
}

// Balanced, since the parser and the planner recurse.
void append_union(StringInfo sql, const char *columns, std::span<const Oid> tables)
{
    if (tables.size() == 1) {
        appendStringInfo(sql, "SELECT %s FROM ONLY %s", columns, qualified_name(tables[0]));
        return;
    }
    appendStringInfoChar(sql, '(');
    append_union(sql, columns, tables.first(tables.size() / 2));
    appendStringInfoString(sql, ") UNION ALL (");
    append_union(sql, columns, tables.subspan(tables.size() / 2));
    appendStringInfoChar(sql, ')');
}

// The survey has checked the rights on the table, and those cover its partitions, in any schema.
void read_from(RangeTblEntry *entry, std::span<const Oid> leaves, const PendingChanges &pending)
{
    Vector<Oid> tables;
    for (const Oid leaf : leaves)
        tables.push_back(pending.rows_of(leaf));
    if (tables.empty() || (tables.size() == 1 && tables[0] == entry->relid)) {
        entry->inh = false;
        return;
    }
    StringInfoData sql;
    initStringInfo(&sql);
    Query *rows = nullptr;
    run_as(BOOTSTRAP_SUPERUSERID, [&] {
        with_pinned_settings([&] {
            append_union(&sql, select_list(entry->relid), tables);
            rows = parse_query(sql.data);
        });
    });
    // A foreign table must keep the owner's user mapping, and has no row security.
    for (RangeTblEntry *leaf : tables_in(rows))
        compat::waive_rights(leaf, leaf->relkind == RELKIND_FOREIGN_TABLE ? InvalidOid
                                                                          : BOOTSTRAP_SUPERUSERID);
    RangeTblEntry *subquery = makeNode(RangeTblEntry);
    subquery->rtekind = RTE_SUBQUERY;
    subquery->subquery = rows;
    subquery->alias = entry->alias;
    subquery->eref = entry->eref;
    subquery->inFromCl = entry->inFromCl;
    *entry = *subquery;
}

Query *query_on_sources(const Survey &survey, const PartSurvey &part, const PendingChanges &pending)
{
    const Definition &definition = survey.definition;
    const Vector<RangeTblEntry *> originals = tables_in(definition.query);
    Query *query = compat::copy_node(definition.query);
    const Vector<RangeTblEntry *> copies = tables_in(query);
    for (size_t i = 0; i < definition.tables.size(); i++) {
        const auto position =
            std::find(originals.begin(), originals.end(), definition.tables[i].entry) -
            originals.begin();
        if (copies[position]->securityQuals == NIL)
            read_from(copies[position],
                      definition.is_fact(i) ? part.leaves(Source::Role::fact) : survey.leaves[i],
                      pending);
    }
    return query;
}

Expr *filter_for(const Survey &survey, const PartSurvey &part)
{
    List *conditions = list_make1(condition_for(survey.mview.table, part.part.bound));
    for (const PartSurvey &other : survey.parts)
        if (part.part.bound->is_default && other.is_new && !other.part.bound->is_default)
            conditions = lappend(
                conditions, make_notclause(condition_for(survey.mview.table, other.part.bound)));
    return make_ands_explicit(conditions);
}

// SELECT * FROM (query) WHERE condition. The planner takes the condition down to the scans.
Query *filtered(const Survey &survey, Query *query, Expr *condition)
{
    ParseState *parser = make_parsestate(nullptr);
    ParseNamespaceItem *rows =
        addRangeTableEntryForSubquery(parser, query, makeAlias("rows", NIL), false, true);
    Query *outer = makeNode(Query);
    outer->commandType = CMD_SELECT;
    outer->canSetTag = true;
    outer->targetList = expandNSItemAttrs(parser, rows, 0, false, -1);
    outer->rtable = parser->p_rtable;

    Node *on_query = replace_nodes(as_node(condition), [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        const auto column =
            std::find(survey.columns.begin(), survey.columns.end(), castNode(Var, node)->varattno) -
            survey.columns.begin();
        return as_node(compat::copy_node(
            list_nth_node(TargetEntry, outer->targetList, static_cast<int>(column))->expr));
    });
    RangeTblRef *reference = makeNode(RangeTblRef);
    reference->rtindex = rows->p_rtindex;
    outer->jointree = makeFromExpr(list_make1(reference), on_query);
    return outer;
}

} // namespace

Expr *condition_for(Oid view, PartitionBoundSpec *bound)
{
    Relation rel = table_open(view, NoLock);
    Expr *condition = make_ands_explicit(get_qual_from_partbound(rel, bound));
    table_close(rel, NoLock);
    return condition;
}

void compute_part(const Survey &survey, const PartSurvey &part, const PendingChanges &pending,
                  RowSink &sink)
{
    if (part.part.bound != nullptr && part.leaves(Source::Role::fact).empty())
        return;
    Query *query = query_on_sources(survey, part, pending);
    if (part.part.bound != nullptr)
        query = filtered(survey, query, filter_for(survey, part));

    MemoryContext row_context = new_context("pg_restock row");
    PushActiveSnapshot(survey.snapshot);
    QueryCursor cursor(query, "the query of a materialized view");
    cursor.fetch(0, [&](TupleTableSlot *row) {
        slot_getallattrs(row);
        in_context(row_context, [&] { sink.add(row->tts_values, row->tts_isnull); });
        MemoryContextReset(row_context);
    });
    cursor.close();
    PopActiveSnapshot();
    MemoryContextDelete(row_context);
}

} // namespace restock
