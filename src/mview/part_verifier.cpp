#include "mview/part_verifier.h"

#include "mview/table_sink.h"
#include "pg/types.h"

extern "C" {
#include "utils/numeric.h"
}

namespace restock {

namespace {

// Compares two sets of rows in constant memory, by the sums of their rows' 128-bit hashes.
class PartVerifier final : public TableSink {
public:
    PartVerifier(const Survey &survey, const History *history) : TableSink(survey, history) {}

    void finish(const Part &part)
    {
        for (const Oid leaf : part.leaves)
            scan_stored(leaf, [&](TupleTableSlot *row, bool is_history) {
                if (!is_history)
                    add_to(stored_, row);
            });
        if (stored_ != computed_)
            ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                    errmsg("materialized view \"%s\" does not match its query",
                           RelationGetRelationName(view_)),
                    stored_.rows == computed_.rows
                        ? errdetail("\"%s\" has the right number of rows, with other values.",
                                    get_rel_name(part.relid))
                        : errdetail("\"%s\" has %llu rows, and the query gives %llu.",
                                    get_rel_name(part.relid), stored_.rows, computed_.rows),
                    errhint("Refresh the view."));
        table_close(view_, NoLock);
    }

private:
    struct Digest {
        unsigned long long rows = 0;
        std::array<uint64, 2> sums{};
        bool operator==(const Digest &) const = default;
    };

    void add_computed(TupleTableSlot *row, int32 /*mask*/) override { add_to(computed_, row); }

    // As text, which every type has. Trailing zeros of a numeric do not count.
    void add_to(Digest &digest, TupleTableSlot *row) const
    {
        std::array<uint64, 2> hashes{1, 2};
        for (const AttrNumber column : survey_.columns) {
            const Oid type = TupleDescAttr(row->tts_tupleDescriptor, column - 1)->atttypid;
            const Datum value = row->tts_values[column - 1];
            const bool is_null = row->tts_isnull[column - 1];
            const char *text = is_null              ? ""
                               : type == NUMERICOID ? numeric_normalize(DatumGetNumeric(value))
                                                    : value_text(value, type);
            for (uint64 &hash : hashes)
                hash = hash_text(hash + (is_null ? 1 : 0), text);
        }
        digest.rows++;
        digest.sums[0] += hashes[0];
        digest.sums[1] += hashes[1];
    }

    Digest stored_;
    Digest computed_;
};

} // namespace

void verify_part(const Survey &survey, PartSurvey &part, const History *history,
                 const PendingChanges &pending)
{
    in_scratch_context("pg_restock verification", [&] {
        PartVerifier verifier(survey, history);
        compute_part(survey, part, pending, verifier);
        verifier.finish(part.part);
    });
}

} // namespace restock
