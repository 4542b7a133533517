#include "storage/replacement.h"

#include "pg/catalog.h"
#include "pg/indexes.h"
#include "pg/progress.h"
#include "storage/analyze.h"
#include "storage/index_build.h"
#include "storage/statistics.h"
#include "storage/transient.h"

namespace restock {

int min_swap_size_setting = 128;

bool Replacement::possible(Relation leaf)
{
    return is_heap(leaf) && !is_logically_replicated(leaf);
}

Replacement::Replacement(Relation leaf)
    : leaf_(leaf), table_(create_transient_table(RelationGetDescr(leaf), leaf)),
      table_id_(RelationGetRelid(table_)), writer_(table_)
{
}

void Replacement::finish(SwapPlan &plan)
{
    writer_.finish();
    plan.trade_tables(leaf_, table_);
    plan.trade_statistics(leaf_, table_);
    plan.count_new_rows(RelationGetRelid(leaf_), writer_.rows());
    plan.drop_afterwards(table_);

    Vector<IndexJob> jobs;
    for (Relation model : open_indexes(leaf_)) {
        const IndexJob &job = jobs.push_back({model, create_transient_index(table_, model)});
        copy_statistics_settings(model, job.index);
        plan.trade_indexes(model, job.index);
        if (has_expressions(model))
            plan.trade_statistics(model, job.index);
    }
    build_indexes(table_, jobs, HeapState::settled);
    for (const IndexJob &job : jobs) {
        index_close(job.model, NoLock);
        index_close(job.index, NoLock);
    }

    progress::phase(progress::Phase::analyzing);
    copy_statistics_settings(leaf_, table_);
    table_close(table_, NoLock);
    analyze_table(table_id_);
}

} // namespace restock
