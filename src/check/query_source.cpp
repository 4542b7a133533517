#include "check/source.h"

#include "pg/names.h"
#include "pg/query.h"
#include "pg/roles.h"

namespace restock {
namespace {

class QuerySource final : public Source {
public:
    QuerySource(const char *sql, const char *name) : cursor_(parse_query(sql), sql), name_(name) {}

    TupleDesc row_type() const override { return cursor_.columns(); }
    const char *name() const override { return name_; }
    void close() override { cursor_.close(); }

    bool next(RowBatch &batch) override
    {
        // Small steps, so that a batch of huge values ends early.
        constexpr uint64 step = 32;
        constexpr size_t batch_bytes = size_t{1} << 20;
        size_t bytes = 0;
        const auto receive = [&](TupleTableSlot *slot) {
            // Formed anew: a stored tuple may lack columns added since.
            slot_getallattrs(slot);
            HeapTuple tuple = heap_form_tuple(row_type(), slot->tts_values, slot->tts_isnull);
            const ItemPointerData place = tid_at(rows_++);
            batch.tuples.add({tuple->t_data, tuple->t_len, ItemPointerGetBlockNumber(&place),
                              ItemPointerGetOffsetNumber(&place)});
            bytes += tuple->t_len;
        };
        batch.tuples.clear();
        in_context(batch.memory(), [&] {
            while (batch.size() < batch_target && bytes < batch_bytes &&
                   cursor_.fetch(step, receive) == step)
                continue;
        });
        return batch.size() > 0;
    }

private:
    QueryCursor cursor_;
    const char *name_;
    uint64 rows_ = 0;
};

} // namespace

Source *open_source(const char *source, LockBudget &locks)
{
    const Oid relid = source_relation(source);
    if (!OidIsValid(relid))
        return make<QuerySource>(source, clipped(source));

    if (has_privilege(relid, ACL_SELECT)) {
        const Vector<Oid> tree = locks.lock_tree(relid, AccessShareLock);
        if (TableSource::can_read(tree) && !row_security_applies(relid)) {
            CommandCounterIncrement();
            PushCopiedSnapshot(GetActiveSnapshot());
            UpdateActiveSnapshotCommandId();
            Snapshot snapshot = RegisterSnapshot(GetActiveSnapshot());
            PopActiveSnapshot();
            return make<TableSource>(tree, snapshot);
        }
    }
    return make<QuerySource>(
        psprintf("TABLE %s", qualified_name(relid)),
        DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relid))));
}

} // namespace restock
