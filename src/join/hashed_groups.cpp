#include "join/groups.h"

#include "pg/types.h"
#include "storage/image_set.h"
#include "storage/sorter.h"

extern "C" {
#include "access/nbtree.h"
#include "utils/typcache.h"
}

namespace restock::join {
namespace {

// An entry is its group, its position, a word of arrival order above the null flags, and the cells
// other than keys. If those do not fit, it has a pointer to them instead.
constexpr size_t header_words = 3;
constexpr int null_bits = core::max_entry_words - header_words;

bool equal_means_identical(const FormData_pg_attribute &column)
{
    int32 typmod = column.atttypmod;
    const Oid type = getBaseTypeAndTypmod(column.atttypid, &typmod);
    // These claim it, but ignore trailing spaces or the split between days and hours.
    if ((type == BPCHAROID && typmod < 0) || type == INTERVALOID)
        return false;
    const TypeCacheEntry *cache = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
    const Oid input = cache->btree_opintype;
    const Oid test = get_opfamily_proc(cache->btree_opf, input, input, BTEQUALIMAGE_PROC);
    return OidIsValid(test) &&
           DatumGetBool(OidFunctionCall1Coll(test, column.attcollation, ObjectIdGetDatum(input)));
}

bool is_narrow(const FormData_pg_attribute &column)
{
    return column.attbyval && column.attlen <= static_cast<int>(sizeof(uint32));
}

class HashedGroups final : public Groups {
public:
    // A quarter each for the keys and values, the entries, the radix sort's second array, and the
    // server's sort if the first quarter overflows.
    HashedGroups(const JoinLayout &layout, size_t memory)
        : layout_(&layout), columns_(layout.row_type(sparse_side, layout.cells[sparse_side])),
          key_count_(layout.key_count()), width_(columns_->natts), share_(memory / 4)
    {
        for (int i = key_count_; i < width_; i++)
            words_ += is_narrow(column(i)) ? 1 : 2;
        inline_ = words_ <= core::max_entry_words;
        if (!inline_)
            words_ = header_words + 2;
        sorter_ = make<Sorter>(core::EntryShape{words_, 2}, share_, scratch_);
        initStringInfo(&image_);
        in_context(values_, [&] {
            numbers_ = make<ImageSet>(share_);
            keys_ = make<Vector<const Cell *>>();
        });
        keys_->push_back(nullptr);
    }

    Groups *add(const Datum *values, const bool *nulls, Position position) override
    {
        const uint32 group = unlikely(full_) ? ImageSet::absent : group_of(values, nulls);
        if (unlikely(group == ImageSet::absent))
            return overflow()->add(values, nulls, position);
        if (position == no_match)
            return this;
        uint32 *entry = sorter_->append(1);
        entry[0] = group;
        entry[1] = static_cast<uint32>(position);
        entry[2] = static_cast<uint32>(arrivals_++ << null_bits);
        if (inline_)
            pack(entry, values, nulls);
        else
            put_wide(entry + header_words,
                     PointerGetDatum(keep_cells(values, nulls, key_count_, width_)));
        return this;
    }

    void finish() override
    {
        refill();
        if (static_cast<uint64>(entries_end_ - entry_) == arrivals_ * words_)
            all_entries_ = std::span(entry_, entries_end_);
    }

    bool rewind() override
    {
        if (!all_entries_)
            return false;
        entry_ = all_entries_->data();
        next_group_ = 0;
        position_ = no_match;
        return true;
    }

    bool next_partition(Cell *row) override
    {
        while (next_group_ < keys_->size() && (*keys_)[next_group_] == nullptr)
            next_group_++;
        if (next_group_ == keys_->size())
            return false;
        group_ = next_group_++;
        std::copy_n((*keys_)[group_], key_count_, row);
        look_ahead();
        return true;
    }

    void take(Cell *row) override
    {
        if (inline_)
            unpack(entry_, row);
        else
            std::copy_n(reinterpret_cast<const Cell *>(get_wide(entry_ + header_words)),
                        width_ - key_count_, row + key_count_);
        entry_ += words_;
        if (entry_ == entries_end_ && !all_entries_)
            refill();
        look_ahead();
    }

    const char *method() const override { return "hash"; }

    void close() override
    {
        sorter_->close();
        scratch_.release();
        MemoryContextDelete(values_);
    }

private:
    const FormData_pg_attribute &column(int i) const { return *TupleDescAttr(columns_, i); }

    // Group 0 is for a single key that is NULL, so that any other single key is its own image.
    uint32 group_of(const Datum *values, const bool *nulls)
    {
        uint32 group = 0;
        if (key_count_ != 1 || !nulls[0]) {
            Datum word = 0;
            const uint32 number = numbers_->insert(numbers_->prefetch(
                key_count_ == 1 ? image_of(0, values[0], word) : joint_image(values, nulls)));
            if (!detoasted_->isReset)
                MemoryContextReset(detoasted_);
            if (number == ImageSet::absent)
                return number;
            group = number + 1;
            if (likely(group < keys_->size()))
                return group;
            keys_->push_back(nullptr);
        }
        if ((*keys_)[group] == nullptr) {
            (*keys_)[group] = keep_cells(values, nulls, 0, key_count_);
            check_memory();
        }
        return group;
    }

    std::string_view image_of(int key, Datum value, Datum &word) const
    {
        // The unused bits of a short value depend on where it came from.
        word = column(key).attbyval ? value << (64 - 8 * column(key).attlen) : value;
        if (column(key).attlen > 0 || is_plain_varlena(word))
            return value_image(word, column(key));
        std::string_view image;
        in_context(detoasted_, [&] { image = value_image(word, column(key)); });
        return image;
    }

