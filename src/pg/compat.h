// Every difference between server versions belongs here. Included by pg/server.h.
//
// There are two parts, and one question decides between them: can the oldest version's spelling
// still say all that we mean?
//
// - If so, because something was only renamed or has gained an argument that we never need, our
//   code uses that spelling, and the first part supplies it to the newer versions. The caller reads
//   like any other server code.
// - If not, because the versions need different data or different steps, our code calls a function
//   in restock::compat, which is named for its purpose.
#pragma once

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "pg_restock supports PostgreSQL 15 to 18"
#endif

#define SINCE_16 (PG_VERSION_NUM >= 160000)
#define SINCE_17 (PG_VERSION_NUM >= 170000)
#define SINCE_18 (PG_VERSION_NUM >= 180000)

extern "C" {
#include "access/attmap.h"
#include "access/multixact.h"
#include "access/nbtree.h"
#include "access/nbtxlog.h"
#include "access/visibilitymap.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_tablespace.h"
#include "catalog/storage.h"
#include "commands/defrem.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "pgstat.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/sinvaladt.h"
#include "storage/sync.h"
#include "utils/guc_tables.h"
#include "utils/regproc.h"
#if SINCE_18
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
}

// The oldest version's spellings.
// NOLINTBEGIN(readability-identifier-naming)
#if SINCE_16
#define rd_firstRelfilenodeSubid rd_firstRelfilelocatorSubid
#define rd_newRelfilenodeSubid rd_newRelfilelocatorSubid
#define RelationAssumeNewRelfilenode RelationAssumeNewRelfilelocator
#define pgstat_fetch_stat_local_beentry pgstat_get_local_beentry_by_index
#define pg_class_ownercheck(...) object_ownercheck(RelationRelationId, __VA_ARGS__)
#define pg_foreign_server_aclcheck(...) object_aclcheck(ForeignServerRelationId, __VA_ARGS__)
#define pg_namespace_aclcheck(...) object_aclcheck(NamespaceRelationId, __VA_ARGS__)
#define pg_proc_aclcheck(...) object_aclcheck(ProcedureRelationId, __VA_ARGS__)
#define pg_tablespace_aclcheck(...) object_aclcheck(TableSpaceRelationId, __VA_ARGS__)

inline AttrMap *build_attrmap_by_name(TupleDesc from, TupleDesc to)
{
    return build_attrmap_by_name(from, to, false);
}

inline AttrMap *build_attrmap_by_name_if_req(TupleDesc from, TupleDesc to)
{
    return build_attrmap_by_name_if_req(from, to, false);
}

inline Node *flatten_join_alias_vars(Query *query, Node *expression)
{
    return flatten_join_alias_vars(nullptr, query, expression);
}

inline List *stringToQualifiedNameList(const char *text)
{
    return stringToQualifiedNameList(text, nullptr);
}
#endif

#if SINCE_17
#define TestForOldSnapshot(snapshot, relation, page) ((void)0)
#define ERRCODE_SNAPSHOT_TOO_OLD MAKE_SQLSTATE('7', '2', '0', '0', '0')

inline bool LockHeldByMe(const LOCKTAG *tag, LOCKMODE mode)
{
    return LockHeldByMe(tag, mode, false);
}
#endif

#if SINCE_18
#define ROWCOMPARE_NE COMPARE_NE

inline void ExecutorRun(QueryDesc *query, ScanDirection direction, uint64 count, bool /*once*/)
{
    ExecutorRun(query, direction, count);
}

inline MinimalTuple heap_form_minimal_tuple(TupleDesc columns, Datum *values, bool *nulls)
{
    return heap_form_minimal_tuple(columns, values, nulls, 0);
}

inline IndexScanDesc index_beginscan(Relation table, Relation index, Snapshot snapshot, int keys,
                                     int orderings)
{
    return index_beginscan(table, index, snapshot, nullptr, keys, orderings);
}

inline Oid RelationGetPrimaryKeyIndex(Relation table)
{
    return RelationGetPrimaryKeyIndex(table, false);
}

inline Node *ReplaceVarsFromTargetList(Node *node, int varno, int levels_up, RangeTblEntry *entry,
                                       List *targets, ReplaceVarsNoMatchOption no_match,
                                       int no_match_varno, bool *has_sublinks)
{
    return ReplaceVarsFromTargetList(node, varno, levels_up, entry, targets, 0, no_match,
                                     no_match_varno, has_sublinks);
}
#endif
// NOLINTEND(readability-identifier-naming)

