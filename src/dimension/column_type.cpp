#include "dimension/column_type.h"

#include "core/hash.h"

extern "C" {
#include "utils/typcache.h"
}

namespace restock::dimension {

ColumnType::ColumnType(const FormData_pg_attribute &column)
    : column_(&column), typmod_(column.atttypmod),
      type_(getBaseTypeAndTypmod(column.atttypid, &typmod_))
{
}

Oid ColumnType::equality() const
{
    if (!equality_) {
        const Oid found = lookup_type_cache(type_, TYPECACHE_EQ_OPR)->eq_opr;
        if (OidIsValid(found))
            fmgr_info_cxt(get_opcode(found), &equal_, context_);
        equality_ = found;
    }
    return *equality_;
}

bool ColumnType::prepare_hash()
{
    const Oid hash = lookup_type_cache(type_, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC)->hash_proc;
    if (!OidIsValid(equality()) || !OidIsValid(hash))
        return false;
    fmgr_info(hash, &hash_);
    return true;
}

void ColumnType::find_differences(const Column &a, const Column &b, Rows b_rows,
                                  bool *differs) const
{
    const bool any_nulls = a.has_nulls || b.has_nulls;
    for (size_t i = 0; i < b_rows.size(); i++) {
        const int row = b_rows[i];
        if (any_nulls && (a.nulls[i] || b.nulls[row]))
            differs[row] |= a.nulls[i] != b.nulls[row];
        else if (!equal(a.values[i], b.values[row]))
            differs[row] = true;
    }
}

void ColumnType::hash(const Column &column, Rows rows, uint64 *hashes) const
{
    const auto mix_in = [&](auto &&hash_of) {
        for (const int row : rows)
            hashes[row] = core::mix_hash(
                hashes[row], column.nulls[row] ? UINT64_MAX / 3 : hash_of(column.values[row]));
    };
    const Oid collation = column_->attcollation;
    if (integer_family(type()) != IntegerFamily::none)
        mix_in([](Datum value) { return value; });
    else if (hash_.fn_oid == F_HASHTEXT && get_collation_isdeterministic(collation))
        mix_in([&](Datum value) { return core::hash_bytes(value_image(value, *column_)); });
    else
        mix_in([&](Datum value) {
            return DatumGetUInt32(FunctionCall1Coll(&hash_, collation, value));
        });
}

const char *ColumnType::equality_sql(const char *left, const char *right) const
{
    StringInfoData sql;
    initStringInfo(&sql);
    generate_operator_clause(&sql, left, column_->atttypid, equality(), right, type());
    return sql.data;
}

} // namespace restock::dimension
