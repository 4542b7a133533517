#include "storage/sample.h"

#include "storage/heap_scan.h"

extern "C" {
#include "common/pg_prng.h"
#include "utils/sampling.h"
}

namespace restock {
namespace {

// Keeps each row that it is offered with the same probability.
class Reservoir {
public:
    explicit Reservoir(int capacity) : capacity_(capacity)
    {
        reservoir_init_selection_state(&state_, capacity);
    }

    void offer(const TupleBatch &batch)
    {
        const uint64 first = std::exchange(offered_, offered_ + batch.size());
        while (next_kept_ < offered_) {
            keep(batch[static_cast<int>(next_kept_++ - first)]);
            if (std::ssize(rows_) == capacity_)
                next_kept_ += static_cast<uint64>(
                    reservoir_get_next_S(&state_, static_cast<double>(next_kept_), capacity_));
        }
    }

    uint64 offered() const { return offered_; }

    Vector<TupleBatch::Tuple> in_physical_order() const
    {
        if (offered_ > rows_.size())
            std::ranges::sort(rows_, {}, place_of);
        return rows_;
    }

private:
    void keep(TupleBatch::Tuple row)
    {
        row.header =
            static_cast<HeapTupleHeader>(memcpy(palloc(row.length), row.header, row.length));
        if (std::ssize(rows_) < capacity_) {
            rows_.push_back(row);
            return;
        }
        const uint64 victim = pg_prng_uint64_range(&state_.randstate, 0, capacity_ - 1);
        pfree(std::exchange(rows_[victim], row).header);
    }

    int capacity_;
    ReservoirStateData state_{};
    Vector<TupleBatch::Tuple> rows_;
    uint64 offered_ = 0;
    uint64 next_kept_ = 0;
};

} // namespace

// Pages first and then rows, as ANALYZE draws them.
Sample sample_rows(Relation heap, int wanted)
{
    Snapshot snapshot = register_latest_snapshot();
    HeapScan scan(heap, snapshot);
    scan.spare_the_cache();
    auto *batch = make<TupleBatch>(RelationGetDescr(heap));
    BlockSamplerData pages;
    const BlockNumber pages_read =
        BlockSampler_Init(&pages, scan.blocks(), wanted, pg_prng_uint32(&pg_global_prng_state));
    Reservoir reservoir(wanted);
    while (BlockSampler_HasMore(&pages)) {
        scan.clear(*batch);
        scan.add_page(BlockSampler_Next(&pages), *batch);
        reservoir.offer(*batch);
    }
    scan.close();
    UnregisterSnapshot(snapshot);

    const auto in_all_pages = [&](uint64 count) {
        return std::round(static_cast<double>(count) * scan.blocks() / std::max(pages_read, 1U));
    };
    return {reservoir.in_physical_order(), scan.blocks(), in_all_pages(reservoir.offered()),
            in_all_pages(scan.hidden_rows())};
}

} // namespace restock