    std::string_view joint_image(const Datum *values, const bool *nulls)
    {
        resetStringInfo(&image_);
        for (int i = 0; i < key_count_; i++) {
            Datum word = 0;
            const std::string_view image = nulls[i] ? "" : image_of(i, values[i], word);
            const int length = nulls[i] ? -1 : static_cast<int>(image.size());
            appendBinaryStringInfoNT(&image_, reinterpret_cast<const char *>(&length),
                                     sizeof length);
            appendBinaryStringInfoNT(&image_, image.data(), static_cast<int>(image.size()));
        }
        return {image_.data, static_cast<size_t>(image_.len)};
    }

    void check_memory() { full_ = MemoryContextMemAllocated(values_, false) > share_; }

    // Space with no header for each value. Chunks are large enough to get a block of their own.
    void *reserve(size_t bytes)
    {
        constexpr size_t chunk_bytes = size_t{10} * 1024;
        bytes = std::max<size_t>(MAXALIGN(bytes), MAXIMUM_ALIGNOF);
        if (bytes > free_bytes_) {
            free_bytes_ = std::max(bytes, chunk_bytes);
            free_ = static_cast<char *>(MemoryContextAllocHuge(values_, free_bytes_));
            check_memory();
        }
        free_bytes_ -= bytes;
        return std::exchange(free_, free_ + bytes);
    }

    Datum keep(int i, Datum value)
    {
        if (column(i).attbyval)
            return value;
        if (column(i).attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
            !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
            return keep_flattened(value);
        const size_t bytes = datumGetSize(value, false, column(i).attlen);
        return PointerGetDatum(memcpy(reserve(bytes), DatumGetPointer(value), bytes));
    }

    // For a value that points into other memory.
    Datum keep_flattened(Datum value)
    {
        in_context(values_, [&] { value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)); });
        check_memory();
        return value;
    }

    const Cell *keep_cells(const Datum *values, const bool *nulls, int first, int end)
    {
        auto *cells = static_cast<Cell *>(reserve((end - first) * sizeof(Cell)));
        for (int i = first; i < end; i++)
            cells[i - first] = nulls[i] ? null_cell : Cell{keep(i, values[i]), false};
        return cells;
    }

    void pack(uint32 *entry, const Datum *values, const bool *nulls)
    {
        uint32 *word = entry + header_words;
        for (int i = key_count_; i < width_; i++) {
            entry[2] |= static_cast<uint32>(nulls[i]) << (i - key_count_);
            if (is_narrow(column(i))) {
                *word++ = nulls[i] ? 0 : static_cast<uint32>(values[i]);
            } else {
                put_wide(word, nulls[i] ? 0 : keep(i, values[i]));
                word += 2;
            }
        }
    }

    void unpack(const uint32 *entry, Cell *row) const
    {
        const uint32 *word = entry + header_words;
        for (int i = key_count_; i < width_; i++) {
            row[i].is_null = (entry[2] >> (i - key_count_) & 1) != 0;
            if (is_narrow(column(i))) {
                row[i].value = Int32GetDatum(static_cast<int32>(*word++));
            } else {
                row[i].value = get_wide(word);
                word += 2;
            }
        }
    }

    void refill()
    {
        std::span<const uint32> entries;
        in_context(context_, [&] { entries = sorter_->next(); });
        entry_ = entries.data();
        entries_end_ = entry_ + entries.size();
    }

    void look_ahead()
    {
        position_ = entry_ != entries_end_ && entry_[0] == group_ ? static_cast<Position>(entry_[1])
                                                                  : no_match;
    }

    // Hands every row to the server's sort, so that the input is still read only once.
    Groups *overflow()
    {
        Groups *sorted = nullptr;
        in_context(context_, [&] { sorted = sorted_groups(*layout_, share_); });
        Cell *row = allocate<Cell>(width_);
        auto *values = allocate<Datum>(width_);
        bool *nulls = allocate<bool>(width_);
        const auto pass = [&](Position position) {
            CHECK_FOR_INTERRUPTS();
            for (int i = 0; i < width_; i++) {
                values[i] = row[i].value;
                nulls[i] = row[i].is_null;
            }
            sorted->add(values, nulls, position);
        };
        finish();
        while (next_partition(row)) {
            std::fill(row + key_count_, row + width_, null_cell);
            if (position_ == no_match)
                pass(no_match);
            while (position_ != no_match) {
                const Position position = position_;
                take(row);
                pass(position);
            }
        }
        close();
        return sorted;
    }

    const JoinLayout *layout_;
    TupleDesc columns_;
    int key_count_;
    int width_;
    size_t share_;
    size_t words_ = header_words;
    bool inline_ = true;

    MemoryContext context_ = CurrentMemoryContext;
    MemoryContext values_ = new_context("partition join values");
    MemoryContext detoasted_ = new_context("partition join key");
    char *free_ = nullptr;
    size_t free_bytes_ = 0;
    bool full_ = false;

    StringInfoData image_{};
    ImageSet *numbers_ = nullptr;
    Vector<const Cell *> *keys_ = nullptr;
    SortScratch scratch_;
    Sorter *sorter_;
    uint64 arrivals_ = 0;
    std::optional<std::span<const uint32>> all_entries_;

    uint32 group_ = 0;
    uint32 next_group_ = 0;
    const uint32 *entry_ = nullptr;
    const uint32 *entries_end_ = nullptr;
};

} // namespace

Groups *hashed_groups(const JoinLayout &layout, size_t memory)
{
    for (const int key : layout.definition->keys)
        if (!equal_means_identical(layout.definition->attribute({sparse_side, key})))
            return nullptr;
    return make<HashedGroups>(layout, memory);
}

} // namespace restock::join