namespace restock::compat {

// Trees and queries

// Before 16, the server declares its tree callbacks without parameters.
template <typename Result>
auto tree_callback(Result (*callback)(Node *, void *))
{
#if SINCE_16
    return callback;
#else
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
#endif
}

inline Node *mutate_expression(Node *node, Node *(*mutator)(Node *, void *), void *context)
{
    return expression_tree_mutator(node, tree_callback(mutator), context);
}

// The server's copyObject() needs typeof, which C++ lacks.
template <typename T>
T *copy_node(const T *node)
{
    return static_cast<T *>(copyObjectImpl(node));
}

// Says that the outer join at that position of the range table can make the column NULL.
inline void mark_nullable([[maybe_unused]] Var *column, [[maybe_unused]] int join)
{
#if SINCE_16
    column->varnullingrels = bms_add_member(column->varnullingrels, join);
#endif
}

// From 16, a Var lists the outer joins that can make it NULL.
inline Node *without_nullable_marks(Node *expression, [[maybe_unused]] const Query *level)
{
#if SINCE_16
    return remove_nulling_relids(expression, bms_add_range(nullptr, 1, list_length(level->rtable)),
                                 nullptr);
#else
    return expression;
#endif
}

// Both are positions in the range table.
inline Node *with_nullable_marks(Node *expression, [[maybe_unused]] int table,
                                 [[maybe_unused]] int join)
{
#if SINCE_16
    return add_nulling_relids(expression, bms_make_singleton(table), bms_make_singleton(join));
#else
    return expression;
#endif
}

// From 18, a query that groups ends its range table with an entry that holds the grouping
// expressions, and refers to them by Vars of that entry.
#if SINCE_18

// The entry's position, or 0.
inline int group_entry(const Query *query)
{
    return query->hasGroupRTE ? list_length(query->rtable) : 0;
}

// Where the query has the expression of its nth grouping clause, from 0.
inline Node *&grouping_expression(Query *query, int n)
{
    return reinterpret_cast<Node *&>(
        list_nth_cell(llast_node(RangeTblEntry, query->rtable)->groupexprs, n)->ptr_value);
}

// The expression in terms of the query's tables, with no Var of a join or of the groups.
inline Node *flatten(Query *query, Node *expression)
{
    return flatten_join_alias_vars(
        query, query->hasGroupRTE ? flatten_group_exprs(nullptr, query, expression) : expression);
}

// For a query that no longer refers to it. The old list stays as it is.
inline void remove_group_entry(Query *query)
{
    if (std::exchange(query->hasGroupRTE, false))
        query->rtable = list_copy_head(query->rtable, list_length(query->rtable) - 1);
}

#else

inline int group_entry(const Query * /*query*/)
{
    return 0;
}

inline Node *&grouping_expression(Query *query, int n)
{
    SortGroupClause *clause = list_nth_node(SortGroupClause, query->groupClause, n);
    return reinterpret_cast<Node *&>(get_sortgroupclause_tle(clause, query->targetList)->expr);
}

inline Node *flatten(Query *query, Node *expression)
{
    return flatten_join_alias_vars(query, expression);
}

inline void remove_group_entry(Query * /*query*/) {}

#endif

// Returns the new entry's position, or 0 where there are none.
inline int add_group_entry([[maybe_unused]] Query *query, [[maybe_unused]] List *keys)
{
#if SINCE_18
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_GROUP;
    entry->eref = makeAlias("*GROUP*", NIL);
    entry->groupexprs = keys;
    for (int i = 0; i < list_length(keys); i++)
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup("key")));
    query->rtable = lappend(query->rtable, entry);
    query->hasGroupRTE = true;
#endif
    return group_entry(query);
}

// Of a generated column that is not stored, a table's pages hold NULL.
inline bool is_virtual(const FormData_pg_attribute &column)
{
    return column.attgenerated != '\0' && column.attgenerated != ATTRIBUTE_GENERATED_STORED;
}

// The expression reads the table as the first entry of its range table.
inline Node *without_virtual_columns(Node *expression, [[maybe_unused]] Relation table)
{
#if SINCE_18
    return expand_generated_columns_in_expr(expression, table, 1);
#else
    return expression;
#endif
}

