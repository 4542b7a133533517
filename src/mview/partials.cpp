#include "mview/partials.h"

#include "mview/grouping.h"
#include "mview/partial_rows.h"
#include "mview/states.h"
#include "pg/types.h"

extern "C" {
#include "access/detoast.h"
#include "utils/queryenvironment.h"
}

namespace restock {
namespace {

// A row of mview_partials. The rows are still toasted, unless they are few.
struct Chunk {
    Oid leaf;
    Datum rows;
};

// As last committed: whoever changes them has the turn that we have now.
class StoredChunks {
public:
    explicit StoredChunks(int32 mview_id)
    {
        CommandCounterIncrement();
        scan_own_rows(
            "mview_partials", Int32GetDatum(mview_id), InvalidSnapshot, [&](const OwnRow &row) {
                chunks_.push_back({DatumGetObjectId(row[1]), datumCopy(row[2], false, -1)});
            });
        std::sort(chunks_.begin(), chunks_.end(), by_leaf);
    }

    std::span<const Chunk> of(Oid leaf) const
    {
        const auto [first, end] =
            std::equal_range(chunks_.begin(), chunks_.end(), Chunk{leaf, 0}, by_leaf);
        return {first, end};
    }

private:
    static bool by_leaf(const Chunk &a, const Chunk &b) { return a.leaf < b.leaf; }

