#include "storage/btree_keys.h"

#include "pg/indexes.h"
#include "pg/types.h"
#include "storage/sorter.h"

extern "C" {
#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "port/pg_bswap.h"
#include "utils/uuid.h"
}

namespace restock {
namespace {

constexpr uint32 sign_bit = 1U << 31;
constexpr size_t uuid_words = UUID_LEN / sizeof(uint32);

} // namespace

BtreeKeys *BtreeKeys::plan(Relation heap, Relation index)
{
    const int count = IndexRelationGetNumberOfKeyAttributes(index);
    if (index->rd_rel->relam != BTREE_AM_OID || IndexRelationGetNumberOfAttributes(index) > count ||
        has_expressions(index) || has_predicate(index) ||
        RelationGetNumberOfBlocks(heap) > UINT32_MAX >> offset_bits)
        return nullptr;

    auto *keys = make<BtreeKeys>();
    keys->index_ = index;
    keys->uuids_ = allocate<char>(size_t{UUID_LEN} * count);
    for (int i = 0; i < count; i++) {
        const int column = index->rd_index->indkey.values[i] - 1;
        // The type "name" is indexed in another form than it is stored.
        if (TupleDescAttr(RelationGetDescr(index), i)->attlen !=
            TupleDescAttr(RelationGetDescr(heap), column)->attlen)
            return nullptr;

        Coding coding = Coding::dictionary;
        if (is_builtin(index->rd_opfamily[i])) {
            if (integer_family(index->rd_opcintype[i]) != IntegerFamily::none)
                coding = get_typlen(index->rd_opcintype[i]) == sizeof(int64)
                             ? Coding::wide_integer
                             : Coding::narrow_integer;
            else if (index->rd_opcintype[i] == UUIDOID)
                coding = Coding::uuid;
        }
        const int16 options = index->rd_indoption[i];
        keys->keys_.push_back({coding, column, (options & INDOPTION_DESC) != 0 ? ~0U : 0,
                               (options & INDOPTION_NULLS_FIRST) != 0, false, 0, nullptr});
    }
    keys->lay_out();
    return keys->fits() ? keys : nullptr;
}

size_t BtreeKeys::words_of(Coding coding)
{
    return coding == Coding::uuid ? uuid_words : (coding == Coding::wide_integer ? 2 : 1);
}

void BtreeKeys::lay_out()
{
    key_words_ = 0;
    for (Key &key : keys_) {
        key.word = key_words_ + (key.nullable ? 1 : 0);
        key_words_ = key.word + words_of(key.coding);
        fixed_width_ &= key.coding != Coding::dictionary;
    }
}

size_t BtreeKeys::dictionaries() const
{
    return std::ranges::count_if(keys_,
                                 [](const Key &key) { return key.coding == Coding::dictionary; });
}

void BtreeKeys::begin_dictionaries(size_t memory_each)
{
    for (size_t i = 0; i < keys_.size(); i++)
        if (keys_[i].coding == Coding::dictionary)
            keys_[i].dictionary =
                make<Dictionary>(*TupleDescAttr(RelationGetDescr(index_), i), memory_each);
}

bool BtreeKeys::learn(TupleBatch &batch)
{
    widen_for_nulls(batch);
    return fits() && std::ranges::all_of(keys_, [&](const Key &key) {
               return !key.dictionary ||
                      key.dictionary->add(batch.column(key.column), batch.size());
           });
}

bool BtreeKeys::rank()
{
    for (size_t i = 0; i < keys_.size(); i++) {
        if (keys_[i].dictionary == nullptr)
            continue;
        SortSupportData order = Dictionary::order_under(index_->rd_indcollation[i]);
        order.ssup_attno = static_cast<AttrNumber>(i + 1);
        PrepareSortSupportFromIndexRel(index_, BTLessStrategyNumber, &order);
        if (!keys_[i].dictionary->rank(order))
            return false;
    }
    // Leaves room on a page for several tuples and a high key.
    return largest_tuple() <= BLCKSZ / 8;
}

bool BtreeKeys::widen_for_nulls(TupleBatch &batch)
{
    bool widened = false;
    for (Key &key : keys_) {
        if (!key.nullable && batch.column(key.column).has_nulls)
            key.nullable = widened = true;
    }
    if (widened)
        lay_out();
    return widened;
}

void BtreeKeys::encode_key(const Key &key, const Column &column, int rows, uint32 *entries) const
{
    const size_t stride = key_words_ + 1;
    const uint32 invert = key.invert;
    uint32 *out = entries + key.word;
    switch (key.coding) {
    case Coding::narrow_integer:
        for (int row = 0; row < rows; row++)
            out[row * stride] = static_cast<uint32>(column.values[row]) ^ sign_bit ^ invert;
        break;
    case Coding::wide_integer:
        for (int row = 0; row < rows; row++)
            put_wide(out + row * stride,
                     column.values[row] ^ (uint64{sign_bit ^ invert} << 32 | invert));
        break;
    case Coding::uuid:
        for (int row = 0; row < rows; row++) {
            std::array<uint32, uuid_words> words{};
            if (!column.nulls[row])
                memcpy(words.data(), DatumGetPointer(column.values[row]), UUID_LEN);
            for (size_t i = 0; i < uuid_words; i++)
                out[row * stride + i] = pg_ntoh32(words[i]) ^ invert;
        }
        break;
    case Coding::dictionary:
        key.dictionary->encode(column, rows, out, stride);
        for (int row = 0; row < rows; row++)
            out[row * stride] ^= invert;
        break;
    }
    // A NULL's value words are all alike, since its Datum is 0.
    if (key.nullable)
        for (int row = 0; row < rows; row++)
            entries[row * stride + key.word - 1] = column.nulls[row] != key.nulls_first ? 1 : 0;
}

void BtreeKeys::encode(TupleBatch &batch, uint32 *entries) const
{
    const int rows = batch.size();
    for (const Key &key : keys_)
        encode_key(key, batch.column(key.column), rows, entries);
    const size_t stride = key_words_ + 1;
    uint32 *positions = entries + key_words_;
    for (int row = 0; row < rows; row++)
        positions[row * stride] = batch[row].block << offset_bits | batch[row].offset;
}

bool BtreeKeys::is_null(const Key &key, const uint32 *entry)
{
    return key.nullable && (entry[key.word - 1] != 0) != key.nulls_first;
}

bool BtreeKeys::has_null(const uint32 *entry) const
{
    for (const Key &key : keys_)
        if (is_null(key, entry))
            return true;
    return false;
}

// A uuid is written to the space given.
inline Datum BtreeKeys::decode_key(const Key &key, const uint32 *entry, char *uuid)
{
    const uint32 *words = entry + key.word;
    switch (key.coding) {
    case Coding::narrow_integer:
        return Int32GetDatum(static_cast<int32>(words[0] ^ sign_bit ^ key.invert));
    case Coding::wide_integer:
        return get_wide(words) ^ (uint64{sign_bit ^ key.invert} << 32 | key.invert);
    case Coding::uuid:
        for (size_t i = 0; i < uuid_words; i++) {
            const uint32 word = pg_hton32(words[i] ^ key.invert);
            memcpy(uuid + i * sizeof word, &word, sizeof word);
        }
        return PointerGetDatum(uuid);
    default:
        return key.dictionary->value(words[0] ^ key.invert);
    }
}

void BtreeKeys::decode(const uint32 *entry, Datum *values, bool *nulls) const
{
    for (size_t i = 0; i < keys_.size(); i++) {
        nulls[i] = is_null(keys_[i], entry);
        values[i] = nulls[i] ? 0 : decode_key(keys_[i], entry, uuids_ + i * UUID_LEN);
    }
}

size_t BtreeKeys::form(const uint32 *entry, IndexTuple tuple) const
{
    TupleDesc columns = RelationGetDescr(index_);
    if (!fixed_width_ || has_null(entry)) {
        std::array<Datum, INDEX_MAX_KEYS> values;
        std::array<bool, INDEX_MAX_KEYS> nulls;
        decode(entry, values.data(), nulls.data());
        IndexTuple formed = index_form_tuple(columns, values.data(), nulls.data());
        memcpy(tuple, formed, IndexTupleSize(formed));
        pfree(formed);
        return IndexTupleSize(tuple);
    }

    char *data = reinterpret_cast<char *>(tuple);
    size_t size = MAXALIGN(sizeof(IndexTupleData));
    for (size_t i = 0; i < keys_.size(); i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(columns, i);
        size = att_align_nominal(size, column.attalign);
        const Datum value = decode_key(keys_[i], entry, data + size);
        if (column.attbyval)
            store_att_byval(data + size, value, column.attlen);
        size += column.attlen;
    }
    tuple->t_info = MAXALIGN(size);
    return MAXALIGN(size);
}

size_t BtreeKeys::largest_tuple() const
{
    size_t size = IndexInfoFindDataOffset(INDEX_NULL_MASK);
    for (const Key &key : keys_)
        size += MAXALIGN(key.dictionary ? VARHDRSZ + key.dictionary->longest()
                                        : words_of(key.coding) * sizeof(uint32));
    return size;
}

} // namespace restock