inline Path *foreign_scan_path(PlannerInfo *root, RelOptInfo *rel, Cost startup, Cost total)
{
    return &create_foreignscan_path(root, rel, nullptr, rel->rows,
#if SINCE_18
                                    0,
#endif
                                    startup, total, NIL, rel->lateral_relids, nullptr,
#if SINCE_17
                                    NIL,
#endif
                                    NIL)
                ->path;
}

// A B-tree strategy number or ROWCOMPARE_NE, by an operator family that is wanted(); or 0.
inline int comparison_strategy(Oid operation, bool (*wanted)(Oid family))
{
#if SINCE_18
    const List *meanings = get_op_index_interpretation(operation);
    using Meaning = OpIndexInterpretation;
    const auto strategy = &Meaning::cmptype;
#else
    const List *meanings = get_op_btree_interpretation(operation);
    using Meaning = OpBtreeInterpretation;
    const auto strategy = &Meaning::strategy;
#endif
    for (int i = 0; i < list_length(meanings); i++)
        if (const auto *meaning = static_cast<Meaning *>(list_nth(meanings, i));
            wanted(meaning->opfamily_id))
            return meaning->*strategy;
    return 0;
}

// Rights. From 16, a query level keeps them in a list beside its range table.

#if SINCE_16
using Rights = RTEPermissionInfo;
#else
using Rights = RangeTblEntry;
#endif

// What the level needs on one of its entries: requiredPerms, checkAsUser, selectedCols. Or nullptr.
inline Rights *rights_of([[maybe_unused]] const Query *level, RangeTblEntry *entry)
{
#if SINCE_16
    return entry->perminfoindex != 0 ? getRTEPermissionInfo(level->rteperminfos, entry) : nullptr;
#else
    return entry->rtekind == RTE_RELATION ? entry : nullptr;
#endif
}

inline bool may_read(const Query *level, RangeTblEntry *entry, bool raise)
{
    Rights *rights = rights_of(level, entry);
    if (rights == nullptr)
        return true;
#if SINCE_16
    RangeTblEntry alone = *entry;
    alone.perminfoindex = 1;
    return ExecCheckPermissions(list_make1(&alone), list_make1(rights), raise);
#else
    return ExecCheckRTPerms(list_make1(entry), raise);
#endif
}

// For a table that is read on the strength of the rights on another.
inline void waive_rights(const Query *level, RangeTblEntry *entry, Oid check_row_security_as)
{
    rights_of(level, entry)->requiredPerms = 0;
    rights_of(level, entry)->checkAsUser = check_row_security_as;
}

// Gives the query the range table of a parser, or of another query, with its rights.
inline void take_range_table(Query *query, const ParseState *parser)
{
    query->rtable = parser->p_rtable;
#if SINCE_16
    query->rteperminfos = parser->p_rteperminfos;
#endif
}

inline void take_range_table(Query *query, const Query *other)
{
    query->rtable = other->rtable;
#if SINCE_16
    query->rteperminfos = other->rteperminfos;
#endif
}

// May change the entries of `other`.
inline void append_range_table(Query *query, Query *other)
{
#if SINCE_16
    CombineRangeTables(&query->rtable, &query->rteperminfos, other->rtable, other->rteperminfos);
#else
    query->rtable = list_concat(query->rtable, other->rtable);
#endif
}

// Row types and catalogs

// After a change to what TupleDescAttr() gives.
inline void column_changed([[maybe_unused]] TupleDesc columns, [[maybe_unused]] int index)
{
#if SINCE_18
    populate_compact_attribute(columns, index);
#endif
}

// The first columns of a row type that has no constraints.
inline TupleDesc first_columns(TupleDesc columns, int count)
{
#if SINCE_18
    return CreateTupleDescTruncatedCopy(columns, count);
#else
    columns->natts = count;
    return columns;
#endif
}

inline bool is_enforced([[maybe_unused]] const ConstrCheck &check)
{
#if SINCE_18
    return check.ccenforced;
#else
    return true;
#endif
}

inline bool is_enforced([[maybe_unused]] const FormData_pg_constraint *constraint)
{
#if SINCE_18
    return constraint->conenforced;
#else
    return true;
#endif
}

// With PERIOD or WITHOUT OVERLAPS.
inline bool is_temporal([[maybe_unused]] const FormData_pg_constraint *constraint)
{
#if SINCE_18
    return constraint->conperiod;
#else
    return false;
#endif
}

