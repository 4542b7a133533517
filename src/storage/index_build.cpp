#include "storage/index_build.h"

#include "pg/error_context.h"
#include "pg/indexes.h"
#include "pg/injection.h"
#include "pg/progress.h"
#include "pg/roles.h"
#include "storage/btree_writer.h"
#include "storage/heap_scan.h"
#include "storage/statistics.h"

extern "C" {
#include "catalog/index.h"
}

namespace restock {
namespace {

void build_with_server(Relation heap, const IndexJob &job)
{
    IndexInfo *info = index_info(job.index);
    if (job.model->rd_index->indisexclusion)
        RelationGetExclusionInfo(job.model, &info->ii_ExclusionOps, &info->ii_ExclusionProcs,
                                 &info->ii_ExclusionStrats);
    with_error_context(
        [&] { errcontext("building index \"%s\"", RelationGetRelationName(job.model)); },
        [&] { index_build(heap, job.index, info, false, true); });
}

class BtreeBuilds {
public:
    BtreeBuilds(Relation heap, Vector<IndexJob> &for_server)
        : heap_(heap), for_server_(&for_server), snapshot_(register_latest_snapshot())
    {
    }

    void add(const IndexJob &job)
    {
        MemoryContext memory = new_context("restock B-tree");
        BtreeKeys *keys = nullptr;
        in_context(memory, [&] { keys = BtreeKeys::plan(heap_, job.index); });
        Build &build = builds_.push_back({job, memory, keys, nullptr});
        if (keys == nullptr)
            leave_to_server(build);
    }

    void run()
    {
        make_dictionaries();
        // A scan serves every index but those that meet their first NULL in it.
        while (count_pending() > 0) {
            collect_entries();
            for (Build &build : builds_)
                if (build.entries != nullptr)
                    write(build);
            scratch_.release();
        }
        UnregisterSnapshot(snapshot_);
    }

private:
    struct Build {
        IndexJob job;
        MemoryContext memory;
        BtreeKeys *keys; // nullptr once the index is built, or left to the server
        Sorter *entries;
    };

    size_t count_pending() const
    {
        return std::ranges::count_if(builds_,
                                     [](const Build &build) { return build.keys != nullptr; });
    }

    static void retire(Build &build)
    {
        MemoryContextDelete(build.memory);
        build.keys = nullptr;
        build.entries = nullptr;
    }

    void leave_to_server(Build &build)
    {
        for_server_->push_back(build.job);
        retire(build);
    }

    // Passes each batch to step(build, batch) for every build that is wanted(), while there is one.
    template <typename Wanted, typename Step>
    void scan(Wanted wanted, Step step)
    {
        HeapScan heap(heap_, snapshot_, HeapScan::Offsets::as_indexed);
        heap.spare_the_cache();
        auto *batch = make<TupleBatch>(RelationGetDescr(heap_));
        progress::phase(progress::Phase::indexing);
        while (std::ranges::any_of(builds_, wanted) && heap.next(*batch)) {
            for (Build &build : builds_)
                if (wanted(build))
                    step(build, *batch);
            progress::advance(heap.blocks_read(), heap.blocks());
        }
        heap.close();
    }

    void make_dictionaries()
    {
        const auto wanted = [](const Build &build) {
            return build.keys != nullptr && build.keys->dictionaries() > 0;
        };
        size_t dictionaries = 0;
        for (const Build &build : builds_)
            dictionaries += wanted(build) ? build.keys->dictionaries() : 0;
        if (dictionaries == 0)
            return;

        // Most are tiny, so each may grow to the whole allowance while their sum stays within it.
        const size_t allowance = maintenance_memory() * 3 / 4;
        for (Build &build : builds_)
            if (wanted(build))
                in_context(build.memory, [&] {
                    build.keys->begin_dictionaries(allowance / build.keys->dictionaries());
                });
        scan(wanted, [&](Build &build, TupleBatch &batch) {
            if (!build.keys->learn(batch) || memory_in_use() > allowance / 2)
                leave_to_server(build);
        });
        for (Build &build : builds_) {
            bool ranked = true;
            if (wanted(build))
                in_context(build.memory, [&] { ranked = build.keys->rank(); });
            if (!ranked)
                leave_to_server(build);
        }
    }

    size_t memory_in_use() const
    {
        size_t total = 0;
        for (const Build &build : builds_)
            total += build.keys != nullptr ? MemoryContextMemAllocated(build.memory, true) : 0;
        return total;
    }

    void collect_entries()
    {
        // A quarter is left for what else the call holds, such as its rejects.
        const size_t allowance = maintenance_memory() * 3 / 4;
        const size_t memory = allowance - std::min(memory_in_use(), allowance * 3 / 4);
        const size_t share = memory / (count_pending() + 1);
        for (Build &build : builds_)
            if (build.keys != nullptr)
                in_context(build.memory, [&] {
                    build.entries = make<Sorter>(build.keys->shape(), share, scratch_);
                });

        scan([](const Build &build) { return build.entries != nullptr; },
             [&](Build &build, TupleBatch &batch) {
                 if (!build.keys->widen_for_nulls(batch)) {
                     build.keys->encode(batch, build.entries->append(batch.size()));
                     return;
                 }
                 std::exchange(build.entries, nullptr)->close();
                 if (!build.keys->fits())
                     leave_to_server(build);
             });
    }

    static void write(Build &build)
    {
        in_context(build.memory, [&] {
            const uint64 count =
                write_btree(build.job.index, build.job.model, *build.keys, *build.entries);
            record_size(build.job.index, static_cast<double>(count));
        });
        build.entries->close();
        retire(build);
    }

    Relation heap_;
    Vector<IndexJob> *for_server_;
    Snapshot snapshot_;
    Vector<Build> builds_;
    SortScratch scratch_;
};

} // namespace

void build_indexes(Relation heap, std::span<const IndexJob> jobs, HeapState state)
{
    Vector<IndexJob> for_server;
    // Comparison functions are the owner's choice.
    run_as(heap->rd_rel->relowner, [&] {
        BtreeBuilds btrees(heap, for_server);
        for (const IndexJob &job : jobs) {
            if (state == HeapState::settled && !job.model->rd_index->indisexclusion)
                btrees.add(job);
            else
                for_server.push_back(job);
        }
        btrees.run();
    });
    injection_point("indexing");
    for (const IndexJob &job : for_server) {
        progress::phase(progress::Phase::indexing);
        build_with_server(heap, job);
    }
}

} // namespace restock
