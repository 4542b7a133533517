#include "check/key_table.h"

#include "pg/indexes.h"
#include "storage/transient.h"

extern "C" {
#include "catalog/index.h"
}

namespace restock {
namespace {

Relation create_table_for(Relation model_index, std::span<const Oid> types)
{
    Relation place = table_open(model_index->rd_index->indrelid, NoLock);
    Relation table = create_scratch_table(key_row_type(types), place);
    table_close(place, NoLock);
    return table;
}

} // namespace

TupleDesc key_row_type(std::span<const Oid> types)
{
    TupleDesc columns = CreateTemplateTupleDesc(static_cast<int>(types.size()) + 1);
    for (int i = 0; i < columns->natts; i++)
        TupleDescInitEntry(columns, static_cast<AttrNumber>(i + 1), psprintf("c%d", i),
                           i < std::ssize(types) ? types[i] : INT8OID, -1, 0);
    return columns;
}

void store_key(TupleTableSlot *slot, const KeyValues &key, uint64 number)
{
    const int keys = slot->tts_tupleDescriptor->natts - 1;
    ExecClearTuple(slot);
    std::copy_n(key.values.begin(), keys, slot->tts_values);
    std::copy_n(key.nulls.begin(), keys, slot->tts_isnull);
    slot->tts_values[keys] = UInt64GetDatum(number);
    slot->tts_isnull[keys] = false;
    ExecStoreVirtualTuple(slot);
}

uint64 load_key(TupleTableSlot *slot, KeyValues *key)
{
    const int keys = slot->tts_tupleDescriptor->natts - 1;
    slot_getallattrs(slot);
    if (key != nullptr) {
        std::copy_n(slot->tts_values, keys, key->values.begin());
        std::copy_n(slot->tts_isnull, keys, key->nulls.begin());
    }
    return DatumGetUInt64(slot->tts_values[keys]);
}

KeyTable::KeyTable(Relation model_index, std::span<const Oid> types, std::span<const Oid> operators)
    : table_(create_table_for(model_index, types)),
      index_(create_scratch_index(table_, model_index)), info_(index_info(index_)),
      slot_(table_slot_create(table_, nullptr))
{
    add_probe(operators);
}

IndexProbe &KeyTable::add_probe(std::span<const Oid> operators)
{
    // Every row is ours, and none is ever deleted.
    return *probes_.push_back(make<IndexProbe>(RelationGetRelid(index_), operators, SnapshotAny));
}

uint64 KeyTable::store(const KeyValues &key, uint64 number)
{
    store_key(slot_, key, number);
    simple_table_tuple_insert(table_, slot_);
    return place_at(slot_->tts_tid);
}

void KeyTable::index(uint64 place, KeyValues key)
{
    ItemPointerData tid = tid_at(place);
    index_insert(index_, key.values.data(), key.nulls.data(), &tid, table_, UNIQUE_CHECK_NO, false,
                 info_);
}

KeyValues KeyTable::fetch(uint64 place)
{
    ItemPointerData tid = tid_at(place);
    if (!table_tuple_fetch_row_version(table_, &tid, SnapshotAny, slot_))
        elog(ERROR, "a stored key has gone");
    KeyValues key;
    load_key(slot_, &key);
    return key;
}

std::optional<uint64> KeyTable::find(const KeyValues &key, uint64 except)
{
    probes_[0]->start(key);
    while (TupleTableSlot *match = probes_[0]->next())
        if (const uint64 number = load_key(match); number != except)
            return number;
    return std::nullopt;
}

void KeyTable::drop()
{
    for (IndexProbe *probe : probes_)
        probe->close();
    ExecDropSingleTupleTableSlot(slot_);
    const Oid relid = RelationGetRelid(table_);
    index_close(index_, NoLock);
    table_close(table_, NoLock);
    drop_transient(relid);
}

} // namespace restock
