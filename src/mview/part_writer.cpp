#include "mview/part_writer.h"

#include "mview/table_sink.h"
#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/names.h"
#include "pg/sql.h"
#include "pg/trees.h"
#include "pg/types.h"
#include "storage/analyze.h"
#include "storage/appender.h"
#include "storage/replacement.h"
#include "storage/router.h"

extern "C" {
#include "catalog/partition.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "pgstat.h"
#include "utils/typcache.h"
}

namespace restock {
namespace {

// A prebuilt table may limit a length or a scale that the query does not.
class ColumnLimit {
public:
    ColumnLimit(const FormData_pg_attribute &column) : column_(column)
    {
        CaseTestExpr *value = makeNode(CaseTestExpr);
        value->typeId = column.atttypid;
        value->typeMod = -1;
        Node *cast =
            coerce_to_target_type(nullptr, as_node(value), column.atttypid, column.atttypid,
                                  column.atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
        cast_ = ExecInitExpr(expression_planner(as_expr(cast)), nullptr);
    }

    void apply(TupleTableSlot *row, ExprContext *context) const
    {
        Datum &value = row->tts_values[column_.attnum - 1];
        if (row->tts_isnull[column_.attnum - 1])
            return;
        context->caseValue_datum = value;
        context->caseValue_isNull = false;
        bool is_null = false;
        const Datum stored = ExecEvalExpr(cast_, context, &is_null);
        FmgrInfo *equals =
            &lookup_type_cache(column_.atttypid, TYPECACHE_EQ_OPR_FINFO)->eq_opr_finfo;
        if (OidIsValid(equals->fn_oid) &&
            !DatumGetBool(FunctionCall2Coll(equals, column_.attcollation, value, stored)))
            ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                    errmsg("column \"%s\" of type %s cannot hold the query's value %s",
                           NameStr(column_.attname),
                           format_type_with_typemod(column_.atttypid, column_.atttypmod),
                           value_text(value, column_.atttypid)));
        value = stored;
    }

private:
    FormData_pg_attribute column_;
    ExprState *cast_;
};

// A query of this session, such as that of a loop, may have a leaf open without naming the view,
// because it was rewritten. It must keep the files that it is reading.
Vector<Oid> leaves_in_use(const Part &part)
{
    Vector<Oid> in_use;
    for (const Oid leaf : part.leaves) {
        Relation table = table_open(leaf, NoLock);
        if (table->rd_refcnt > 1)
            in_use.push_back(leaf);
        table_close(table, NoLock);
    }
    return in_use;
}

// Whether deleting and inserting its rows cannot be refused, and no trigger or policy would notice.
bool takes_row_changes_quietly(Relation table)
{
    return has_privilege(RelationGetRelid(table), ACL_DELETE) && !has_user_trigger(table, 0) &&
           !table->rd_rel->relrowsecurity && table->rd_rules == nullptr && !is_published(table) &&
           pg_namespace_aclcheck(RelationGetNamespace(table), GetUserId(), ACL_USAGE) ==
               ACLCHECK_OK;
}

// What is left of a number of bytes after a leaf's own. Nothing, if its size is unknown.
uint64 room_beside(Relation leaf, uint64 room)
{
    return room > 0 && leaf->rd_rel->relkind == RELKIND_RELATION
               ? room - std::min(room, stored_bytes(leaf))
               : 0;
}

// A join can turn a few rows into as many as the other table has, unless it is on a unique key.
uint64 room_beside_joins(const Survey &survey, const PendingChanges &pending)
{
    uint64 room = Replacement::least_bytes();
    for (size_t i = 0; i < survey.definition.tables.size(); i++) {
        const BaseTable &joined = survey.definition.tables[i];
        if (survey.definition.is_fact(i) || is_unique_on(joined.relid, joined.key))
            continue;
        for (const Oid leaf : survey.leaves[i]) {
            Relation table = table_open(pending.rows_of(leaf), NoLock);
            room = room_beside(table, room);
            table_close(table, NoLock);
        }
    }
    return room;
}

bool is_small(const PartSurvey &part, const PendingChanges &pending, uint64 room)
{
    for (const Source &source : part.sources) {
        if (room == 0 || (source.role != Source::Role::own && source.role != Source::Role::fact))
            continue;
        Relation table = table_open(pending.rows_of(source.leaf), NoLock);
        room = room_beside(table, room);
        if (room > 0 && source.role == Source::Role::own && !takes_row_changes_quietly(table))
            room = 0;
        table_close(table, NoLock);
    }
    return room > 0 && !part.leaves(Source::Role::fact).empty();
}

bool is_new_here(Oid relid)
{
    Relation table = table_open(relid, NoLock);
    const bool is_new = has_new_file(table);
    table_close(table, NoLock);
    return is_new;
}

// Frozen rows can go straight into it, since a rollback would take the whole table away.
bool is_blank(Relation table)
{
    return table->rd_createSubid == GetCurrentSubTransactionId() && !table->rd_rel->relhasindex &&
           RelationGetNumberOfBlocks(table) == 0;
}

void delete_all(Oid leaf, Snapshot snapshot)
{
    require_no_row_security(leaf);
    run_sql(psprintf("DELETE FROM ONLY %s", qualified_name(leaf)), {}, {.snapshot = snapshot});
    CommandCounterIncrement();
    // This transaction would read the rows that another has deleted, beside its own.
    if (IsolationUsesXactSnapshot() && PendingChanges().has_rows(leaf, GetTransactionSnapshot()))
        ereport(
            ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("\"%s\" has been refreshed since this transaction began", get_rel_name(leaf)),
            errhint("Try again."));
}

class PartWriter final : public TableSink {
public:
    PartWriter(const Survey &survey, const PartSurvey &part, const History *history,
               const Vector<Oid> &in_use, bool is_small, bool is_first, LockBudget &locks)
        : TableSink(survey, history), executor_(CreateExecutorState())
    {
        const Vector<TargetEntry *> outputs = output_columns(survey.definition.query);
        for (size_t i = 0; i < outputs.size(); i++) {
            const auto *column = TupleDescAttr(RelationGetDescr(view_), survey.columns[i] - 1);
            if (column->atttypmod >= 0 &&
                column->atttypmod != exprTypmod(as_node(outputs[i]->expr)))
                limits_.push_back(*column);
        }
        if (get_rel_relkind(part.part.relid) == RELKIND_PARTITIONED_TABLE)
            router_ = make<Router>(view_, locks);
        for (const Oid leaf : part.part.leaves)
            open_leaf(leaf,
                      needs_row_changes(leaf) || in_use.contains(leaf) || (is_small && !has_masks_),
                      is_first);
        for (const Oid leaf : part.part.leaves)
            if (history != nullptr)
                scan_stored(leaf, [&](TupleTableSlot *row, bool is_history) {
                    if (is_history)
                        write(row, GroupingRuns::unknown);
                });
    }

