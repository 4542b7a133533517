#include "mview/used_keys.h"

#include "core/key_runs.h"
#include "mview/own_table.h"

namespace restock {
namespace {

// Reads one key from the rows of one leaf.
class KeyReader {
public:
    KeyReader(Oid table, Oid leaf, std::span<const AttrNumber> columns)
    {
        for (const AttrNumber column : columns) {
            numbering_.add_column(get_atttype(table, column));
            columns_.push_back(get_attnum(leaf, get_attname(table, column, false)));
        }
        values_.resize(columns.size());
    }

    std::optional<int64> read(TupleTableSlot *row) const
    {
        for (size_t i = 0; i < columns_.size(); i++) {
            bool is_null = false;
            values_[i] = slot_getattr(row, columns_[i], &is_null);
            if (is_null)
                return std::nullopt;
        }
        return numbering_.number(values_.data());
    }

private:
    KeyNumbering numbering_;
    Vector<AttrNumber> columns_;
    Vector<Datum> values_;
};

// Adds the keys by which the leaf's rows that matter refer to the table's own dimensions.
void collect(const Survey &survey, size_t parent, Oid leaf, const PendingChanges &pending,
             std::span<KeySet *const> sets)
{
    const Vector<BaseTable> &tables = survey.definition.tables;
    Vector<KeyReader> readers;
    Vector<KeySet *> filled;
    for (size_t i = 0; i < tables.size(); i++) {
        if (tables[i].parent != static_cast<int>(parent))
            continue;
        if (get_rel_relkind(leaf) != RELKIND_RELATION) {
            sets[i]->add_everything();
            continue;
        }
        readers.push_back(KeyReader(tables[parent].relid, leaf, tables[i].parent_key));
        filled.push_back(sets[i]);
    }
    if (readers.empty())
        return;
    const KeyReader own_key(tables[parent].relid, leaf, tables[parent].key);
    scan_rows(pending.rows_of(leaf), survey.snapshot, [&](TupleTableSlot *row) {
        if (parent != 0) {
            const std::optional<int64> key = own_key.read(row);
            if (!key.has_value() || !sets[parent]->contains(*key))
                return;
        }
        for (size_t i = 0; i < readers.size(); i++)
            if (const std::optional<int64> key = readers[i].read(row))
                filled[i]->add(*key);
    });
}

} // namespace

KeyRecorder::KeyRecorder(const Survey &survey, const PendingChanges &pending)
    : survey_(survey), pending_(pending)
{
    const Vector<BaseTable> &tables = survey.definition.tables;
    for (const BaseTable &table : tables)
        sets_.push_back(table.parent < 0 ? nullptr
                                         : make<KeySet>(maintenance_memory() / tables.size()));
}

void KeyRecorder::read_fact(Oid leaf) const
{
    collect(survey_, 0, leaf, pending_, sets_);
}

void KeyRecorder::record(const PartSurvey &part) const
{
    const Vector<BaseTable> &tables = survey_.definition.tables;
    for (size_t i = 1; i < tables.size() && sets_[i] != nullptr; i++) {
        KeySet &set = *sets_[i];
        set.seal();
        if (set.empty())
            continue;
        for (const Oid leaf : survey_.leaves[i])
            collect(survey_, i, leaf, pending_, sets_);
        insert_own_row("mview_keys",
                       {Int32GetDatum(survey_.mview.id), ObjectIdGetDatum(part.part.relid),
                        Int32GetDatum(tables[i].tag), Int64GetDatum(set.low()),
                        Int64GetDatum(set.high()), set.runs()});
    }
}

void record_used_keys(const Survey &survey, const PartSurvey &part, const PendingChanges &pending)
{
    if (!survey.definition.has_fact)
        return;
    MemoryContext scratch = new_context("pg_restock used keys");
    in_context(scratch, [&] {
        const KeyRecorder recorder(survey, pending);
        for (const Oid leaf : part.leaves(Source::Role::fact))
            recorder.read_fact(leaf);
        recorder.record(part);
    });
    MemoryContextDelete(scratch);
}

bool UsedKeys::includes_any(Oid part, int32 tag, std::span<const int64> keys)
{
    if (!loaded_)
        scan_own_rows("mview_keys", Int32GetDatum(survey_.mview.id), survey_.snapshot,
                      [&](const OwnRow &row) {
                          Stored &stored = stored_.push_back(
                              {DatumGetObjectId(row[1]), DatumGetInt32(row[2]),
                               DatumGetInt64(row[3]), DatumGetInt64(row[4]), row.optional(5)});
                          if (stored.runs.has_value())
                              stored.runs = datumCopy(*stored.runs, false, -1);
                      });
    loaded_ = true;

    for (const Stored &stored : stored_) {
        if (stored.part != part || stored.tag != tag)
            continue;
        const auto first = std::lower_bound(keys.begin(), keys.end(), stored.low);
        if (first == keys.end() || *first > stored.high)
            continue;
        if (!stored.runs.has_value())
            return true;
        bytea *runs = DatumGetByteaPCopy(*stored.runs);
        const bool found = core::key_runs_intersect(
            {reinterpret_cast<uint8_t *>(VARDATA(runs)), VARSIZE(runs) - VARHDRSZ}, keys);
        pfree(runs);
        if (found)
            return true;
    }
    return false;
}

} // namespace restock
