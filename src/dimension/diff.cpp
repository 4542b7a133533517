#include "dimension/diff.h"

#include "dimension/feed_table.h"
#include "dimension/same_bytes.h"
#include "dimension/spill.h"
#include "pg/indexes.h"
#include "pg/progress.h"
#include "pg/trees.h"

extern "C" {
#include "utils/ruleutils.h"
}

namespace restock::dimension {
namespace {

// Each of them is a branch of the query.
constexpr size_t most_null_patterns = 16;

class Diff {
public:
    Diff(const Target &target, Snapshot snapshot, Feed &feed, DiffHandler &handler)
        : target_(&target), snapshot_(snapshot), feed_(&feed), handler_(&handler),
          table_(feed, maintenance_memory() / 4 * 3), members_(target),
          pairs_(target, feed, members_)
    {
    }

    void run(DiffReads reads);

private:
    Spill *load(FeedReader &feed, int level);
    void add_to_table(std::span<FeedRow *> rows);
    void join_parts(Spill &spill, MemberReader &members, int level);
    template <typename Visit>
    void for_each_batch(MemberReader &members, Visit &&visit);
    void probe(Rows rows);
    void probe(MemberReader &members);
    void pair_up(Rows rows);
    void settle_table();
    bool look_up(DiffReads reads);
    bool look_up_unfinished(const char *condition);