    Vector<Chunk> chunks_;
};

// An empty row for this leaf says that the view has given up on partial aggregates.
constexpr Oid too_large = InvalidOid;

bool has_given_up(int32 mview_id)
{
    bool found = false;
    scan_own_rows("mview_partials", Int32GetDatum(mview_id), InvalidSnapshot,
                  [&](const OwnRow &row) { found |= DatumGetObjectId(row[1]) == too_large; });
    return found;
}

template <typename Test>
void forget_slices(int32 mview_id, Test &&test)
{
    forget_parts(slices_of(mview_id), test);
    remove_own_rows("mview_partials", Int32GetDatum(mview_id), InvalidSnapshot,
                    [&](const OwnRow &row) { return test(DatumGetObjectId(row[1])); });
}

SplitQuery split_for(const Survey &survey)
{
    SplitQuery split = split_query(survey.definition);
    if (const char *untracked = survey.why_untracked({}))
        split.obstacle = untracked;
    else if (split.obstacle == nullptr && has_given_up(survey.mview.id))
        split.obstacle = "they were found to be over half as large as the fact";
    return split;
}

uint64 bytes_in(Oid table)
{
    Relation rel = table_open(table, NoLock);
    const uint64 blocks = RelationGetNumberOfBlocks(rel);
    table_close(rel, NoLock);
    return blocks * BLCKSZ;
}

} // namespace

const char *why_no_partials(const Survey &survey)
{
    return split_for(survey).obstacle;
}

void forget_partials(int32 mview_id)
{
    forget_slices(mview_id, [](Oid) { return true; });
}

Partials::Partials(const Survey &survey, const SplitQuery &split, const PendingChanges &pending)
    : slices_(survey), split_(split), pending_(pending)
{
    slices_.of_slices = true;
    slices_.definition.query = split.partial;
    slices_.fingerprint = hash_text(survey.fingerprint, nodeToString(split.partial->targetList));
    slices_.parts = {};
    Vector<Source> facts;
    Vector<Source> others;
    for (const Source &source : survey.parts[0].sources)
        if (source.role != Source::Role::own)
            (source.role == Source::Role::fact ? facts : others).push_back(source);
    for (const Source &fact : facts) {
        PartSurvey &slice = slices_.parts.push_back({});
        slice.part.relid = fact.leaf;
        slice.sources.push_back(fact);
        for (const Source &other : others)
            slice.sources.push_back(other);
    }
    judge_parts(slices_, pending);
}

Partials *Partials::open(const Survey &survey, const PendingChanges &pending, bool from_scratch)
{
    const int32 id = survey.mview.id;
    if (survey.layout.has_value() || !sums_up_partitions(survey.definition)) {
        forget_partials(id);
        return nullptr;
    }
    if (from_scratch)
        forget_partials(id);
    const SplitQuery split = split_for(survey);
    if (split.obstacle != nullptr) {
        forget_slices(id, [](Oid leaf) { return leaf != too_large; });
        return nullptr;
    }

    auto *partials = make<Partials>(survey, split, pending);
    Vector<Oid> fresh;
    for (PartSurvey &slice : partials->slices_.parts) {
        if (from_scratch)
            slice.staleness = Staleness::stale;
        if (slice.staleness == Staleness::fresh)
            fresh.push_back(slice.part.relid);
    }
    std::sort(fresh.begin(), fresh.end());
    forget_slices(id,
                  [&](Oid leaf) { return !std::binary_search(fresh.begin(), fresh.end(), leaf); });
    return partials;
}

// Returns the size of its rows.
uint64 Partials::compute(PartSurvey &slice)
{
    renewed_.push_back(&slice);
    slice.matched_joins = all_joins;
    if (!pending_.has_rows(slice.part.relid, slices_.snapshot))
        return 0;
    uint64 bytes = 0;
    in_scratch_context("pg_restock slice", [&] {
        PartialWriter writer(slices_.mview.id, slice.part.relid, split_);
        compute_part(slices_, slice, pending_, writer);
        bytes = writer.finish();
    });
    return bytes;
}

bool Partials::complete()
{
    const int32 id = slices_.mview.id;
    const StoredChunks kept(id);
    uint64 partial_bytes = 0;
    uint64 fact_bytes = 0;
    for (PartSurvey &slice : slices_.parts) {
        const Oid leaf = slice.part.relid;
        uint64 bytes = slice.staleness != Staleness::fresh ? compute(slice) : 0;
        for (const Chunk &chunk : kept.of(leaf))
            bytes += toast_raw_datum_size(chunk.rows);
        if (get_rel_relkind(leaf) != RELKIND_RELATION)
            continue;
        partial_bytes += bytes;
        fact_bytes += bytes_in(pending_.rows_of(leaf));
        // Merging them would take about as long as reading the fact.
        if (partial_bytes > std::max<uint64>(maintenance_memory() / 8, fact_bytes / 2)) {
            CommandCounterIncrement();
            forget_partials(id);
            insert_own_row("mview_partials", {Int32GetDatum(id), ObjectIdGetDatum(too_large),
                                              CStringGetTextDatum("")});
            return false;
        }
    }
    return true;
}

void Partials::merge_rows(Tuplestorestate *merged) const
{
    in_scratch_context("pg_restock merge", [&] {
        const StoredChunks chunks(slices_.mview.id);
        PartialMerger merger(split_, merged);
        for (const PartSurvey &slice : slices_.parts) {
            for (const Chunk &chunk : chunks.of(slice.part.relid)) {
                CHECK_FOR_INTERRUPTS();
                bytea *rows = DatumGetByteaPCopy(chunk.rows);
                merger.add(varlena_bytes(PointerGetDatum(rows)));
                pfree(rows);
            }
        }
        merger.flush();
    });
}

void Partials::merge_into(PartSurvey &whole, RowSink &sink) const
{
    whole.matched_joins = all_joins;
    for (const PartSurvey &slice : slices_.parts)
        whole.matched_joins &= slice.matched_joins;

    PushActiveSnapshot(slices_.snapshot);
    in_scratch_context("pg_restock view query", [&] {
        Tuplestorestate *merged = tuplestore_begin_heap(false, false, spool_memory_kb());
        merge_rows(merged);
        const auto count = static_cast<double>(tuplestore_tuple_count(merged));
        EphemeralNamedRelationData rows{
            {pstrdup(partial_rows_name), InvalidOid, split_.columns, ENR_NAMED_TUPLESTORE, count},
            merged};
        QueryEnvironment *tables = create_queryEnv();
        register_ENR(tables, &rows);

        Query *query = compat::copy_node(split_.final);
        linitial_node(RangeTblEntry, query->rtable)->enrtuples = count;
        if (records_groupings(query))
            order_by_grouping(query);
        run_query(query, sink, tables);
        tuplestore_end(merged);
    });
    PopActiveSnapshot();
}

} // namespace restock
