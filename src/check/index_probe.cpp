#include "check/index_probe.h"

#include "pg/catalog.h"
#include "pg/indexes.h"

extern "C" {
#include "access/relscan.h"
#include "access/stratnum.h"
#include "catalog/index.h"
}

namespace restock {

IndexProbe::IndexProbe(Oid index, std::span<const Oid> operators, Snapshot snapshot)
    : index_(index_open(index, AccessShareLock)),
      table_(table_open(index_->rd_index->indrelid, NoLock)),
      own_snapshot_(snapshot == InvalidSnapshot ? register_latest_snapshot() : InvalidSnapshot),
      scan_(index_beginscan(table_, index_, snapshot == InvalidSnapshot ? own_snapshot_ : snapshot,
                            static_cast<int>(operators.size()), 0)),
      slot_(table_slot_create(table_, nullptr)),
      keys_(allocate<ScanKeyData>(operators.size()), operators.size())
{
    for (size_t i = 0; i < operators.size(); i++) {
        int strategy = 0;
        Oid left = InvalidOid;
        Oid right = InvalidOid;
        get_op_opfamily_properties(operators[i], index_->rd_opfamily[i], false, &strategy, &left,
                                   &right);
        ScanKeyEntryInitialize(&keys_[i], 0, static_cast<AttrNumber>(i + 1), strategy, right,
                               index_->rd_indcollation[i], get_opcode(operators[i]), 0);
    }
}

void IndexProbe::start(const KeyValues &key)
{
    CHECK_FOR_INTERRUPTS();
    for (size_t i = 0; i < keys_.size(); i++) {
        keys_[i].sk_argument = key.values[i];
        keys_[i].sk_flags = key.nulls[i] ? SK_ISNULL | SK_SEARCHNULL : 0;
    }
    // An index scan keeps what it allocates, here and in next().
    in_context(context_, [&] {
        index_rescan(scan_, keys_.data(), static_cast<int>(keys_.size()), nullptr, 0);
    });
}

// A lossy index, such as an exclusion constraint's may be, also returns rows that do not match.
bool IndexProbe::recheck()
{
    if (executor_ == nullptr) {
        executor_ = CreateExecutorState();
        info_ = index_info(index_);
    }
    ResetPerTupleExprContext(executor_);
    GetPerTupleExprContext(executor_)->ecxt_scantuple = slot_;
    KeyValues found;
    FormIndexDatum(info_, slot_, executor_, found.values.data(), found.nulls.data());
    bool matches = true;
    in_context(GetPerTupleMemoryContext(executor_), [&] {
        for (size_t i = 0; i < keys_.size() && matches; i++)
            matches = !found.nulls[i] &&
                      DatumGetBool(FunctionCall2Coll(&keys_[i].sk_func, keys_[i].sk_collation,
                                                     found.values[i], keys_[i].sk_argument));
    });
    return matches;
}

TupleTableSlot *IndexProbe::next()
{
    bool found = false;
    in_context(context_, [&] {
        while (!found && index_getnext_slot(scan_, ForwardScanDirection, slot_))
            found = !scan_->xs_recheck || recheck();
    });
    return found ? slot_ : nullptr;
}

void IndexProbe::close()
{
    if (executor_ != nullptr)
        FreeExecutorState(executor_);
    ExecDropSingleTupleTableSlot(slot_);
    index_endscan(scan_);
    UnregisterSnapshot(own_snapshot_);
    index_close(index_, AccessShareLock);
    table_close(table_, NoLock);
}

Vector<Oid> conflict_operators(Relation index)
{
    Oid *exclusion = nullptr;
    if (index->rd_index->indisexclusion) {
        Oid *functions = nullptr;
        uint16 *strategies = nullptr;
        RelationGetExclusionInfo(index, &exclusion, &functions, &strategies);
    }
    Vector<Oid> operators;
    for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
        operators.push_back(exclusion != nullptr
                                ? exclusion[i]
                                : get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
                                                      index->rd_opcintype[i],
                                                      BTEqualStrategyNumber));
    return operators;
}

Vector<Oid> leaf_indexes(Oid index)
{
    Vector<Oid> leaves;
    for (const Oid member : self_and_descendants(index))
        if (get_rel_relkind(member) == RELKIND_INDEX)
            leaves.push_back(member);
    return leaves;
}

} // namespace restock
