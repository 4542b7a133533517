#include "check/duplicates.h"

#include "pg/function.h"
#include "pg/roles.h"
#include "pg/types.h"

#include "core/hash.h"

extern "C" {
#include "access/stratnum.h"
#include "utils/tuplesort.h"
}

namespace restock {
namespace {

constexpr core::EntryShape hash_entry{3, 1};    // hash, id
constexpr core::EntryShape claim_entry{5, 5};   // id, constraint, stake
constexpr core::EntryShape verdict_entry{3, 3}; // id, constraint

template <typename Visit>
void for_each_entry(Sorter &sorter, core::EntryShape shape, Visit &&visit)
{
    for (auto entries = sorter.next(); !entries.empty(); entries = sorter.next())
        for (size_t i = 0; i < entries.size(); i += shape.words)
            visit(&entries[i]);
}

} // namespace

DuplicateRule duplicates_arg(FunctionCallInfo fcinfo, int number)
{
    return static_cast<DuplicateRule>(
        choice_arg(fcinfo, number, {"reject_all", "keep_first", "keep_last"}));
}

// The dimensions have half of the memory, and each sorter needs as much again for scratch.
Duplicates::Duplicates(DuplicateRule rule, RowBatch &batch)
    : rule_(rule), batch_(&batch), hashes_(hash_entry, maintenance_memory() / 4, scratch_),
      claims_(claim_entry, maintenance_memory() / 12, scratch_),
      verdicts_(verdict_entry, maintenance_memory() / 12, verdict_scratch_)
{
}

int Duplicates::add(IndexKey &key, Oid role)
{
    const size_t count = key.operators().size();
    const Key &added = keys_.push_back({&key, role, allocate_zeroed<FmgrInfo>(count),
                                        allocate_zeroed<bool>(count), nullptr, nullptr, nullptr});
    has_exclusion_ |= key.is_exclusion();
    for (size_t i = 0; i < count && !key.is_exclusion(); i++) {
        const Oid equality = key.operators()[i];
        Oid function = InvalidOid;
        if (is_builtin(equality) &&
            integer_family(key.index()->rd_opcintype[i]) != IntegerFamily::none)
            added.integers[i] = true;
        else if (op_hashjoinable(equality, key.key_types()[i]) &&
                 get_op_hash_functions(equality, &function, nullptr))
            fmgr_info(function, &added.hashes[i]);
    }
    return static_cast<int>(keys_.size()) - 1;
}

void Duplicates::collect(int constraint, Rows rows)
{
    const Key &key = keys_[constraint];
    if (key.key->is_exclusion())
        return;
    rows = key.key->conflicting(rows);
    std::array<uint64, batch_capacity> hashes;
    std::fill_n(hashes.begin(), rows.size(), core::mix_hash(constraint, 1));
    for (size_t k = 0; k < key.key->key().size(); k++) {
        const Column &column = *key.key->key()[k];
        if (key.integers[k]) {
            for (size_t i = 0; i < rows.size(); i++)
                hashes[i] = core::mix_hash(hashes[i], column.values[rows[i]]);
        } else if (key.hashes[k].fn_addr != nullptr) {
            const Oid collation = key.key->index()->rd_indcollation[k];
            for (size_t i = 0; i < rows.size(); i++)
                if (!column.nulls[rows[i]])
                    hashes[i] = core::mix_hash(
                        hashes[i], DatumGetUInt32(FunctionCall1Coll(&key.hashes[k], collation,
                                                                    column.values[rows[i]])));
        }
    }
    uint32 *entry = hashes_.append(rows.size());
    for (size_t i = 0; i < rows.size(); i++, entry += hash_entry.words) {
        entry[0] = static_cast<uint32>(hashes[i] >> 32);
        put_wide(entry + 1, batch_->id(rows[i]));
    }
}

IdSet Duplicates::suspects(const IdSet &accepted)
{
    IdSet suspects;
    if (has_exclusion_) {
        suspects.add_all(accepted);
    } else {
        int64 previous_hash = -1;
        uint64 previous_id = 0;
        for_each_entry(hashes_, hash_entry, [&](const uint32 *entry) {
            const uint64 id = get_wide(entry + 1);
            if (entry[0] == previous_hash)
                for (const uint64 suspect : {previous_id, id})
                    if (accepted.contains(suspect))
                        suspects.add(suspect);
            previous_hash = entry[0];
            previous_id = id;
        });
    }
    hashes_.close();
    scratch_.release();
    return suspects;
}

void Duplicates::begin_comparing(Key &key) const
{
    Relation index = key.key->index();
    if (key.key->is_exclusion()) {
        key.table = make<KeyTable>(index, key.key->key_types(), key.key->operators());
        return;
    }
    const int count = IndexRelationGetNumberOfKeyAttributes(index);
    std::array<AttrNumber, INDEX_MAX_KEYS> columns{};
    std::array<Oid, INDEX_MAX_KEYS> less{};
    std::array<bool, INDEX_MAX_KEYS> nulls_first{};
    for (int i = 0; i < count; i++) {
        columns[i] = static_cast<AttrNumber>(i + 1);
        less[i] = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
                                      index->rd_opcintype[i], BTLessStrategyNumber);
    }
    TupleDesc row_type = key_row_type(key.key->key_types());
    key.slot = MakeSingleTupleTableSlot(row_type, &TTSOpsMinimalTuple);
    key.sort = tuplesort_begin_heap(
        row_type, count, columns.data(), less.data(), index->rd_indcollation, nulls_first.data(),
        maintenance_work_mem / 6 / static_cast<int>(keys_.size()), nullptr, TUPLESORT_NONE);
}