// Whether no row has a NULL there. From 18, NOT NULL may be NOT VALID.
inline bool has_no_nulls(Relation table, int index)
{
#if SINCE_18
    if (TupleDescCompactAttr(RelationGetDescr(table), index)->attnullability == ATTNULLABLE_INVALID)
        return false;
#endif
    return TupleDescAttr(RelationGetDescr(table), index)->attnotnull;
}

// The caller has a lock on the table.
inline Oid identity_sequence(Oid relid, AttrNumber column)
{
#if SINCE_17
    Relation table = relation_open(relid, NoLock);
    const Oid sequence = getIdentitySequence(table, column, false);
    relation_close(table, NoLock);
    return sequence;
#else
    return getIdentitySequence(relid, column, false);
#endif
}

// The counts of pages in pg_class that are all-visible or better.
inline constexpr std::array visibility_counts{
    &FormData_pg_class::relallvisible,
#if SINCE_18
    &FormData_pg_class::relallfrozen,
#endif
};

// Statistics

// -1 is the default.
inline void set_statistics_target(VacAttrStats *stats,
                                  [[maybe_unused]] const FormData_pg_attribute &column, int target)
{
#if SINCE_17
    stats->attstattarget = target;
#else
    stats->attr = static_cast<Form_pg_attribute>(
        memcpy(palloc(ATTRIBUTE_FIXED_PART_SIZE), &column, ATTRIBUTE_FIXED_PART_SIZE));
    stats->attr->attstattarget = target;
#endif
}

// As ANALYZE does: a rollback does not undo it, and nobody waits for our commit.
inline void record_size_in_place(Relation rel, BlockNumber blocks, double rows)
{
    BlockNumber all_visible = 0;
    BlockNumber all_frozen = 0;
    if (rel->rd_index == nullptr)
        visibilitymap_count(rel, &all_visible, &all_frozen);
    vac_update_relstats(rel, blocks, rows, all_visible,
#if SINCE_18
                        all_frozen,
#endif
                        rel->rd_rel->relhasindex, InvalidTransactionId, InvalidMultiXactId, nullptr,
                        nullptr, true);
}

inline void report_analyze(Relation table, int64 live_rows, int64 dead_rows,
                           [[maybe_unused]] TimestampTz start)
{
    pgstat_report_analyze(table, live_rows, dead_rows, true
#if SINCE_18
                          ,
                          start
#endif
    );
}

// Indexes

// Without a check of rights or a notice, as ATTACH PARTITION does it. The caller builds it.
inline void define_index(Oid table, IndexStmt *index)
{
    DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid,
#if SINCE_16
                -1,
#endif
                false, false, false, true, true);
}

// On columns alone, and not unique.
inline IndexInfo *plain_index_info(int columns, Oid access_method)
{
    return makeIndexInfo(columns, columns, access_method, NIL, NIL, false, false, true, false
#if SINCE_16
                         ,
                         false
#endif
#if SINCE_18
                         ,
                         false
#endif
    );
}

// With the model's access method, collations, ordering and options for its operator classes.
inline Oid create_index(Relation table, const char *name, IndexInfo *info, List *column_names,
                        Relation model, Oid tablespace, Oid *classes, Datum options, int flags)
{
#if SINCE_17
    std::array<Datum, INDEX_MAX_KEYS> class_options{};
    for (int i = 0; i < info->ii_NumIndexAttrs; i++)
        class_options[i] = get_attoptions(RelationGetRelid(model), static_cast<int16>(i + 1));
#else
    info->ii_OpclassOptions = RelationGetIndexRawAttOptions(model);
#endif
    return index_create(table, name, InvalidOid, InvalidOid, InvalidOid, InvalidOid, info,
                        column_names, model->rd_rel->relam, tablespace, model->rd_indcollation,
                        classes,
#if SINCE_17
                        class_options.data(), model->rd_indoption, nullptr,
#else
                        model->rd_indoption,
#endif
                        options, flags, 0, true, true, nullptr);
}

// For a new row. Returns the deferrable indexes in which it may have a conflict.
inline List *insert_index_entries(ResultRelInfo *table, TupleTableSlot *row, EState *executor)
{
    return ExecInsertIndexTuples(table, row, executor, false, false, nullptr, NIL
#if SINCE_16
                                 ,
                                 false
#endif
    );
}

