// Nearly all of ANALYZE's time goes into sorting each column of its sample. We sort faster, and
// hand the values in order to the server's own routine, whose sort then only confirms that order.
// So every figure is the server's, but for the correlation, which needs the physical order.
#include "storage/analyze.h"

#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/roles.h"
#include "pg/types.h"
#include "storage/column_order.h"
#include "storage/sample.h"
#include "storage/statistics.h"

extern "C" {
#include "utils/attoptcache.h"
#include "utils/typcache.h"
}

namespace restock {
namespace {

// Expressions, several columns at once, children, and types with a routine of their own author.
bool needs_the_server(Relation table, std::span<const Relation> indexes)
{
    bool needed = !is_heap(table) || table->rd_rel->relhassubclass ||
                  RelationGetStatExtList(table) != NIL ||
                  std::ranges::any_of(indexes, [](Relation index) {
                      return has_expressions(index) || has_predicate(index);
                  });
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (const auto *column = TupleDescAttr(RelationGetDescr(table), i); !column->attisdropped)
            needed |= !is_builtin(
                form_of<Form_pg_type>(copy_catalog_row(TYPEOID, column->atttypid))->typanalyze);
    return needed;
}

void analyze_with_server(Oid relid)
{
    VacuumParams parameters{};
    parameters.options = VACOPT_ANALYZE;
    parameters.log_min_duration = -1;
    analyze_rel(relid, nullptr, &parameters, NIL, true, GetAccessStrategy(BAS_VACUUM));
}

// nullptr if the column is to have no statistics.
VacAttrStats *plan_column(Relation table, int index)
{
    const FormData_pg_attribute &column = *TupleDescAttr(RelationGetDescr(table), index);
    if (column.attisdropped || compat::is_virtual(column))
        return nullptr;
    const int target = statistics_target(RelationGetRelid(table), column.attnum);
    if (target == 0)
        return nullptr;

    auto *stats = make<VacAttrStats>();
    compat::set_statistics_target(stats, column, target);
    stats->attrtypid = column.atttypid;
    stats->attrtypmod = column.atttypmod;
    stats->attrcollid = column.attcollation;
    stats->attrtype = form_of<Form_pg_type>(copy_catalog_row(TYPEOID, column.atttypid));
    stats->anl_context = CurrentMemoryContext;
    stats->tupattnum = column.attnum;
    stats->tupDesc = RelationGetDescr(table);
    std::ranges::fill(stats->statypid, column.atttypid);
    std::ranges::fill(stats->statyplen, column.attlen);
    std::ranges::fill(stats->statypbyval, column.attbyval);
    std::ranges::fill(stats->statypalign, column.attalign);
    const Oid routine = stats->attrtype->typanalyze;
    const bool is_possible = OidIsValid(routine)
                                 ? DatumGetBool(OidFunctionCall1(routine, PointerGetDatum(stats)))
                                 : std_typanalyze(stats);
    return is_possible ? stats : nullptr;
}

// Spearman's, between the values' places in the table and in their order.
float4 correlation(std::span<const uint32> order)
{
    double squares = 0;
    for (size_t rank = 0; rank < order.size(); rank++) {
        const double distance = static_cast<double>(rank) - order[rank];
        squares += distance * distance;
    }
    const auto count = static_cast<double>(order.size());
    return static_cast<float4>(1 - 6 * squares / (count * (count * count - 1)));
}

// Empty unless the server's routine for the type sorts.
Vector<uint32> order_for(const VacAttrStats &stats, std::span<TupleBatch *const> batches)
{
    const Oid less_than = lookup_type_cache(stats.attrtypid, TYPECACHE_LT_OPR)->lt_opr;
    if (OidIsValid(stats.attrtype->typanalyze) || !OidIsValid(less_than))
        return {};
    return order_of_values(*TupleDescAttr(stats.tupDesc, stats.tupattnum - 1), less_than, batches);
}

void compute_column(VacAttrStats &stats, const Sample &sample, std::span<TupleBatch *const> batches)
{
    // The NULLs go last: no routine minds where they are.
    Vector<Datum> values;
    values.reserve(sample.rows.size());
    for (TupleBatch *batch : batches) {
        const Column &column = batch->column(stats.tupattnum - 1);
        for (int row = 0; row < batch->size(); row++)
            if (!column.nulls[row])
                values.push_back(column.values[row]);
    }
    const Vector<uint32> order = order_for(stats, batches);
    stats.exprvals = order.empty() ? values.data() : allocate<Datum>(order.size());
    for (size_t i = 0; i < order.size(); i++)
        stats.exprvals[i] = values[order[i]];
    stats.exprnulls = allocate_zeroed<bool>(sample.rows.size());
    std::fill(stats.exprnulls + values.size(), stats.exprnulls + sample.rows.size(), true);

    const auto fetch = [](VacAttrStats *self, int row, bool *is_null) {
        *is_null = self->exprnulls[row];
        return *is_null ? Datum{0} : self->exprvals[row];
    };
    stats.compute_stats(&stats, fetch, static_cast<int>(sample.rows.size()), sample.live_rows);
    for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
        if (stats.stakind[slot] == STATISTIC_KIND_CORRELATION && !order.empty())
            stats.stanumbers[slot][0] = correlation(order);
}

void compute_columns(Relation table, std::span<VacAttrStats *const> columns, const Sample &sample)
{
    Vector<TupleBatch *> batches;
    for (const TupleBatch::Tuple &row : sample.rows) {
        if (batches.empty() || batches.back()->size() == batch_target)
            batches.push_back(make<TupleBatch>(RelationGetDescr(table)));
        batches.back()->add(row);
    }
    MemoryContext scratch = new_context("restock column statistics");
    for (VacAttrStats *stats : columns) {
        const int number = stats->tupattnum;
        in_context(scratch, [&] { compute_column(*stats, sample, batches); });
        MemoryContextReset(scratch);
        for (TupleBatch *batch : batches)
            batch->release_columns_before(number);
        const AttributeOpts *options = get_attribute_options(RelationGetRelid(table), number);
        if (options != nullptr && options->n_distinct != 0)
            stats->stadistinct = static_cast<float4>(options->n_distinct);
    }
}

void analyze_columns(Relation table, std::span<const Relation> indexes)
{
    const TimestampTz start = GetCurrentTimestamp();
    Vector<VacAttrStats *> columns;
    int wanted = 100; // the least for which the server's sampling is sound
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (VacAttrStats *stats = plan_column(table, i))
            wanted = std::max(wanted, columns.push_back(stats)->minrows);
    const Sample sample = sample_rows(table, wanted);
    if (!sample.rows.empty()) {
        compute_columns(table, columns, sample);
        store_statistics(RelationGetRelid(table), columns);
    }

    CommandCounterIncrement();
    compat::record_size_in_place(table, sample.blocks, sample.live_rows);
    for (Relation index : indexes)
        compat::record_size_in_place(index, RelationGetNumberOfBlocks(index), sample.live_rows);
    compat::report_analyze(table, std::llround(sample.live_rows), std::llround(sample.dead_rows),
                           start);
}

} // namespace

void analyze_table(Oid relid)
{
    in_scratch_context("restock analyze", [&] {
        // ANALYZE's own lock, which keeps another from writing the same statistics.
        Relation table = table_open(relid, ShareUpdateExclusiveLock);
        const Vector<Relation> indexes = open_indexes(table);
        const bool is_ours = is_owner(relid) && !needs_the_server(table, indexes);
        // Comparison functions are the owner's choice.
        if (is_ours)
            run_as(table->rd_rel->relowner, [&] { analyze_columns(table, indexes); });
        for (Relation index : indexes)
            index_close(index, NoLock);
        table_close(table, NoLock);
        if (!is_ours)
            analyze_with_server(relid);
    });
    CommandCounterIncrement();
}

void analyze_table(Oid relid, LockBudget &locks)
{
    locks.wait_for_grants(relid);
    locks.limit_waits([&] { analyze_table(relid); });
}

} // namespace restock