void Duplicates::compare(int constraint, Rows rows)
{
    Key &key = keys_[constraint];
    if (key.sort == nullptr && key.table == nullptr)
        in_context(context_, [&] { begin_comparing(key); });
    for (const int row : key.key->conflicting(rows)) {
        const KeyValues values(key.key->key(), row);
        const uint64 id = batch_->id(row);
        if (key.table == nullptr) {
            store_key(key.slot, values, id);
            tuplesort_puttupleslot(key.sort, key.slot);
            continue;
        }
        const uint64 place = key.table->store(values, id);
        if (rule_ == DuplicateRule::reject_all)
            key.table->index(place, values);
        claim(id, {static_cast<uint32>(constraint), place});
    }
}

void Duplicates::claim(uint64 id, Claim claim)
{
    uint32 *entry = claims_.append(1);
    put_wide(entry, rule_ == DuplicateRule::keep_last ? ~id : id);
    entry[2] = claim.constraint;
    put_wide(entry + 3, claim.stake);
}

// Makes a claim for each row that has an equal key in another.
void Duplicates::claim_groups(int constraint)
{
    const Key &key = keys_[constraint];
    const std::span<const Oid> operators = key.key->operators();
    FmgrInfo *equalities = allocate<FmgrInfo>(operators.size());
    for (size_t i = 0; i < operators.size(); i++)
        fmgr_info(get_opcode(operators[i]), &equalities[i]);
    const auto equal_keys = [&](const KeyValues &a, const KeyValues &b) {
        for (size_t i = 0; i < operators.size(); i++)
            if (a.nulls[i] != b.nulls[i] ||
                (!a.nulls[i] && !DatumGetBool(FunctionCall2Coll(
                                    &equalities[i], key.key->index()->rd_indcollation[i],
                                    a.values[i], b.values[i]))))
                return false;
        return true;
    };

    TupleTableSlot *first_slot =
        MakeSingleTupleTableSlot(key.slot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
    KeyValues first{};
    std::optional<uint64> unclaimed_first;
    tuplesort_performsort(key.sort);
    while (tuplesort_gettupleslot(key.sort, true, false, key.slot, nullptr)) {
        CHECK_FOR_INTERRUPTS();
        KeyValues values;
        const uint64 id = load_key(key.slot, &values);
        if (TTS_EMPTY(first_slot) || !equal_keys(first, values)) {
            unclaimed_first = load_key(ExecCopySlot(first_slot, key.slot), &first);
            continue;
        }
        if (unclaimed_first)
            claim(*unclaimed_first, {static_cast<uint32>(constraint), ++groups_});
        unclaimed_first.reset();
        claim(id, {static_cast<uint32>(constraint), groups_});
    }
    tuplesort_end(key.sort);
}

bool Duplicates::is_contested(uint64 id, const Claim &claim)
{
    const Key &key = keys_[claim.constraint];
    if (key.table == nullptr)
        return rule_ == DuplicateRule::reject_all || taken_groups_.contains(claim.stake);
    bool contested = false;
    run_as(key.role,
           [&] { contested = key.table->find(key.table->fetch(claim.stake), id).has_value(); });
    return contested;
}

void Duplicates::grant(const Claim &claim)
{
    const Key &key = keys_[claim.constraint];
    if (key.table == nullptr)
        taken_groups_.add(claim.stake);
    else if (rule_ != DuplicateRule::reject_all)
        run_as(key.role, [&] { key.table->index(claim.stake, key.table->fetch(claim.stake)); });
}

// A row that loses under one constraint holds no key under another.
void Duplicates::judge_row(uint64 id, std::span<const Claim> claims, IdSet &losers)
{
    CHECK_FOR_INTERRUPTS();
    for (const Claim &claim : claims) {
        if (!is_contested(id, claim))
            continue;
        losers.add(id);
        uint32 *entry = verdicts_.append(1);
        put_wide(entry, id);
        entry[2] = claim.constraint;
    }
    if (!losers.contains(id))
        for (const Claim &claim : claims)
            grant(claim);
}

IdSet Duplicates::judge()
{
    for (size_t i = 0; i < keys_.size(); i++)
        if (keys_[i].sort != nullptr)
            run_as(keys_[i].role, [&] { claim_groups(static_cast<int>(i)); });

    IdSet losers;
    Vector<Claim> claims;
    uint64 claimant = 0;
    for_each_entry(claims_, claim_entry, [&](const uint32 *entry) {
        const uint64 id = rule_ == DuplicateRule::keep_last ? ~get_wide(entry) : get_wide(entry);
        if (id != claimant) {
            judge_row(claimant, claims, losers);
            claims.clear();
        }
        claimant = id;
        claims.push_back({entry[2], get_wide(entry + 3)});
    });
    judge_row(claimant, claims, losers);
    next_verdicts_ = verdicts_.next();
    return losers;
}

void Duplicates::explain(int row)
{
    static constexpr std::array<const char *, 3> rivals{"another row", "an earlier row",
                                                        "a later row"};
    const auto only_row = static_cast<RowNumber>(row);
    while (!next_verdicts_.empty() && get_wide(next_verdicts_.data()) == batch_->id(row)) {
        const Key &key = keys_[next_verdicts_[2]];
        run_as(key.role, [&] {
            key.key->conflicting({&only_row, 1});
            const char *ending = psprintf(key.table != nullptr ? "conflicts with %s of the source."
                                                               : "is also in %s of the source.",
                                          rivals[static_cast<int>(rule_)]);
            batch_->reject(row, key.key->violation(Violation::Kind::duplicate, row, ending));
        });
        next_verdicts_ = next_verdicts_.subspan(verdict_entry.words);
        if (next_verdicts_.empty())
            next_verdicts_ = verdicts_.next();
    }
}

void Duplicates::close()
{
    claims_.close();
    verdicts_.close();
    for (const Key &key : keys_)
        if (key.table != nullptr)
            key.table->drop();
}

} // namespace restock