// Writes a new version with its index entries, unless another transaction has changed the row.
// With `weeds`, a B-tree looks for dead versions on a page before it splits it.
inline bool update_row(ResultRelInfo *table, ItemPointerData old, TupleTableSlot *row,
                       EState *executor, bool weeds, List **deferred)
{
    TM_FailureData failure;
    LockTupleMode mode = LockTupleExclusive;
#if SINCE_16
    TU_UpdateIndexes indexes = TU_None;
#else
    bool indexes = false;
#endif
    if (table_tuple_update(table->ri_RelationDesc, &old, row, executor->es_output_cid,
                           executor->es_snapshot, InvalidSnapshot, true, &failure, &mode,
                           &indexes) != TM_Ok)
        return false;
    if (static_cast<bool>(indexes) && table->ri_NumIndices > 0)
        *deferred = ExecInsertIndexTuples(table, row, executor, weeds, false, nullptr, NIL
#if SINCE_16
                                          ,
                                          indexes == TU_Summarizing
#endif
        );
    return true;
}

inline size_t largest_btree_tuple()
{
#if SINCE_18
    return BTMaxItemSize;
#else
    PGAlignedBlock page;
    _bt_pageinit(page.data, BLCKSZ);
    return BTMaxItemSize(page.data);
#endif
}

// Files

#if SINCE_16
using FileLocator = RelFileLocator;
#else
using FileLocator = RelFileNode;
#endif

inline FileLocator &file_of(Relation rel)
{
#if SINCE_16
    return rel->rd_locator;
#else
    return rel->rd_node;
#endif
}

inline Oid file_number(const FormData_pg_class *relation)
{
    return relation->relfilenode;
}

inline Oid file_number(const FileLocator &file)
{
    const auto &[tablespace, database, number] = file;
    return number;
}

// An empty file that an abort removes.
inline FileLocator create_file_for(Relation rel, Oid tablespace)
{
    const char persistence = rel->rd_rel->relpersistence;
#if SINCE_16
    const Oid number = GetNewRelFileNumber(tablespace, nullptr, persistence);
#else
    const Oid number = GetNewRelFileNode(tablespace, nullptr, persistence);
#endif
    const FileLocator file{tablespace, MyDatabaseId, number};
    RelationCreateStorage(file, persistence, true);
    return file;
}

inline bool file_skips_wal(Relation rel)
{
#if SINCE_16
    return RelFileLocatorSkippingWAL(file_of(rel));
#else
    return RelFileNodeSkippingWAL(file_of(rel));
#endif
}

// Asks the next checkpoint to sync the fork; false if its queue is full.
inline bool request_sync(Relation rel, ForkNumber fork, BlockNumber blocks)
{
    FileTag segment{SYNC_HANDLER_MD, static_cast<int16>(fork), file_of(rel), 0};
    for (; uint64{segment.segno} * RELSEG_SIZE < blocks; segment.segno++)
        if (!RegisterSyncRequest(&segment, SYNC_REQUEST, false))
            return false;
    return true;
}

// A WAL record that conflicts with the snapshots that do not see the transaction as finished.
inline xl_btree_reuse_page conflict_record(Relation rel, FullTransactionId horizon)
{
#if SINCE_16
    return {file_of(rel), 0, horizon, false};
#else
    return {file_of(rel), 0, horizon};
#endif
}

// Sessions

inline void count_rows_read(Relation table, int rows)
{
    if (pgstat_should_count_relation(table))
#if SINCE_16
        table->pgstat_info->counts.tuples_returned += rows;
#else
        table->pgstat_info->t_counts.t_tuples_returned += rows;
#endif
}

// In no particular order.
inline std::span<config_generic *const> all_settings()
{
#if SINCE_16
    int count = 0;
    config_generic **settings = get_guc_variables(&count);
    return {settings, static_cast<size_t>(count)};
#else
    return {get_guc_variables(), static_cast<size_t>(GetNumConfigOptions())};
#endif
}

// nullptr for a prepared transaction, or one that has just ended.
inline const PGPROC *process_of(VirtualTransactionId transaction)
{
#if SINCE_17
    return ProcNumberGetProc(transaction.procNumber);
#else
    return BackendIdGetProc(transaction.backendId);
#endif
}

inline int pid_of(VirtualTransactionId transaction)
{
    const PGPROC *process = process_of(transaction);
    return process != nullptr ? process->pid : 0;
}

} // namespace restock::compat
