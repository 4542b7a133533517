#include "mview/keys.h"

#include "core/key_runs.h"
#include "pg/types.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "common/hashfn.h"
#include "utils/typcache.h"
}

namespace restock {
namespace {

TypeCacheEntry *hashing_of(Oid type)
{
    return lookup_type_cache(getBaseType(type),
                             TYPECACHE_HASH_OPFAMILY | TYPECACHE_HASH_EXTENDED_PROC_FINFO);
}

} // namespace

bool KeyNumbering::respects(const OpExpr *comparison, Oid left_type, Oid right_type)
{
    const Oid collation = comparison->inputcollid;
    if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
        return false;
    const auto hashes = [&](Oid type) {
        const TypeCacheEntry *entry = hashing_of(type);
        // An array or a row may hide a nondeterministic collation.
        return OidIsValid(entry->hash_extended_proc) && !IsPolymorphicType(entry->hash_opintype) &&
               entry->hash_opintype != RECORDOID &&
               op_in_opfamily(comparison->opno, entry->hash_opf);
    };
    return hashes(left_type) && hashes(right_type);
}

void KeyNumbering::add_column(Oid type)
{
    TypeCacheEntry *entry = hashing_of(type);
    if (!OidIsValid(entry->hash_extended_proc))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("could not identify a hash function for type %s", format_type_be(type)));
    columns_.push_back({entry->type_id, &entry->hash_extended_proc_finfo});
}

int64 KeyNumbering::number(const Datum *values) const
{
    uint64 combined = 0;
    for (size_t i = 0; i < columns_.size(); i++) {
        int64 part = 0;
        switch (columns_[i].type) {
        case INT2OID:
            part = DatumGetInt16(values[i]);
            break;
        case INT4OID:
        case DATEOID:
            part = DatumGetInt32(values[i]);
            break;
        case INT8OID:
            part = DatumGetInt64(values[i]);
            break;
        default:
            part = DatumGetInt64(
                FunctionCall2Coll(columns_[i].hash, C_COLLATION_OID, values[i], Int64GetDatum(0)));
        }
        combined = combined * UINT64CONST(0x9E3779B97F4A7C15) + static_cast<uint64>(part);
    }
    return static_cast<int64>(combined);
}

KeyReader::KeyReader(Oid table, Oid leaf, std::span<const AttrNumber> columns)
{
    for (const AttrNumber column : columns) {
        FormData_pg_attribute &type = types_.push_back({});
        type.atttypid = getBaseType(get_atttype(table, column));
        get_typlenbyval(type.atttypid, &type.attlen, &type.attbyval);
        numbering_.add_column(type.atttypid);
        columns_.push_back(get_attnum(leaf, get_attname(table, column, false)));
    }
    values_.resize(columns.size());
    initStringInfo(&image_);
}

bool KeyReader::read(TupleTableSlot *row)
{
    for (size_t i = 0; i < columns_.size(); i++) {
        bool is_null = false;
        values_[i] = slot_getattr(row, columns_[i], &is_null);
        if (is_null)
            return false;
    }
    return true;
}

std::string_view KeyReader::image()
{
    const auto is_integer = [&](size_t i) {
        return integer_family(types_[i].atttypid) != IntegerFamily::none;
    };
    if (types_.size() == 1 && is_integer(0))
        return value_image(values_[0], types_[0]);
    resetStringInfo(&image_);
    for (size_t i = 0; i < types_.size(); i++) {
        // Integers of any width compare by their Datum; real and double precision do not.
        const std::string_view bytes = value_image(values_[i], types_[i]);
        const int form = is_integer(i)        ? 0
                         : types_[i].attbyval ? -types_[i].attlen
                                              : static_cast<int>(bytes.size());
        appendBinaryStringInfoNT(&image_, reinterpret_cast<const char *>(&form), sizeof form);
        appendBinaryStringInfoNT(&image_, bytes.data(), static_cast<int>(bytes.size()));
    }
    return {image_.data, static_cast<size_t>(image_.len)};
}

KeySet::KeySet(size_t memory)
    : recent_(allocate<int64>(size_t{1} << recent_bits)),
      limit_(std::clamp<size_t>(memory / sizeof(int64) / 2, 1024, MaxAllocSize / 32))
{
    // No key is found in a slot that has not been used: it belongs to another.
    for (int64 slot = 0; slot < 1 << recent_bits; slot++)
        recent_[slot] = slot + 1;
}

void KeySet::add(int64 key)
{
    int64 &recent = recent_[key & ((1 << recent_bits) - 1)];
    if (recent == key)
        return;
    recent = key;
    low_ = std::min(low_, key);
    high_ = std::max(high_, key);
    if (!exact_)
        return;
    keys_.push_back(key);
    if (keys_.size() == limit_) {
        seal();
        exact_ = keys_.size() <= limit_ / 2;
    }
}

void KeySet::add_everything()
{
    exact_ = false;
    low_ = PG_INT64_MIN;
    high_ = PG_INT64_MAX;
}

void KeySet::seal()
{
    std::sort(keys_.begin(), keys_.end());
    keys_.resize(std::unique(keys_.begin(), keys_.end()) - keys_.begin());
}

bool KeySet::contains(int64 key) const
{
    return key >= low_ && key <= high_ &&
           (!exact_ || std::binary_search(keys_.begin(), keys_.end(), key));
}

std::optional<Datum> KeySet::runs() const
{
    if (!exact_)
        return std::nullopt;
    const size_t size = VARHDRSZ + core::encode_key_runs(keys_, nullptr);
    auto *runs = static_cast<bytea *>(palloc(size));
    SET_VARSIZE(runs, size);
    core::encode_key_runs(keys_, reinterpret_cast<uint8_t *>(VARDATA(runs)));
    return PointerGetDatum(runs);
}

} // namespace restock
