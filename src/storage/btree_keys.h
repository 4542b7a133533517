// A B-tree's keys as words that sort in the index's order, and back.
#pragma once

#include "storage/dictionary.h"

#include "core/radix_sort.h"

extern "C" {
#include "access/itup.h"
}

namespace restock {

// An entry is the key's words, then the row's block and offset in one word.
class BtreeKeys {
public:
    // nullptr for an index that only the server can build.
    static BtreeKeys *plan(Relation heap, Relation index);

    core::EntryShape shape() const { return {key_words_ + 1, key_words_}; }

    // Dictionary columns need to see every row before any is encoded. The three calls that return
    // false when they fail leave the index to the server.
    size_t dictionaries() const;
    void begin_dictionaries(size_t memory_each);
    bool learn(TupleBatch &batch);
    bool rank();

    // Columns are taken to have no NULLs until one appears. Then this returns true, the shape has
    // grown, and encoding starts again.
    bool widen_for_nulls(TupleBatch &batch);
    bool fits() const { return key_words_ < core::max_entry_words; }

    void encode(TupleBatch &batch, uint32 *entries) const;

    bool has_null(const uint32 *entry) const;
    void decode(const uint32 *entry, Datum *values, bool *nulls) const;

    // Writes the key as an index tuple with no TID, into zeroed memory; returns its size.
    size_t form(const uint32 *entry, IndexTuple tuple) const;
    size_t largest_tuple() const;

    static ItemPointerData tid(uint32 position)
    {
        ItemPointerData tid;
        ItemPointerSet(&tid, position >> offset_bits, position & ((1U << offset_bits) - 1));
        return tid;
    }

private:
    static constexpr int offset_bits = std::bit_width(unsigned{MaxHeapTuplesPerPage});

    enum class Coding { narrow_integer, wide_integer, uuid, dictionary };
    struct Key {
        Coding coding;
        int column;
        uint32 invert; // all ones for DESC
        bool nulls_first;
        bool nullable;
        size_t word; // of the value; the null flag, if any, is the one before
        Dictionary *dictionary;
    };

    static size_t words_of(Coding coding);
    void lay_out();
    void encode_key(const Key &key, const Column &column, int rows, uint32 *entries) const;
    static bool is_null(const Key &key, const uint32 *entry);
    static Datum decode_key(const Key &key, const uint32 *entry, char *uuid);

    Relation index_ = nullptr;
    Vector<Key> keys_;
    size_t key_words_ = 0;
    bool fixed_width_ = true;
    char *uuids_ = nullptr;
};

} // namespace restock
