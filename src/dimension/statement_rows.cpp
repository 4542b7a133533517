#include "dimension/statement_rows.h"

#include "dimension/text_list.h"

extern "C" {
#include "access/sysattr.h"
#include "catalog/heap.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
}

namespace restock::dimension {
namespace {

set_rel_pathlist_hook_type next_hook = nullptr;

bool reads_our_rows(const Query *query)
{
    for (const auto *table : each<RangeTblEntry>(query->rtable))
        if (table->rtekind == RTE_NAMEDTUPLESTORE && strcmp(table->enrname, "restock_rows") == 0)
            return true;
    return false;
}

bool requires_other_table(Expr *condition, Oid relid)
{
    if (!IsA(condition, OpExpr) || castNode(OpExpr, condition)->opfuncid != F_OIDEQ)
        return false;
    auto *left = static_cast<Node *>(linitial(castNode(OpExpr, condition)->args));
    auto *right = static_cast<Node *>(lsecond(castNode(OpExpr, condition)->args));
    return IsA(left, Var) && castNode(Var, left)->varattno == TableOidAttributeNumber &&
           IsA(right, Const) && DatumGetObjectId(castNode(Const, right)->constvalue) != relid;
}

// The planner prunes no partition by tableoid, and prices a fetch by TID as a random read, whereas
// our places are in physical order. It would scan the whole table for each batch.
void plan_fetches_by_place(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *table)
{
    constexpr int tuples_per_fetch = 5;
    if (next_hook != nullptr)
        next_hook(root, rel, index, table);
    if (table->rtekind != RTE_RELATION || table->inh || !reads_our_rows(root->parse))
        return;
    for (auto *path : each<Path>(rel->pathlist)) {
        if (!IsA(path, TidPath))
            continue;
        path->startup_cost = 0;
        path->total_cost = tuples_per_fetch * cpu_tuple_cost;
    }
    for (const auto *condition : each<RestrictInfo>(rel->baserestrictinfo))
        if (requires_other_table(condition->clause, table->relid))
            mark_dummy_rel(rel);
}

// Not before a session needs it.
void install_hook()
{
    static bool installed = false;
    if (!std::exchange(installed, true))
        next_hook = std::exchange(set_rel_pathlist_hook, plan_fetches_by_place);
}

} // namespace

TupleDesc statement_row_type(std::span<const FormData_pg_attribute> columns)
{
    TupleDesc row_type = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
    for (int i = 0; i < row_type->natts; i++) {
        int32 typmod = columns[i].attisdropped ? -1 : columns[i].atttypmod;
        const Oid type =
            columns[i].attisdropped ? INT4OID : getBaseTypeAndTypmod(columns[i].atttypid, &typmod);
        TupleDescInitEntry(row_type, static_cast<AttrNumber>(i + 1), psprintf("c%d", i), type,
                           typmod, 0);
        if (!columns[i].attisdropped)
            TupleDescInitEntryCollation(row_type, static_cast<AttrNumber>(i + 1),
                                        columns[i].attcollation);
    }
    return row_type;
}

SqlResult run_on_latest(const char *sql, std::initializer_list<SqlParameter> parameters,
                        SqlOptions options)
{
    options.snapshot = register_latest_snapshot();
    const SqlResult result = run_sql(sql, parameters, options);
    UnregisterSnapshot(options.snapshot);
    return result;
}

void Place::add_columns(Vector<FormData_pg_attribute> &columns)
{
    for (const AttrNumber number :
         {TableOidAttributeNumber, MinTransactionIdAttributeNumber, SelfItemPointerAttributeNumber})
        columns.push_back(*SystemAttributeDefinition(number));
}

void Place::store(Datum *values, bool *nulls) const
{
    values[0] = ObjectIdGetDatum(leaf);
    values[1] = TransactionIdGetDatum(inserter);
    values[2] = PointerGetDatum(&tid);
    std::fill_n(nulls, column_count, false);
}

Place Place::load(const Datum *values)
{
    return {DatumGetObjectId(values[0]), DatumGetTransactionId(values[1]),
            *reinterpret_cast<ItemPointer>(DatumGetPointer(values[2]))};
}

const char *Place::condition(int first_column, Oid only_leaf)
{
    install_hook();
    return psprintf("t.tableoid OPERATOR(pg_catalog.=) %s AND t.xmin OPERATOR(pg_catalog.=) r.c%d "
                    "AND t.ctid OPERATOR(pg_catalog.=) r.c%d",
                    OidIsValid(only_leaf) ? psprintf("'%u'", only_leaf)
                                          : psprintf("r.c%d", first_column),
                    first_column + 1, first_column + 2);
}

KeyList::KeyList(const Target &target)
    : target_(&target), row_type_(nullptr),
      rows_(tuplestore_begin_heap(false, false, spool_memory_kb()))
{
    Vector<FormData_pg_attribute> columns;
    for (const int column : target.key())
        columns.push_back(*TupleDescAttr(target.columns(), column));
    row_type_ = statement_row_type(columns);
}

void KeyList::add(KeyValues key)
{
    uint32 pattern = 0;
    for (int i = 0; i < row_type_->natts; i++)
        pattern |= static_cast<uint32>(key.nulls[i]) << i;
    if (!null_patterns_.contains(pattern))
        null_patterns_.push_back(pattern);
    tuplestore_putvalues(rows_, row_type_, key.values.data(), key.nulls.data());
}

Vector<const char *> KeyList::conditions() const
{
    Vector<const char *> conditions;
    for (const uint32 pattern : null_patterns_) {
        TextList condition(" AND ");
        for (int i = 0; i < row_type_->natts; i++) {
            const int column = target_->key()[i];
            const char *left = psprintf("t.%s", target_->quoted_name(column));
            const char *right = psprintf("r.c%d", i);
            // IS NULL would also be true of a composite value whose fields are all NULL.
            condition.add((pattern >> i & 1) == 0 ? target_->type(column).equality_sql(left, right)
                                                  : psprintf("%s IS NOT DISTINCT FROM NULL AND "
                                                             "%s IS NOT DISTINCT FROM NULL",
                                                             left, right));
        }
        conditions.push_back(condition.text());
    }
    return conditions;
}

} // namespace restock::dimension
