#include "mview/compute.h"

#include "mview/grouping.h"
#include "mview/star.h"
#include "mview/used_keys.h"
#include "pg/make_nodes.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/sql.h"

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
    for (const BaseTable &leaf : tables_in(rows))
        compat::waive_rights(leaf.owner, leaf.entry,
                             leaf.entry->relkind == RELKIND_FOREIGN_TABLE ? InvalidOid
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
    const Vector<BaseTable> originals = tables_in(definition.query);
    Query *query = compat::copy_node(definition.query);
    const Vector<BaseTable> copies = tables_in(query);
    for (size_t i = 0; i < definition.tables.size(); i++) {
        const auto is_it = [&](const BaseTable &table) {
            return table.entry == definition.tables[i].entry;
        };
        RangeTblEntry *copy =
            copies[std::ranges::find_if(originals, is_it) - originals.begin()].entry;
        if (copy->securityQuals == NIL)
            read_from(copy,
                      definition.is_fact(i) ? part.leaves(Source::Role::fact) : survey.leaves[i],
                      pending);
    }
    return query;
}

// On the query's columns, numbered from 1.
Node *filter_for(const Survey &survey, const PartSurvey &part)
{
    List *conditions = list_make1(condition_for(survey.mview.table, part.part.bound));
    for (const PartSurvey &other : survey.parts)
        if (part.part.bound->is_default && other.is_new && !other.part.bound->is_default)
            conditions = lappend(
                conditions, make_notclause(condition_for(survey.mview.table, other.part.bound)));
    return replace_nodes(as_node(make_ands_explicit(conditions)), [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        Var *column = compat::copy_node(castNode(Var, node));
        column->varattno = static_cast<AttrNumber>(
            std::find(survey.columns.begin(), survey.columns.end(), column->varattno) -
            survey.columns.begin() + 1);
        return as_node(column);
    });
}

// SELECT * FROM (query) WHERE condition. The planner takes the condition down to the scans.
Query *filtered(Query *query, Node *condition)
{
    ParseState *parser = make_parsestate(nullptr);
    ParseNamespaceItem *rows =
        addRangeTableEntryForSubquery(parser, query, makeAlias("rows", NIL), false, true);
    Query *outer = make_select();
    outer->targetList = expandNSItemAttrs(parser, rows, 0, false, -1);
    outer->rtable = parser->p_rtable;

    Node *on_query = replace_nodes(condition, [&](Node *node) -> Node * {
        if (!IsA(node, Var))
            return nullptr;
        return as_node(compat::copy_node(
            list_nth_node(TargetEntry, outer->targetList, castNode(Var, node)->varattno - 1)
                ->expr));
    });
    outer->jointree = makeFromExpr(list_make1(make_reference(rows->p_rtindex)), on_query);
    return outer;
}

} // namespace

void run_query(Query *query, RowSink &sink, QueryEnvironment *tables)
{
    MemoryContext row_context = new_context("pg_restock row");
    QueryCursor cursor(query, "the query of a materialized view",
                       QueryCursor::Sees::active_snapshot, tables);
    cursor.fetch(0, [&](TupleTableSlot *row) {
        slot_getallattrs(row);
        in_context(row_context, [&] { sink.add(row->tts_values, row->tts_isnull); });
        MemoryContextReset(row_context);
    });
    cursor.close();
}

Expr *condition_for(Oid view, PartitionBoundSpec *bound)
{
    Relation rel = table_open(view, NoLock);
    Expr *condition = make_ands_explicit(get_qual_from_partbound(rel, bound));
    table_close(rel, NoLock);
    return condition;
}

void compute_part(const Survey &survey, PartSurvey &part, const PendingChanges &pending,
                  RowSink &sink)
{
    if (part.part.bound != nullptr && part.leaves(Source::Role::fact).empty()) {
        part.matched_joins = all_joins;
        return;
    }
    const auto bound = [&] {
        return part.part.bound != nullptr ? filter_for(survey, part) : nullptr;
    };
    PushActiveSnapshot(survey.snapshot);
    in_scratch_context("pg_restock view query", [&] {
        const char *obstacle = aggregate_star(survey, part, pending, bound(), sink);
        const char *name = get_rel_name(part.part.relid);
        if (obstacle == nullptr) {
            elog(DEBUG1, "\"%s\" was computed by the aggregator", name);
            return;
        }
        elog(DEBUG1, "\"%s\" is computed by the executor: %s", name, obstacle);
        MemoryContextReset(CurrentMemoryContext);
        part.matched_joins = record_used_keys(survey, part, pending);
        Query *query = query_on_sources(survey, part, pending);
        if (records_groupings(query))
            order_by_grouping(query);
        run_query(part.part.bound != nullptr ? filtered(query, bound()) : query, sink);
    });
    PopActiveSnapshot();
}

} // namespace restock
