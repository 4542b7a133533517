#include "storage/column_order.h"

#include "pg/types.h"
#include "storage/dictionary.h"
#include "storage/sorter.h"

#include "core/numeric.h"

namespace restock {
namespace {

// A key that sorts as its value does, and the value's number.
constexpr core::EntryShape entry_shape{3, 2};

// All NaNs are equal, and the greatest; so are both zeros equal.
int64 key_of_float(double value)
{
    if (std::isnan(value))
        return INT64_MAX;
    const auto magnitude = std::bit_cast<int64>(std::fabs(value));
    return value < 0 ? -magnitude : magnitude;
}

class Keys {
public:
    Keys(const FormData_pg_attribute &column, std::span<TupleBatch *const> batches)
        : column_(&column), batches_(batches),
          entries_(allocate<uint32>(batches.size() * batch_target * entry_shape.words))
    {
    }

    // These return false if some value has no key.
    bool from_numbers();
    bool from_ranks(Oid less_than);

    Vector<uint32> sort() const;

private:
    const Column &values_of(TupleBatch *batch) const { return batch->column(column_->attnum - 1); }

    // key_of(value, row, key) follows begin_batch(values, rows), and may give up.
    template <typename KeyOf, typename BeginBatch>
    bool fill(KeyOf &&key_of, BeginBatch &&begin_batch)
    {
        count_ = 0;
        for (TupleBatch *batch : batches_) {
            const Column &values = values_of(batch);
            begin_batch(values, batch->size());
            for (int row = 0; row < batch->size(); row++) {
                if (values.nulls[row])
                    continue;
                const std::optional<int64> key = key_of(values.values[row], row);
                if (!key)
                    return false;
                uint32 *entry = entries_ + count_ * entry_shape.words;
                put_wide(entry, static_cast<uint64>(*key) ^ uint64{1} << 63);
                entry[entry_shape.key_words] = count_++;
            }
        }
        return true;
    }

    template <typename KeyOf>
    bool fill(KeyOf &&key_of)
    {
        return fill([&](Datum value, int /*row*/) { return key_of(value); },
                    [](const Column & /*values*/, int /*rows*/) {});
    }

    bool from_decimals();

    const FormData_pg_attribute *column_;
    std::span<TupleBatch *const> batches_;
    uint32 *entries_;
    uint32 count_ = 0;
};

// Where they all have one scale, as under a typmod.
bool Keys::from_decimals()
{
    std::optional<int> scale;
    return fill([&](Datum value) -> std::optional<int64> {
        if (!is_plain_varlena(value))
            return std::nullopt;
        const core::NumericView number(varlena_bytes(value));
        int64 key = 0;
        if (!number.to_scaled(key) || scale.value_or(number.scale()) != number.scale())
            return std::nullopt;
        scale = number.scale();
        return key;
    });
}

bool Keys::from_numbers()
{
    const Oid type = getBaseType(column_->atttypid);
    if (integer_family(type) != IntegerFamily::none)
        return fill(as_integer);
    if (type == FLOAT8OID)
        return fill([](Datum value) { return key_of_float(DatumGetFloat8(value)); });
    if (type == FLOAT4OID)
        return fill([](Datum value) { return key_of_float(DatumGetFloat4(value)); });
    return type == NUMERICOID && from_decimals();
}

bool Keys::from_ranks(Oid less_than)
{
    auto *dictionary = make<Dictionary>(*column_, maintenance_memory());
    for (TupleBatch *batch : batches_)
        if (!dictionary->add(values_of(batch), batch->size()))
            return false;
    SortSupportData order = Dictionary::order_under(column_->attcollation);
    PrepareSortSupportFromOrderingOp(less_than, &order);
    std::array<uint32, batch_capacity> ranks;
    return dictionary->rank(order) &&
           fill([&](Datum /*value*/, int row) { return int64{ranks[row]}; },
                [&](const Column &values, int rows) {
                    dictionary->encode(values, rows, ranks.data(), 1);
                });
}

Vector<uint32> Keys::sort() const
{
    const uint32 *sorted = core::sort_entries(entry_shape, entries_,
                                              allocate<uint32>(count_ * entry_shape.words), count_);
    Vector<uint32> numbers;
    numbers.resize(count_);
    for (size_t i = 0; i < count_; i++)
        numbers[i] = sorted[i * entry_shape.words + entry_shape.key_words];
    return numbers;
}

} // namespace

Vector<uint32> order_of_values(const FormData_pg_attribute &column, Oid less_than,
                               std::span<TupleBatch *const> batches)
{
    Keys keys(column, batches);
    return keys.from_numbers() || keys.from_ranks(less_than) ? keys.sort() : Vector<uint32>();
}

} // namespace restock