    uint64 finish(PartSurvey &part, PendingChanges &pending, SwapPlan &plan, LockBudget &locks)
    {
        // An INSERT puts its rows wherever there is room.
        const bool in_order =
            std::ranges::all_of(leaves_, [](const Leaf &leaf) { return leaf.pages != nullptr; });
        part.groupings = has_masks_ && in_order ? std::optional(runs_.finish()) : std::nullopt;
        for (size_t i = leaves_.size(); i-- > 0;) {
            const Leaf &leaf = leaves_[i];
            pending.add({RelationGetRelid(leaf.table), finish(leaf, plan, locks)});
            table_close(leaf.table, NoLock);
        }
        if (router_ != nullptr)
            router_->close();
        ExecResetTupleTable(executor_->es_tupleTable, false);
        FreeExecutorState(executor_);
        table_close(view_, NoLock);
        return rows_;
    }

private:
    struct Leaf {
        Relation table;
        AttrMap *columns;
        TupleTableSlot *row;
        ResultRelInfo *constraints;
        Replacement *replacement;
        HeapWriter *pages; // the replacement's, or a blank leaf's own
        LeafAppender *appender;
    };

    // Returns the table that has the frozen rows, if any.
    static Oid finish(const Leaf &leaf, SwapPlan &plan, LockBudget &locks)
    {
        if (leaf.replacement != nullptr) {
            leaf.replacement->finish(plan);
            return leaf.replacement->table();
        }
        if (leaf.pages != nullptr) {
            leaf.pages->finish();
            pgstat_count_heap_insert(leaf.table, static_cast<PgStat_Counter>(leaf.pages->rows()));
        } else {
            leaf.appender->finish();
        }
        analyze_table(RelationGetRelid(leaf.table), locks);
        return leaf.pages != nullptr ? RelationGetRelid(leaf.table) : InvalidOid;
    }

    void open_leaf(Oid relid, bool row_changes, bool is_first)
    {
        if (row_changes)
            delete_all(relid, survey_.snapshot);
        Leaf &leaf = leaves_.push_back({});
        leaf.table = table_open(relid, NoLock);
        require_table(leaf.table);
        leaf.columns =
            build_attrmap_by_name_if_req(RelationGetDescr(view_), RelationGetDescr(leaf.table));
        leaf.row = virtual_row(leaf.table);
        if (RelationGetDescr(leaf.table)->constr != nullptr) {
            leaf.constraints = makeNode(ResultRelInfo);
            InitResultRelInfo(leaf.constraints, leaf.table, 0, nullptr, 0);
        }
        if (row_changes)
            leaf.appender = make<LeafAppender>(leaf.table, LeafAppender::ForeignKeys::unchecked);
        else if (is_first && is_blank(leaf.table))
            leaf.pages = make<HeapWriter>(leaf.table);
        else
            leaf.pages = &(leaf.replacement = make<Replacement>(leaf.table))->rows();
    }

