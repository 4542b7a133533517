#include "mview/used_keys.h"

#include "core/key_runs.h"
#include "mview/lossless.h"
#include "mview/own_table.h"

namespace restock {

KeyRecorder::KeyRecorder(const Survey &survey, const PendingChanges &pending, JoinSet to_check)
    : survey_(survey), pending_(pending)
{
    const Vector<BaseTable> &tables = survey.definition.tables;
    const size_t memory = maintenance_memory() / (tables.size() + std::popcount(to_check));
    for (size_t i = 0; i < tables.size(); i++) {
        sets_.push_back(tables[i].parent < 0 ? nullptr : make<KeySet>(memory));
        checks_.push_back((to_check & join_bit(i)) == 0 ? nullptr : make<MatchCheck>(memory));
    }
}

// Notes the keys by which the leaf's rows that matter refer to the table's own dimensions.
void KeyRecorder::read(size_t table, Oid leaf) const
{
    struct Reference {
        KeyReader key;
        KeySet *set;
        MatchCheck *check;
    };
    const Vector<BaseTable> &tables = survey_.definition.tables;
    const bool is_readable = get_rel_relkind(leaf) == RELKIND_RELATION;
    Vector<Reference> references;
    for (size_t i = 0; i < tables.size(); i++) {
        if (tables[i].parent != static_cast<int>(table))
            continue;
        references.push_back(
            {KeyReader(tables[table].relid, leaf, tables[i].parent_key), sets_[i], checks_[i]});
        if (!is_readable)
            sets_[i]->add_everything();
        if (!is_readable && checks_[i] != nullptr)
            checks_[i]->give_up();
    }
    MatchCheck *own_check = checks_[table];
    if (!is_readable || (references.empty() && (own_check == nullptr || !own_check->needs_rows())))
        return;
    KeyReader own_key(tables[table].relid, leaf, tables[table].key);
    scan_rows(pending_.rows_of(leaf), survey_.snapshot, [&](TupleTableSlot *row) {
        if (table != 0 && (!own_key.read(row) || !sets_[table]->contains(own_key.number())))
            return;
        if (own_check != nullptr)
            own_check->offer(own_key.image());
        for (auto &[key, set, check] : references) {
            const bool is_whole = key.read(row);
            if (is_whole)
                set->add(key.number());
            if (check != nullptr)
                is_whole ? check->refer_to(key.image()) : check->give_up();
        }
    });
}

JoinSet KeyRecorder::record(const PartSurvey &part) const
{
    const Vector<BaseTable> &tables = survey_.definition.tables;
    JoinSet matched = 0;
    for (size_t i = 1; i < tables.size() && sets_[i] != nullptr; i++) {
        KeySet &set = *sets_[i];
        set.seal();
        if (!set.empty()) {
            for (const Oid leaf : survey_.leaves[i])
                read(i, leaf);
            insert_own_row("mview_keys",
                           {Int32GetDatum(survey_.state_id()), ObjectIdGetDatum(part.part.relid),
                            Int32GetDatum(tables[i].tag), Int64GetDatum(set.low()),
                            Int64GetDatum(set.high()), set.runs()});
        }
        if (checks_[i] != nullptr && checks_[i]->all_matched())
            matched |= join_bit(i);
    }
    return matched;
}

JoinSet record_used_keys(const Survey &survey, const PartSurvey &part,
                         const PendingChanges &pending)
{
    if (!survey.definition.has_fact)
        return 0;
    JoinSet matched = 0;
    in_scratch_context("pg_restock used keys", [&] {
        const KeyRecorder recorder(
            survey, pending,
            survey.mview.rewrite ? keyed_joins(survey.definition, InvalidSnapshot).keyed : 0);
        for (const Oid leaf : part.leaves(Source::Role::fact))
            recorder.read_fact(leaf);
        matched = recorder.record(part);
    });
    return matched;
}

// With a part, as that part's keys.
void UsedKeys::load(int32 id, std::optional<Oid> part)
{
    scan_own_rows("mview_keys", Int32GetDatum(id), survey_.snapshot, [&](const OwnRow &row) {
        Stored &stored =
            stored_.push_back({part.value_or(DatumGetObjectId(row[1])), DatumGetInt32(row[2]),
                               DatumGetInt64(row[3]), DatumGetInt64(row[4]), row.optional(5)});
        if (stored.runs.has_value())
            stored.runs = datumCopy(*stored.runs, false, -1);
    });
}

bool UsedKeys::includes_any(Oid part, int32 tag, std::span<const int64> keys)
{
    if (!std::exchange(loaded_, true)) {
        load(survey_.state_id(), std::nullopt);
        // The whole view uses whatever its slices do.
        if (!survey_.of_slices)
            load(slices_of(survey_.mview.id), survey_.mview.table);
    }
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
