// The foreign data wrapper's callbacks.
#include "load/external_scan.h"
#include "pg/function.h"
#include "pg/trees.h"

#include <sys/stat.h>

extern "C" {
#include "access/sysattr.h"
#include "commands/explain.h"
#include "common/pg_prng.h"
#include "foreign/fdwapi.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
}

namespace restock {
namespace {

struct ScanState {
    ExternalTable options;
    const Bitmapset *wanted;
    MemoryContext memory; // of one pass
    ExternalScan *scan = nullptr;
};

// A file may be missing until the query runs.
BlockNumber pages_of(const ExternalTable &table)
{
    double bytes = 0;
    for (const InputFile &file : table.files) {
        struct stat status{};
        if (file.place == InputFile::Place::memory)
            bytes += static_cast<double>(file.content.size());
        else
            bytes += stat(file.name, &status) == 0 ? static_cast<double>(status.st_size) : 0;
    }
    return static_cast<BlockNumber>(std::clamp<double>(std::ceil(bytes / BLCKSZ), 1, INT_MAX));
}

void estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
    const BlockNumber pages = pages_of(ExternalTable::of(table));
    const double rows_per_page =
        rel->tuples >= 0 && rel->pages > 0
            ? rel->tuples / rel->pages
            : double{BLCKSZ} / std::max(8, get_relation_data_width(table, nullptr));
    rel->pages = pages;
    rel->tuples = clamp_row_est(rows_per_page * pages);
    rel->rows = clamp_row_est(
        rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, nullptr));
}

void add_scan_path(PlannerInfo *root, RelOptInfo *rel, Oid /*table*/)
{
    const QualCost &filter = rel->baserestrictcost;
    const Cost per_row = 3 * cpu_tuple_cost + filter.per_tuple;
    const Cost total = filter.startup + seq_page_cost * rel->pages + per_row * rel->tuples;
    add_path(rel, compat::foreign_scan_path(root, rel, filter.startup, total));
}

// From 0.
List *columns_used(const RelOptInfo *rel, List *filters)
{
    Bitmapset *used = nullptr;
    pull_varattnos(as_node(rel->reltarget->exprs), rel->relid, &used);
    pull_varattnos(as_node(filters), rel->relid, &used);
    const bool whole_row = bms_is_member(-FirstLowInvalidHeapAttributeNumber, used);
    List *columns = NIL;
    for (int number = 1; number <= rel->max_attr; number++)
        if (whole_row || bms_is_member(number - FirstLowInvalidHeapAttributeNumber, used))
            columns = lappend(columns, makeInteger(number - 1));
    return columns;
}

ForeignScan *make_plan(PlannerInfo * /*root*/, RelOptInfo *rel, Oid /*table*/,
                       ForeignPath * /*path*/, List *targets, List *clauses, Plan *outer)
{
    List *filters = extract_actual_clauses(clauses, false);
    return make_foreignscan(targets, filters, rel->relid, NIL, columns_used(rel, filters), NIL, NIL,
                            outer);
}

void begin_scan(ForeignScanState *node, int flags)
{
    if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0)
        return;
    Bitmapset *wanted = nullptr;
    for (Node *column : each<Node>(castNode(ForeignScan, node->ss.ps.plan)->fdw_private))
        wanted = bms_add_member(wanted, intVal(column));
    const ExternalTable options = ExternalTable::of(RelationGetRelid(node->ss.ss_currentRelation));
    node->fdw_state = make<ScanState>(ScanState{options, wanted, new_context("restock scan")});

    // Going on after a bad value takes a subtransaction, and parallel mode allows none. The plan's
    // Gather nodes then do their work alone, as they do for a cursor.
    if (options.runs_user_code || tolerates_rejects(options.reject_limit))
        node->ss.ps.state->es_plannedstmt->parallelModeNeeded = false;
}

TupleTableSlot *next_row(ForeignScanState *node)
{
    ScanState &state = *static_cast<ScanState *>(node->fdw_state);
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
    if (state.scan == nullptr) [[unlikely]] {
        in_context(state.memory, [&] {
            state.scan =
                make<ExternalScan>(node->ss.ss_currentRelation, state.options, state.wanted);
        });
    }
    ExecClearTuple(slot);
    memset(slot->tts_isnull, 1, slot->tts_tupleDescriptor->natts);
    return state.scan->next(slot->tts_values, slot->tts_isnull) ? ExecStoreVirtualTuple(slot)
                                                                : slot;
}

// Also for a rescan, which starts again with the next row asked for.
void end_scan(ForeignScanState *node)
{
    auto *state = static_cast<ScanState *>(node->fdw_state);
    if (state == nullptr || state->scan == nullptr)
        return;
    std::exchange(state->scan, nullptr)->close();
    MemoryContextReset(state->memory);
}

void explain_scan(ForeignScanState *node, ExplainState *explanation)
{
    for (const InputFile &file :
         ExternalTable::of(RelationGetRelid(node->ss.ss_currentRelation)).files)
        ExplainPropertyText("Foreign File", file.name, explanation);
}

int sample_rows(Relation table, int /*level*/, HeapTuple *sample, int size, double *total,
                double *dead)
{
    TupleDesc row_type = RelationGetDescr(table);
    ExternalScan &scan = *make<ExternalScan>(table, ExternalTable::of(RelationGetRelid(table)),
                                             bms_add_range(nullptr, 0, row_type->natts));
    Datum *values = allocate_zeroed<Datum>(row_type->natts);
    bool *nulls = allocate<bool>(row_type->natts);
    std::fill_n(nulls, row_type->natts, true);

    // The nth row takes the place of an earlier one with a chance of size / n.
    uint64 seen = 0;
    for (; scan.next(values, nulls); seen++) {
        const bool full = seen >= static_cast<uint64>(size);
        const uint64 place = full ? pg_prng_uint64_range(&pg_global_prng_state, 0, seen) : seen;
        if (place >= static_cast<uint64>(size))
            continue;
        if (full)
            heap_freetuple(sample[place]);
        sample[place] = heap_form_tuple(row_type, values, nulls);
    }
    scan.close();
    *total = static_cast<double>(seen);
    *dead = 0;
    return static_cast<int>(std::min<uint64>(seen, size));
}

bool begin_analyze(Relation table, AcquireSampleRowsFunc *sample, BlockNumber *pages)
{
    *sample = sample_rows;
    *pages = pages_of(ExternalTable::of(RelationGetRelid(table)));
    return true;
}

} // namespace

RESTOCK_FUNCTION(files_handler)
{
    (void)fcinfo;
    FdwRoutine *routine = makeNode(FdwRoutine);
    routine->GetForeignRelSize = estimate_size;
    routine->GetForeignPaths = add_scan_path;
    routine->GetForeignPlan = make_plan;
    routine->BeginForeignScan = begin_scan;
    routine->IterateForeignScan = next_row;
    routine->ReScanForeignScan = end_scan;
    routine->EndForeignScan = end_scan;
    routine->ExplainForeignScan = explain_scan;
    routine->AnalyzeForeignTable = begin_analyze;
    PG_RETURN_POINTER(routine);
}

} // namespace restock
