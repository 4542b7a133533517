#include "check/dimension.h"

#include "pg/catalog.h"
#include "pg/error_context.h"
#include "pg/names.h"
#include "pg/types.h"

extern "C" {
#include "catalog/index.h"
#include "storage/procarray.h"
}

namespace restock {
namespace {

// Reading a page's keys costs about as much as this many index probes, or as one for a bitmap.
constexpr uint64 probes_per_page = 3;

// Remembers keys that probes have found, when the table's own are not in memory.
constexpr size_t probe_cache_memory = size_t{256} * 1024;

} // namespace

Dimension::Dimension(const ForeignKey &key, std::span<const Oid> leaf_indexes, uint64 expected_rows,
                     size_t &memory_left, KeyKeeping keeping, LockBudget *locks)
    : key_(&key), snapshot_(register_latest_snapshot()),
      reading_(keeping.watch != nullptr ? &keeping.watch->add(key.referenced, snapshot_) : nullptr),
      row_locks_(keeping.locks_rows ? locks : nullptr), expected_rows_(expected_rows),
      memory_left_(&memory_left), loadable_(!keeping.locks_rows)
{
    // Every key must be probed for its lock, but only once.
    const size_t share = keeping.locks_rows ? memory_left / 4 : 0;
    memory_left -= share;
    images_ = make<ImageSet>(probe_cache_memory + share);
    for (const Oid index : leaf_indexes) {
        indexes_.push_back(index);
        Relation table = table_open(IndexGetRelation(index, false), NoLock);
        blocks_ += RelationGetNumberOfBlocks(table);
        loadable_ &= is_heap(table);
        table_close(table, NoLock);
    }
    Relation index = index_open(key.index, AccessShareLock);
    for (size_t i = 0; i < key.operators.size(); i++) {
        Oid left = InvalidOid;
        Oid right = InvalidOid;
        op_input_types(key.operators[i], &left, &right);
        const bool builtin = is_builtin(key.operators[i]);
        const bool integer = builtin && same_integer_family(left, right);
        loadable_ &= integer || left == right;
        exact_ &= integer || (builtin && left == UUIDOID) ||
                  (builtin && left == TEXTOID &&
                   get_collation_isdeterministic(index->rd_indcollation[i]));
        integer_ = integer && key.operators.size() == 1;

        FormData_pg_attribute type{};
        get_typlenbyval(right, &type.attlen, &type.attbyval);
        types_.push_back(type);
    }
    index_close(index, NoLock);
}

bool Dimension::serves(const ForeignKey &key) const
{
    return key.index == key_->index &&
           std::equal(key.operators.begin(), key.operators.end(), key_->operators.begin());
}

// Passes the table's keys that have no NULL to visit(columns, rows), until it returns false.
template <typename Visit>
bool Dimension::read_keys(Visit &&visit)
{
    bool wanted = true;
    MemoryContext scratch = new_context("restock dimension keys");
    for (size_t i = 0; i < indexes_.size() && wanted; i++) {
        Relation table = table_open(IndexGetRelation(indexes_[i], false), NoLock);
        Vector<int> numbers;
        for (const char *name : key_->referenced_columns)
            numbers.push_back(find_column(RelationGetDescr(table), name));
        scan_heap(table, snapshot_, [&](TupleBatch &batch) {
            std::array<const Column *, INDEX_MAX_KEYS> columns{};
            for (size_t k = 0; k < numbers.size(); k++)
                columns[k] = &batch.column(numbers[k]);
            const std::span key(columns.data(), numbers.size());
            Selection selection;
            MemoryContextReset(scratch);
            in_context(scratch, [&] {
                wanted = visit(key, without_nulls(key, all_rows(batch.size()), selection));
            });
            return wanted;
        });
        table_close(table, NoLock);
    }
    MemoryContextDelete(scratch);
    return wanted;
}

// Grows the bitmap to take the key; false if the keys are too far apart for one.
bool Dimension::cover(int64 key)
{
    // In words of 64 keys, which cannot overflow.
    const int64 word = key >> 6;
    const auto words = static_cast<int64>(bitmap_.size());
    const int64 first = words > 0 ? bitmap_start_ >> 6 : word;
    const int64 needed = std::max(first + words, word + 1) - std::min(first, word);
    const int64 size = std::max(needed, 2 * words);
    const int64 start = word < first ? first + words - size : first;
    // A hash table would be smaller than a word for each key that a page can hold.
    const uint64 limit = std::min<uint64>(*memory_left_ / sizeof(uint64) * 2 / 3,
                                          (blocks_ + 256) * MaxHeapTuplesPerPage);
    if (static_cast<uint64>(size) > limit || start < INT64_MIN >> 6 ||
        start + size > INT64_MAX >> 6)
        return false;

    uint64 *grown = nullptr;
    in_context(context_, [&] { grown = allocate_zeroed<uint64>(size); });
    if (words > 0) {
        std::copy(bitmap_.begin(), bitmap_.end(), grown + (first - start));
        pfree(bitmap_.data());
    }
    bitmap_ = {grown, static_cast<size_t>(size)};
    bitmap_start_ = start * 64;
    return true;
}

bool Dimension::load_bitmap()
{
    const bool loaded = read_keys([&](std::span<const Column *const> key, Rows rows) {
        for (const int row : rows) {
            const Datum value = key[0]->values[row];
            if ((value - bitmap_start_) / 64 >= bitmap_.size() && !cover(as_integer(value)))
                return false;
            const uint64 bit = value - bitmap_start_;
            bitmap_[bit / 64] |= uint64{1} << (bit % 64);
        }
        return true;
    });
    if (!loaded && !bitmap_.empty())
        pfree(std::exchange(bitmap_, {}).data());
    *memory_left_ -= bitmap_.size_bytes();
    return loaded;
}

void Dimension::hash_keys(std::span<const Column *const> key, Rows rows, ImageSet::Key *keys) const
{
    for (const int row : rows) {
        if (key.size() == 1) {
            keys[row] = images_->prefetch(value_image(key[0]->values[row], types_[0]));
            continue;
        }
        std::array<std::string_view, INDEX_MAX_KEYS> parts;
        size_t size = 0;
        for (size_t i = 0; i < key.size(); i++) {
            parts[i] = value_image(key[i]->values[row], types_[i]);
            size += sizeof(uint32) + parts[i].size();
        }
        char *image = allocate<char>(size);
        char *next = image;
        for (const std::string_view part : std::span(parts.data(), key.size())) {
            const auto length = static_cast<uint32>(part.size());
            memcpy(next, &length, sizeof length);
            next = std::copy(part.begin(), part.end(), next + sizeof length);
        }
        keys[row] = images_->prefetch({image, size});
    }
}

bool Dimension::load_images()
{
    MemoryContext memory = new_context("restock dimension");
    in_context(memory, [&] { images_ = make<ImageSet>(*memory_left_); });
    const bool loaded = read_keys([&](std::span<const Column *const> key, Rows rows) {
        std::array<ImageSet::Key, batch_capacity> keys;
        hash_keys(key, rows, keys.data());
        return std::ranges::all_of(
            rows, [&](int row) { return images_->insert(keys[row]) != ImageSet::absent; });
    });
    *memory_left_ -= std::min(*memory_left_, MemoryContextMemAllocated(memory, true));
    return loaded;
}

void Dimension::load()
{
    loadable_ = false;
    integer_ = integer_ && load_bitmap();
    complete_ = integer_ || load_images();
    if (reading_ != nullptr)
        for (const Oid index : indexes_)
            reading_->add_table(IndexGetRelation(index, false));
}

// False if the row has lost its key before it could be locked.
bool Dimension::keep(const IndexProbe &leaf, TupleTableSlot *found)
{
    ItemPointerData tid = found->tts_tid;
    if (reading_ != nullptr)
        reading_->add_row(RelationGetRelid(leaf.table()), tid);
    if (row_locks_ == nullptr)
        return true;
    TM_FailureData failure{};
    TM_Result result = TM_Ok;
    const auto lock = [&](LockWaitPolicy policy) {
        result = table_tuple_lock(leaf.table(), &tid, snapshot_, found, GetCurrentCommandId(true),
                                  LockTupleKeyShare, policy,
                                  TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS, &failure);
    };
    lock(LockWaitSkip);
    if (result == TM_WouldBlock) {
        const int blocker = BackendXidGetPid(failure.xmax);
        const TimestampTz start = GetCurrentTimestamp();
        const auto name_blocker = [&] {
            if (blocker != 0)
                errcontext("waiting for process %d", blocker);
        };
        with_error_context(name_blocker,
                           [&] { row_locks_->limit_waits([&] { lock(LockWaitBlock); }); });
        row_locks_->charge_since(start);
    }
    return result == TM_Ok;
}

bool Dimension::probe(std::span<const Column *const> key, int row)
{
    if (probes_.empty())
        in_context(context_, [&] {
            for (const Oid index : indexes_)
                probes_.push_back(make<IndexProbe>(index, key_->operators, snapshot_));
        });
    const KeyValues values(key, row);
    for (IndexProbe *&leaf : probes_) {
        leaf->start(values);
        if (TupleTableSlot *found = leaf->next(); found != nullptr && keep(*leaf, found)) {
            // The next key is often in the same partition.
            std::swap(leaf, probes_[0]);
            return true;
        }
    }
    return false;
}

void Dimension::find_missing(std::span<const Column *const> key, Rows rows, Selection &missing)
{
    seen_rows_ += rows.size();
    if (loadable_ && std::max(seen_rows_, expected_rows_) * indexes_.size() >=
                         blocks_ * (integer_ ? 1 : probes_per_page))
        in_context(context_, [&] { load(); });

    if (complete_ && integer_) {
        const std::span<const uint64> bitmap = bitmap_;
        const uint64 start = bitmap_start_;
        for (const int row : rows) {
            const uint64 bit = key[0]->values[row] - start;
            if (bit / 64 >= bitmap.size() || (bitmap[bit / 64] >> (bit % 64) & 1) == 0)
                missing.add(row);
        }
        return;
    }

    std::array<ImageSet::Key, batch_capacity> keys;
    hash_keys(key, rows, keys.data());
    for (const int row : rows)
        images_->prefetch_record(keys[row]);
    const auto look_up = [&] {
        for (const int row : rows) {
            if (images_->find(keys[row]) != ImageSet::absent)
                continue;
            if ((complete_ && exact_) || !probe(key, row))
                missing.add(row);
            else
                images_->insert(keys[row]);
        }
    };
    // Locking also waits for those that have updated the row since.
    if (row_locks_ != nullptr)
        row_locks_->limit_waits(look_up);
    else
        look_up();
}

void Dimension::close()
{
    for (IndexProbe *leaf : probes_)
        leaf->close();
    UnregisterSnapshot(snapshot_);
}

Dimension &Dimensions::get(const ForeignKey &key)
{
    for (Dimension *dimension : whole_)
        if (dimension->serves(key))
            return *dimension;
    return *whole_.push_back(&open(key, {}, keeping_));
}

Dimension &Dimensions::get_except(const ForeignKey &key, std::span<const Oid> leaves)
{
    return open(key, leaves, {.locks_rows = keeping_.watch != nullptr || keeping_.locks_rows});
}

Dimension &Dimensions::open(const ForeignKey &key, std::span<const Oid> left_out,
                            KeyKeeping keeping)
{
    locks_->lock_with_partitions(key.referenced,
                                 keeping.locks_rows ? RowShareLock : AccessShareLock);
    Vector<Oid> indexes;
    for (const Oid index : leaf_indexes(key.index)) {
        // A partition that is being detached is no longer within.
        const Oid table = IndexGetRelation(index, false);
        if (is_within(table, key.referenced) && !std::ranges::contains(left_out, table))
            indexes.push_back(index);
    }
    return *all_.push_back(
        make<Dimension>(key, indexes, expected_rows_, memory_left_, keeping, locks_));
}

void Dimensions::close()
{
    for (Dimension *dimension : all_)
        dimension->close();
}

} // namespace restock
