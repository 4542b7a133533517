#include "check/source.h"

#include "check/table_source.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/roles.h"
#include "pg/types.h"

namespace restock {
namespace {

class QuerySource final : public RowSource {
public:
    QuerySource(const char *sql, const char *name)
        : cursor_(parse_query(sql), sql, QueryCursor::Sees::as_new_statement), name_(name)
    {
    }

    TupleDesc row_type() const override { return cursor_.columns(); }
    const char *name() const override { return name_; }
    void close() override { cursor_.close(); }

    bool next(RowBatch &batch) override
    {
        // Small steps, so that a batch of huge values ends early.
        const uint64 step = large_rows_ ? 1 : 16;
        size_t bytes = 0;
        const auto receive = [&](TupleTableSlot *slot) {
            // Formed anew: a stored tuple may lack columns added since.
            slot_getallattrs(slot);
            HeapTuple tuple = heap_form_tuple(row_type(), slot->tts_values, slot->tts_isnull);
            const ItemPointerData place = tid_at(rows_++);
            batch.tuples.add({tuple->t_data, tuple->t_len, ItemPointerGetBlockNumber(&place),
                              ItemPointerGetOffsetNumber(&place)});
            bytes += batch.tuples.expanded_size(batch.tuples[batch.size() - 1]);
        };
        batch.tuples.clear();
        in_context(batch.memory(), [&] {
            while (batch.size() < batch_target && bytes < batch_bytes &&
                   cursor_.fetch(step, receive) == step)
                continue;
        });
        large_rows_ = bytes > batch.size() * batch_bytes / 64;
        return batch.size() > 0;
    }

private:
    QueryCursor cursor_;
    const char *name_;
    uint64 rows_ = 0;
    bool large_rows_ = true; // until we have seen some
};

// Their values are not on the table's pages.
bool has_virtual_columns(Oid relid)
{
    Relation table = relation_open(relid, NoLock);
    bool found = false;
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        found |= compat::is_virtual(*TupleDescAttr(RelationGetDescr(table), i));
    relation_close(table, NoLock);
    return found;
}

} // namespace

RowSource *open_source(const char *source, LockBudget &locks)
{
    const char *sql = source;
    const char *name = clipped(source);
    if (const Oid relid = source_relation(source)) {
        if (has_privilege(relid, ACL_SELECT)) {
            const Vector<Oid> tree = locks.lock_tree(relid, AccessShareLock);
            CommandCounterIncrement();
            if (TableSource::can_read(tree) && !row_security_applies(relid) &&
                std::ranges::none_of(tree, has_virtual_columns))
                return make<TableSource>(tree, RegisterSnapshot(GetTransactionSnapshot()));
        }
        sql = psprintf("TABLE %s", qualified_name(relid));
        name = value_text(ObjectIdGetDatum(relid), REGCLASSOID);
    }
    RowSource *query = nullptr;
    locks.limit_waits([&] { query = make<QuerySource>(sql, name); });
    return query;
}

} // namespace restock
