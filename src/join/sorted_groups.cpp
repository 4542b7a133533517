#include "join/groups.h"

#include "join/row_sort.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "parser/parse_oper.h"
#include "utils/tuplestore.h"
}

namespace restock::join {
namespace {

// A row is the sparse cells, a hash of the keys that have no order, and the position. Keys with
// the same hash come out of the sort mixed; all but the first are set aside and read again.
class SortedGroups final : public Groups {
public:
    SortedGroups(const JoinLayout &layout, size_t memory)
        : width_(layout.width(sparse_side)),
          columns_(layout.row_type(sparse_side, layout.cells[sparse_side], 3)), sort_(columns_),
          taken_(sort_.make_output_slot()), ahead_(sort_.make_output_slot())
    {
        for (int i = 0; i < layout.key_count(); i++)
            add_key(i);
        if (has_unordered_key_) {
            sort_.add_key(hash_column(), Int4LessOperator, InvalidOid, false);
            set_aside_ = tuplestore_begin_heap(false, false, kilobytes(0));
            replay_ = tuplestore_begin_heap(false, false, kilobytes(0));
        }
        sort_.add_key(position_column(), Int4LessOperator, InvalidOid, false);
        sort_.begin(memory);
    }

    Groups *add(const Datum *values, const bool *nulls, Position position) override
    {
        std::copy_n(values, width_, sort_.values());
        std::copy_n(nulls, width_, sort_.nulls());
        sort_.values()[hash_column()] = has_unordered_key_ ? hash(values, nulls) : 0;
        sort_.values()[position_column()] = Int32GetDatum(position);
        sort_.nulls()[hash_column()] = sort_.nulls()[position_column()] = false;
        sort_.put();
        return this;
    }

    void finish() override
    {
        tuplesort_performsort(sort_.state());
        fetch();
    }

    bool next_partition(Cell *row) override
    {
        while (in_partition_)
            step();
        if (set_aside_ != nullptr && tuplestore_tuple_count(set_aside_) > 0) {
            // The row that ended the partition goes after them. It was the last of any replay.
            if (!TupIsNull(ahead_))
                tuplestore_puttupleslot(set_aside_, ahead_);
            tuplestore_clear(replay_);
            std::swap(set_aside_, replay_);
            fetch();
        }
        if (TupIsNull(ahead_))
            return false;
        in_partition_ = true;
        position_ = DatumGetInt32(ahead_->tts_values[position_column()]);
        copy_cells(ahead_, keys_.size(), row);
        return true;
    }

    // Equal keys can differ, as 1.0 and 1.00 do, so a match brings its own.
    void take(Cell *row) override
    {
        step();
        copy_cells(taken_, width_, row);
    }

    const char *method() const override { return "sort"; }

    void close() override
    {
        tuplesort_end(sort_.state());
        if (has_unordered_key_) {
            tuplestore_end(set_aside_);
            tuplestore_end(replay_);
        }
    }

private:
    struct Key {
        FmgrInfo equal;
        FmgrInfo hash;
        Oid collation;
        bool ordered;
    };
    enum class Likeness { same, same_hash, different };

    int hash_column() const { return width_; }
    int position_column() const { return width_ + 1; }

    void add_key(int i)
    {
        const FormData_pg_attribute &column = *TupleDescAttr(columns_, i);
        Oid less = InvalidOid;
        Oid equal = InvalidOid;
        get_sort_group_operators(column.atttypid, false, true, false, &less, &equal, nullptr,
                                 nullptr);
        Key &key = keys_.push_back({{}, {}, column.attcollation, OidIsValid(less)});
        fmgr_info(get_opcode(equal), &key.equal);
        if (key.ordered) {
            sort_.add_key(i, less, key.collation, false);
            return;
        }
        RegProcedure hash = InvalidOid;
        if (!get_op_hash_functions(equal, &hash, nullptr))
            elog(ERROR, "could not find hash function for operator %u", equal);
        fmgr_info(hash, &key.hash);
        has_unordered_key_ = true;
    }

    Datum hash(const Datum *values, const bool *nulls)
    {
        uint32 result = 0;
        in_context(scratch_, [&] {
            for (size_t i = 0; i < keys_.size(); i++)
                if (Key &key = keys_[i]; !key.ordered && !nulls[i])
                    result = std::rotl(result, 1) ^
                             DatumGetUInt32(FunctionCall1Coll(&key.hash, key.collation, values[i]));
        });
        MemoryContextReset(scratch_);
        return Int32GetDatum(static_cast<int32>(result));
    }

    Likeness compare() const
    {
        if (taken_->tts_values[hash_column()] != ahead_->tts_values[hash_column()])
            return Likeness::different;
        Likeness likeness = Likeness::same;
        for (size_t i = 0; i < keys_.size(); i++) {
            Key &key = keys_[i];
            const bool same =
                taken_->tts_isnull[i] || ahead_->tts_isnull[i]
                    ? taken_->tts_isnull[i] == ahead_->tts_isnull[i]
                    : DatumGetBool(FunctionCall2Coll(&key.equal, key.collation,
                                                     taken_->tts_values[i], ahead_->tts_values[i]));
            if (!same && key.ordered)
                return Likeness::different;
            if (!same)
                likeness = Likeness::same_hash;
        }
        return likeness;
    }

    bool fetch()
    {
        CHECK_FOR_INTERRUPTS();
        bool found = false;
        in_context(context_, [&] {
            found = (replay_ != nullptr && tuplestore_gettupleslot(replay_, true, true, ahead_)) ||
                    tuplesort_gettupleslot(sort_.state(), true, true, ahead_, nullptr);
        });
        if (found)
            slot_getallattrs(ahead_);
        return found;
    }

    void step()
    {
        std::swap(taken_, ahead_);
        in_partition_ = false;
        while (fetch()) {
            Likeness likeness{};
            in_context(scratch_, [&] { likeness = compare(); });
            MemoryContextReset(scratch_);
            in_partition_ = likeness == Likeness::same;
            if (likeness != Likeness::same_hash)
                break;
            tuplestore_puttupleslot(set_aside_, ahead_);
        }
        position_ = in_partition_ ? DatumGetInt32(ahead_->tts_values[position_column()]) : no_match;
    }

    static void copy_cells(const TupleTableSlot *slot, size_t count, Cell *row)
    {
        for (size_t i = 0; i < count; i++)
            row[i] = {slot->tts_values[i], slot->tts_isnull[i]};
    }

    MemoryContext context_ = CurrentMemoryContext;
    MemoryContext scratch_ = new_context("partition join comparison");
    int width_;
    TupleDesc columns_;
    RowSort sort_;
    Vector<Key> keys_;
    bool has_unordered_key_ = false;
    Tuplestorestate *set_aside_ = nullptr;
    Tuplestorestate *replay_ = nullptr;
    TupleTableSlot *taken_;
    TupleTableSlot *ahead_;
    bool in_partition_ = false;
};

} // namespace

Groups *sorted_groups(const JoinLayout &layout, size_t memory)
{
    return make<SortedGroups>(layout, memory);
}

} // namespace restock::join
