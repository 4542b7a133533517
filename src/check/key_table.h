// Keys in a scratch table under a copy of their index, for the matches that only an index can find.
#pragma once

#include "check/index_probe.h"

namespace restock {

// The key's columns, then a bigint.
TupleDesc key_row_type(std::span<const Oid> types);

// Stores a key and its number in a slot of that type, and reads them back.
void store_key(TupleTableSlot *slot, const KeyValues &key, uint64 number);
uint64 load_key(TupleTableSlot *slot, KeyValues *key = nullptr);

class KeyTable {
public:
    // The operators are for find().
    KeyTable(Relation model_index, std::span<const Oid> types, std::span<const Oid> operators);

    // Returns the key's place. Nothing finds it until index() is called.
    uint64 store(const KeyValues &key, uint64 number);
    void index(uint64 place, KeyValues key);

    // Its values last until the next store() or fetch().
    KeyValues fetch(uint64 place);

    // The number of an indexed key that matches, other than `except`.
    std::optional<uint64> find(const KeyValues &key, uint64 except = UINT64_MAX);

    // Another way to search, which this table closes.
    IndexProbe &add_probe(std::span<const Oid> operators);

    void drop();

private:
    Relation table_;
    Relation index_;
    IndexInfo *info_;
    TupleTableSlot *slot_;
    Vector<IndexProbe *> probes_;
};

} // namespace restock
