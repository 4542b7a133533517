#include "dimension/members.h"

#include "dimension/text_list.h"
#include "pg/names.h"
#include "pg/progress.h"
#include "pg/query.h"
#include "pg/roles.h"

extern "C" {
#include "access/heapam.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
}

namespace restock::dimension {
namespace {

class ScanReader final : public MemberReader {
public:
    ScanReader(const Target &target, Snapshot snapshot)
        : leaves_(target.leaves()), snapshot_(snapshot)
    {
        for (const Leaf &leaf : leaves_)
            total_blocks_ += leaf.blocks;
    }

    bool next(MemberBatch &batch) override
    {
        for (; leaf_ < std::ssize(leaves_); leaf_++) {
            if (scan_ == nullptr) {
                heap_ = table_open(leaves_[leaf_].relid, NoLock);
                scan_ = make<HeapScan>(heap_, snapshot_);
            }
            progress::advance(done_blocks_ + scan_->blocks_read(), total_blocks_);
            if (scan_->next(batch.begin(leaf_)))
                return true;
            done_blocks_ += leaves_[leaf_].blocks;
            std::exchange(scan_, nullptr)->close();
            table_close(heap_, NoLock);
        }
        return false;
    }

private:
    std::span<const Leaf> leaves_;
    Snapshot snapshot_;
    int leaf_ = 0;
    Relation heap_ = nullptr;
    HeapScan *scan_ = nullptr;
    uint64 done_blocks_ = 0;
    uint64 total_blocks_ = 0;
};

// A query chooses the rows, under the caller's policies and with the planner's choice of index.
class QueryReader final : public MemberReader {
public:
    QueryReader(const Target &target, Snapshot snapshot, const char *sql, QueryEnvironment *tables)
        : leaves_(target.leaves()), snapshot_(snapshot)
    {
        Query *query = parse_analyze_fixedparams(linitial_node(RawStmt, pg_parse_query(sql)), sql,
                                                 nullptr, 0, tables);
        PushActiveSnapshot(snapshot);
        cursor_ = make<QueryCursor>(query, sql, QueryCursor::Sees::active_snapshot, tables);
        PopActiveSnapshot();
        advance();
    }

    bool next(MemberBatch &batch) override
    {
        if (leaf_ < 0) {
            cursor_->close();
            return false;
        }
        TupleBatch &tuples = batch.begin(leaf_);
        Relation heap = table_open(leaves_[leaf_].relid, NoLock);
        for (; leaf_ == batch.leaf() && tuples.size() < batch_target; advance())
            in_context(batch.memory(), [&] { tuples.add(fetch(heap)); });
        table_close(heap, NoLock);
        return true;
    }

private:
    TupleBatch::Tuple fetch(Relation heap) const
    {
        HeapTupleData tuple{0, tid_, InvalidOid, nullptr};
        Buffer buffer = InvalidBuffer;
        if (!heap_fetch(heap, snapshot_, &tuple, &buffer, false))
            elog(ERROR, "could not fetch a row of \"%s\" again", RelationGetRelationName(heap));
        HeapTuple copy = heap_copytuple(&tuple);
        ReleaseBuffer(buffer);
        return {copy->t_data, copy->t_len, ItemPointerGetBlockNumber(&tid_),
                ItemPointerGetOffsetNumber(&tid_)};
    }

    void advance()
    {
        const auto receive = [&](TupleTableSlot *row) {
            slot_getallattrs(row);
            const Oid relid = DatumGetObjectId(row->tts_values[0]);
            tid_ = *reinterpret_cast<ItemPointer>(DatumGetPointer(row->tts_values[1]));
            if (leaf_ < 0 || leaves_[leaf_].relid != relid)
                leaf_ = number_of(relid);
        };
        if (cursor_->fetch(1, receive) == 0)
            leaf_ = -1;
    }

    int number_of(Oid relid) const
    {
        const auto found =
            std::ranges::find_if(leaves_, [&](const Leaf &leaf) { return leaf.relid == relid; });
        if (found == leaves_.end())
            ereport(
                ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("\"%s\" was attached while its parent was being read", get_rel_name(relid)),
                errhint("Try again."));
        return static_cast<int>(found - leaves_.begin());
    }

    std::span<const Leaf> leaves_;
    Snapshot snapshot_;
    QueryCursor *cursor_ = nullptr;
    int leaf_ = -1; // of the next row, if there is one
    ItemPointerData tid_{};
};

const char *select_places(const Target &target)
{
    return psprintf("SELECT t.tableoid, t.ctid FROM %s t", qualified_name(target.relid()));
}

} // namespace

TupleBatch &MemberBatch::begin(int leaf)
{
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(memory_);
    if (std::exchange(leaf_, leaf) != leaf) {
        MemoryContextReset(leaf_memory_);
        in_context(leaf_memory_,
                   [&] { tuples_ = make<TupleBatch>(target_->leaves()[leaf].columns); });
    }
    tuples_->clear();
    return *tuples_;
}

Vector<const Column *> MemberBatch::key() const
{
    Vector<const Column *> key;
    for (const int index : target_->key())
        key.push_back(&column(index));
    return key;
}

Place MemberBatch::place(int row) const
{
    const TupleBatch::Tuple &tuple = tuples()[row];
    return {target_->leaves()[leaf_].relid, HeapTupleHeaderGetRawXmin(tuple.header),
            tid_at(place_of(tuple))};
}

MemberReader &read_members(const Target &target, Snapshot snapshot)
{
    if (row_security_applies(target.relid()))
        return *make<QueryReader>(target, snapshot, select_places(target), nullptr);
    return *make<ScanReader>(target, snapshot);
}

MemberReader &look_up_members(const Target &target, Snapshot snapshot, const KeyList &keys,
                              const char *condition)
{
    TextList query(" UNION ALL ");
    for (const char *join : keys.conditions())
        query.add(psprintf("%s WHERE %s AND EXISTS (SELECT FROM restock_rows r WHERE %s)",
                           select_places(target), condition, join));

    auto *rows = make<EphemeralNamedRelationData>();
    rows->md = {pstrdup("restock_rows"), InvalidOid, keys.row_type(), ENR_NAMED_TUPLESTORE,
                static_cast<double>(tuplestore_tuple_count(keys.rows()))};
    rows->reldata = keys.rows();
    QueryEnvironment *tables = create_queryEnv();
    register_ENR(tables, rows);
    return *make<QueryReader>(target, snapshot, psprintf("%s ORDER BY 1, 2", query.text()), tables);
}

} // namespace restock::dimension