    const Leaf &leaf_for(TupleTableSlot *row)
    {
        if (router_ == nullptr)
            return leaves_[0];
        const int position = router_->route(row, GetPerTupleExprContext(executor_));
        const auto is_it = [&](const Leaf &leaf) {
            return position != Router::no_leaf &&
                   RelationGetRelid(leaf.table) == router_->leaves()[position].relid;
        };
        if (recent_ == nullptr || !is_it(*recent_))
            recent_ = std::ranges::find_if(leaves_, is_it);
        if (recent_ == leaves_.end())
            ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
                    errmsg("no partition of materialized view \"%s\" found for a row of its query",
                           RelationGetRelationName(view_)),
                    errhint("Add a partition for the row to the view's table."));
        return *recent_;
    }

    void add_computed(TupleTableSlot *row, int32 mask) override
    {
        for (const ColumnLimit &limit : limits_)
            limit.apply(row, GetPerTupleExprContext(executor_));
        write(row, mask);
    }

    void write(TupleTableSlot *row, int32 mask)
    {
        const Leaf &leaf = leaf_for(row);
        if (leaf.columns != nullptr)
            row = execute_attr_map_slot(leaf.columns, row, leaf.row);
        if (leaf.constraints != nullptr)
            ExecConstraints(leaf.constraints, row, executor_);
        if (leaf.pages != nullptr)
            leaf.pages->add(row->tts_values, row->tts_isnull);
        else
            leaf.appender->add(row->tts_values, row->tts_isnull);
        if (has_masks_ && leaf.pages != nullptr)
            runs_.add(RelationGetRelid(leaf.table), leaf.pages->last_place(), mask);
        ResetPerTupleExprContext(executor_);
        rows_++;
    }

    EState *executor_;
    Router *router_ = nullptr;
    Vector<ColumnLimit> limits_;
    Vector<Leaf> leaves_;
    const Leaf *recent_ = nullptr;
    GroupingRuns runs_;
    uint64 rows_ = 0;
};

} // namespace

bool needs_row_changes(Oid table)
{
    Relation rel = table_open(table, NoLock);
    if (!referencing_triggers(rel).empty())
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot refresh \"%s\", because a foreign key refers to it",
                       RelationGetRelationName(rel)));
    const bool needed =
        RelationGetFKeyList(rel) != NIL ||
        (is_partitioned(rel) ? is_logically_replicated(rel) : !Replacement::possible(rel));
    table_close(rel, NoLock);
    return needed;
}

Shortcuts Shortcuts::of(const Survey &survey, const Request &request,
                        std::span<PartSurvey *const> parts, const PendingChanges &pending)
{
    if (request.action != Request::Action::compute || parts.empty())
        return {};
    if (request.is_first)
        return {.fills_new_tables = true};
    // Our own snapshot may still see rows that another refresh has deleted.
    if (IsolationUsesXactSnapshot())
        return {};
    const Shortcuts inserts{.insert_below = room_beside_joins(survey, pending)};
    const bool changes_bounds = std::ranges::any_of(
        parts, [&](const PartSurvey *part) { return part->is_new || is_obsolete(survey, *part); });
    // An older snapshot goes by the new bounds, and must not find the default partition's old rows.
    if (parts.size() > Replacement::many)
        return changes_bounds && OidIsValid(get_default_partition_oid(survey.mview.table))
                   ? Shortcuts{}
                   : inserts;
    const auto can_insert = [&](const PartSurvey *part) {
        return is_small(*part, pending, inserts.insert_below) &&
               std::ranges::none_of(part->part.leaves, is_new_here);
    };
    return !changes_bounds && std::ranges::all_of(parts, can_insert) ? inserts : Shortcuts{};
}

uint64 write_part(const Survey &survey, PartSurvey &part, const History *history,
                  const Partials *partials, PendingChanges &pending, Shortcuts shortcuts,
                  SwapPlan &plan, LockBudget &locks)
{
    // Before the writer opens any of them itself.
    const Vector<Oid> in_use = leaves_in_use(part.part);
    PartWriter writer(survey, part, history, in_use,
                      is_small(part, pending, shortcuts.insert_below), shortcuts.fills_new_tables,
                      locks);
    if (partials != nullptr)
        partials->merge_into(part, writer);
    else
        compute_part(survey, part, pending, writer);
    return writer.finish(part, pending, plan, locks);
}

} // namespace restock
