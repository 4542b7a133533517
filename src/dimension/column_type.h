// When two values of a column are the same.
#pragma once

#include "pg/types.h"
#include "storage/batch.h"

namespace restock::dimension {

// Values compare as in EXCEPT: by the type's default equality, under the column's collation. Those
// of a type that has none compare by their bytes.
class ColumnType {
public:
    explicit ColumnType(const FormData_pg_attribute &column);

    // Without domains.
    Oid type() const { return type_; }
    int32 typmod() const { return typmod_; }

    bool equal(Datum a, Datum b) const
    {
        return have_same_bytes(a, b) ||
               (OidIsValid(equality()) &&
                DatumGetBool(FunctionCall2Coll(&equal_, column_->attcollation, a, b)));
    }

    // Sets differs[b_rows[i]] where a[i] is distinct from b[b_rows[i]].
    void find_differences(const Column &a, const Column &b, Rows b_rows, bool *differs) const;

    // For a column of the key. False if the type cannot be hashed.
    bool prepare_hash();

    // Mixes each row's value into hashes[row].
    void hash(const Column &column, Rows rows, uint64 *hashes) const;

    // "left = right", whatever the search_path.
    const char *equality_sql(const char *left, const char *right) const;

private:
    // Looked up on first use, since few columns of a small feed differ. InvalidOid if there is
    // none.
    Oid equality() const;

    bool have_same_bytes(Datum a, Datum b) const
    {
        if (column_->attbyval)
            return a == b;
        if (column_->attlen == -1 && is_plain_varlena(a) && is_plain_varlena(b))
            return varlena_bytes(a) == varlena_bytes(b);
        return datum_image_eq(a, b, false, column_->attlen);
    }

    const FormData_pg_attribute *column_;
    int32 typmod_;
    Oid type_;
    MemoryContext context_ = CurrentMemoryContext;
    mutable std::optional<Oid> equality_;
    mutable FmgrInfo equal_{};
    mutable FmgrInfo hash_{};
};

} // namespace restock::dimension