    const Target *target_;
    Snapshot snapshot_;
    Feed *feed_;
    DiffHandler *handler_;
    FeedTable table_;
    MemberBatch members_;
    Pairs pairs_;
    MemoryContext scratch_ = new_context("restock diff batch");
    // For each row of members_.
    std::array<uint64, batch_capacity> hashes_{};
    std::array<FeedRow *, batch_capacity> partners_{};
};

void Diff::add_to_table(std::span<FeedRow *> rows)
{
    for (const FeedRow *row : rows)
        table_.prefetch(row->hash);
    for (FeedRow *row : rows) {
        if (row->lacks_key) {
            handler_->settle(*row);
        } else if (FeedRow *first = table_.add(*row)) {
            first->is_duplicate = row->is_duplicate = true;
            handler_->settle(*row);
        }
    }
}

// Into the table, and what does not fit into the files that it returns.
Spill *Diff::load(FeedReader &feed, int level)
{
    // Parts differ in size, and the guess may be low.
    constexpr double margin = 0.95;
    const auto expected = static_cast<double>(feed.expected_rows());
    table_.expect(feed.expected_rows());
    Spill *spill = nullptr;
    const auto goes_to_file = [&](const FeedRow &row) {
        Spill::Part *part = spill->part_for(row.hash);
        if (part != nullptr)
            part->feed.add(row);
        return part != nullptr;
    };
    double seen = 0;
    for (auto rows = feed.next(); !rows.empty(); rows = feed.next()) {
        MemoryContextReset(scratch_);
        seen += static_cast<double>(rows.size());
        if (spill != nullptr)
            rows = {rows.begin(), std::remove_if(rows.begin(), rows.end(),
                                                 [&](FeedRow *row) { return goes_to_file(*row); })};
        in_context(scratch_, [&] { add_to_table(rows); });
        if (!table_.is_full() || level == Spill::levels)
            continue;
        if (spill == nullptr)
            spill = make<Spill>(level);
        spill->keep_only(expected > seen ? margin * seen / expected : 0.5);
        table_.remove_if(goes_to_file);
    }
    return spill;
}

// Calls visit(rows) for the relevant rows of each batch, with hashes_ set.
template <typename Visit>
void Diff::for_each_batch(MemberReader &members, Visit &&visit)
{
    while (members.next(members_)) {
        in_context(members_.memory(), [&] {
            Selection scratch;
            const Rows rows = handler_->relevant(members_, scratch);
            if (rows.empty())
                return;
            hash_key(*target_, members_.key(), rows, hashes_.data());
            visit(rows);
        });
    }
}

// First by hash alone, which lets the keys be compared a column at a time.
void Diff::pair_up(Rows rows)
{
    for (const int row : rows)
        table_.prefetch(hashes_[row]);
    for (const int row : rows) {
        partners_[row] = table_.find(hashes_[row], [](const FeedRow & /*row*/) { return true; });
        // The partner is most likely a copy of the row.
        constexpr uint32 line = 64;
        const uint32 length = std::min(members_.tuples()[row].length, 4 * line);
        for (uint32 at = 0; partners_[row] != nullptr && at < length + line - 1; at += line)
            __builtin_prefetch(reinterpret_cast<char *>(partners_[row]) + at);
    }
    pairs_.assign(rows, partners_.data());

    const Pairs::Flags other_key = pairs_.differences(target_->key());
    bool corrected = false;
    for (const int row : pairs_.rows()) {
        if (!other_key[row] && !partners_[row]->is_finished)
            continue;
        const KeyValues key(members_.key(), row);
        partners_[row] = table_.find(hashes_[row], [&](const FeedRow &candidate) {
            return !candidate.is_finished && feed_->has_key(candidate, key);
        });
        corrected = true;
    }
    if (corrected)
        pairs_.assign(rows, partners_.data());
}

void Diff::probe(Rows rows)
{
    pair_up(rows);
    if (!pairs_.rows().empty())
        handler_->paired(pairs_);
    if (pairs_.rows().size() == rows.size())
        return;
    Selection alone;
    alone.assign(rows, [&](int row) { return partners_[row] == nullptr; });
    handler_->unpaired(members_, alone.rows());
}

void Diff::probe(MemberReader &members)
{
    for_each_batch(members, [&](Rows rows) { probe(rows); });
}

void Diff::settle_table()
{
    in_context(scratch_,
               [&] { table_.for_each([&](const FeedRow &row) { handler_->settle(row); }); });
    table_.clear();
}

void Diff::join_parts(Spill &spill, MemberReader &members, int level)
{
    for_each_batch(members, [&](Rows rows) {
        Selection here;
        here.assign(rows, [&](int row) {
            Spill::Part *part = spill.part_for(hashes_[row]);
            if (part != nullptr)
                part->members.add(members_, row);
            return part == nullptr;
        });
        probe(here.rows());
    });
    settle_table();
    MemoryContext memory = new_context("restock diff part");
    for (Spill::Part &part : spill.in_files()) {
        part.feed.rewind();
        part.members.rewind();
        in_context(memory, [&] {
            if (Spill *smaller = load(part.feed, level + 1)) {
                join_parts(*smaller, part.members, level + 1);
                return;
            }
            probe(part.members);
            settle_table();
        });
        MemoryContextReset(memory);
    }
    MemoryContextDelete(memory);
}

// False if it is better left to a scan.
bool Diff::look_up_unfinished(const char *condition)
{
    KeyList keys(*target_);
    table_.for_each([&](const FeedRow &row) {
        if (!row.is_finished)
            keys.add(feed_->key_of(row));
    });
    const size_t branches = keys.conditions().size();
    if (branches > 0 && branches <= most_null_patterns)
        probe(look_up_members(*target_, snapshot_, keys, condition));
    keys.close();
    return branches <= most_null_patterns;
}

// Returns whether indexes have found all the members that are needed.
bool Diff::look_up(DiffReads reads)
{
    // Looking a key up costs about as much as reading a page.
    uint64 blocks = 0;
    for (const Leaf &leaf : target_->leaves())
        blocks += leaf.blocks;
    if (reads == DiffReads::all_members || table_.size() >= blocks)
        return false;

    const Oid leaf = target_->leaves()[0].relid;
    Oid partial = InvalidOid;
    for (const IndexShape &index : target_->indexes_of(leaf)) {
        if (!target_->key().contains(index.columns[0]))
            continue;
        if (!index.is_partial)
            return look_up_unfinished("true");
        partial = index.relid;
    }
    if (!OidIsValid(partial) || reads != DiffReads::one_member_per_key)
        return false;

    // Most likely the index has just the current versions. It says nothing of keys that it lacks.
    Relation index = index_open(partial, AccessShareLock);
    Node *predicate = as_node(make_ands_explicit(index_predicate(index)));
    index_close(index, NoLock);
    look_up_unfinished(deparse_expression(predicate, deparse_context_for("t", leaf), true, false));
    bool all_found = true;
    table_.for_each([&](FeedRow &row) {
        // The scan must see whether a version follows a planned end, and matches the row anew.
        row.is_finished = row.is_matched = row.is_matched && !row.replaces_planned_end;
        all_found &= row.is_finished != 0;
    });
    return all_found;
}

void Diff::run(DiffReads reads)
{
    progress::phase(progress::Phase::checking);
    Spill *spill = load(*feed_, 0);
    progress::phase(progress::Phase::judging_keys);
    if (spill != nullptr) {
        join_parts(*spill, read_members(*target_, snapshot_), 0);
    } else if (table_.size() > 0) {
        if (!look_up(reads))
            probe(read_members(*target_, snapshot_));
        settle_table();
    }
}

} // namespace

Pairs::Pairs(const Target &target, const Feed &feed, const MemberBatch &members)
    : target_(&target), feed_(&feed), members_(&members), values_(feed.values_type())
{
}

void Pairs::assign(Rows rows, FeedRow *const *partners)
{
    partners_ = partners;
    rows_.assign(rows, [&](int row) { return partners[row] != nullptr; });
    const SameBytes same_bytes(*feed_, target_->leaves()[members_->leaf()]);
    doubtful_.assign(rows_.rows(), [&](int row) {
        return !same_bytes(partners[row]->values(), members_->tuples()[row]);
    });
    values_.clear();
    for (const int row : doubtful_.rows())
        values_.add(partners[row]->values());
}

Pairs::Flags Pairs::differences(std::span<const int> columns)
{
    Flags differs{};
    if (doubtful_.empty())
        return differs;
    for (const int column : columns)
        target_->type(column).find_differences(values_.column(feed_->position(column)),
                                               members_->column(column), doubtful_.rows(),
                                               differs.data());
    return differs;
}

void diff(const Target &target, Snapshot snapshot, Feed &feed, DiffReads reads,
          DiffHandler &handler)
{
    MemoryContext memory = new_context("restock diff");
    in_context(memory, [&] { make<Diff>(target, snapshot, feed, handler)->run(reads); });
    MemoryContextDelete(memory);
}

} // namespace restock::dimension
