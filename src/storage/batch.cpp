#include "storage/batch.h"

extern "C" {
#include "access/detoast.h"
}

namespace restock {
namespace {

template <typename Stored>
void gather(std::span<const char *const> rows, uint32 offset, Datum *values)
{
    for (const char *data : rows) {
        if constexpr (std::is_pointer_v<Stored>)
            *values++ = PointerGetDatum(data + offset);
        else
            // NOLINTNEXTLINE(bugprone-signed-char-misuse): fetch_att() extends the sign too
            *values++ = static_cast<Datum>(*reinterpret_cast<const Stored *>(data + offset));
    }
}

} // namespace

Rows all_rows(int count)
{
    static constexpr auto numbers = [] {
        std::array<RowNumber, batch_capacity> result{};
        for (size_t i = 0; i < result.size(); i++)
            result[i] = static_cast<RowNumber>(i);
        return result;
    }();
    return {numbers.data(), static_cast<size_t>(count)};
}

Rows without_nulls(std::span<const Column *const> columns, Rows rows, Selection &scratch)
{
    for (const Column *column : columns) {
        if (!column->has_nulls)
            continue;
        scratch.assign(rows, [&](int row) { return !column->nulls[row]; });
        rows = scratch.rows();
    }
    return rows;
}

TupleBatch::TupleBatch(TupleDesc row_type)
    : row_type_(row_type), columns_(allocate_zeroed<Column *>(row_type->natts)),
      deformed_in_(allocate_zeroed<uint64>(row_type->natts))
{
    uint32 offset = 0;
    for (int i = 0; i < row_type->natts && TupleDescAttr(row_type, i)->attlen > 0; i++) {
        offset = att_align_nominal(offset, TupleDescAttr(row_type, i)->attalign);
        fixed_offsets_.push_back(offset);
        offset += TupleDescAttr(row_type, i)->attlen;
    }
    fixed_offsets_.push_back(offset);
}

void TupleBatch::clear()
{
    size_ = 0;
    classified_ = false;
    next_walked_ = -1;
    generation_++;
}

void TupleBatch::deform_row(int row, Datum *values, bool *nulls) const
{
    HeapTupleData tuple{tuples_[row].length, {}, InvalidOid, tuples_[row].header};
    heap_deform_tuple(&tuple, row_type_, values, nulls);
}

size_t TupleBatch::expanded_size(const Tuple &tuple) const
{
    size_t size = tuple.length;
    HeapTupleData stored{tuple.length, {}, InvalidOid, tuple.header};
    for (int i = 0; HeapTupleHasExternal(&stored) && i < row_type_->natts; i++) {
        if (TupleDescAttr(row_type_, i)->attlen != -1)
            continue;
        bool is_null = false;
        const Datum value = heap_getattr(&stored, i + 1, row_type_, &is_null);
        size += !is_null && VARATT_IS_EXTERNAL(value) ? toast_raw_datum_size(value) : 0;
    }
    return size;
}

void TupleBatch::classify()
{
    if (std::exchange(classified_, true))
        return;
    irregular_.clear();
    const int columns = row_type_->natts;
    const char *regular = nullptr;
    for (int row = 0, size = size_; row < size; row++) {
        const HeapTupleHeaderData *header = tuples_[row].header;
        const char *data = reinterpret_cast<const char *>(header) + header->t_hoff;
        if ((header->t_infomask & HEAP_HASNULL) != 0 || HeapTupleHeaderGetNatts(header) != columns)
            irregular_.add(row);
        else
            regular = data;
        data_[row] = data;
    }

    const Rows exceptions = irregular_.rows();
    few_irregular_ = exceptions.size() <= static_cast<size_t>(size_) / 16;
    if (!few_irregular_)
        return;
    exception_values_.resize(exceptions.size() * columns);
    exception_nulls_.resize(exceptions.size() * columns);
    for (size_t i = 0; i < exceptions.size(); i++) {
        deform_row(exceptions[i], exception_values_.data() + i * columns,
                   exception_nulls_.data() + i * columns);
        data_[exceptions[i]] = regular;
    }
}

void TupleBatch::patch_exceptions(int index)
{
    Column &column = *columns_[index];
    size_t at = index;
    for (const int row : irregular_.rows()) {
        column.values[row] = exception_values_[at];
        column.nulls[row] = exception_nulls_[at];
        column.has_nulls |= exception_nulls_[at];
        at += row_type_->natts;
    }
}

void TupleBatch::deform(int index)
{
    classify();
    const int fixed = few_irregular_ ? static_cast<int>(fixed_offsets_.size()) - 1 : 0;
    if (index < fixed) {
        gather_fixed(index);
        patch_exceptions(index);
        return;
    }
    if (next_walked_ < 0) {
        next_walked_ = fixed;
        std::fill_n(offsets_.begin(), size_, fixed_offsets_[fixed]);
    }
    for (; next_walked_ <= index; next_walked_++) {
        if (few_irregular_) {
            walk_column<false>(next_walked_);
            patch_exceptions(next_walked_);
        } else {
            walk_column<true>(next_walked_);
        }
    }
}

Column &TupleBatch::begin_column(int index)
{
    if (columns_[index] == nullptr)
        in_context(context_, [&] { columns_[index] = make<Column>(); });
    Column &column = *columns_[index];
    if (std::exchange(column.has_nulls, false))
        column.nulls.fill(false);
    deformed_in_[index] = generation_;
    return column;
}

void TupleBatch::release_columns_before(int index)
{
    for (Column *&column : std::span(columns_, index))
        if (column != nullptr)
            pfree(std::exchange(column, nullptr));
}

void TupleBatch::gather_fixed(int index)
{
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no index is negative
    const FormData_pg_attribute &attribute = *TupleDescAttr(row_type_, index);
    Datum *values = begin_column(index).values.data();
    const uint32 offset = fixed_offsets_[index];
    const std::span rows(data_.data(), size_);
    if (!attribute.attbyval)
        gather<const char *>(rows, offset, values);
    else if (attribute.attlen == sizeof(int32))
        gather<int32>(rows, offset, values);
    else if (attribute.attlen == sizeof(int64))
        gather<int64>(rows, offset, values);
    else if (attribute.attlen == sizeof(int16))
        gather<int16>(rows, offset, values);
    else
        gather<char>(rows, offset, values);
}

template <bool Irregular>
void TupleBatch::walk_column(int index)
{
    const FormData_pg_attribute &attribute = *TupleDescAttr(row_type_, index);
    const int length = attribute.attlen;
    const bool by_value = attribute.attbyval;
    const uint32 padding = att_align_nominal(1, attribute.attalign) - 1;
    Column &column = begin_column(index);

    for (int row = 0, size = size_; row < size; row++) {
        if constexpr (Irregular) {
            const HeapTupleHeaderData *header = tuples_[row].header;
            if (index >= HeapTupleHeaderGetNatts(header)) {
                column.values[row] = getmissingattr(row_type_, index + 1, &column.nulls[row]);
                column.has_nulls |= column.nulls[row];
                continue;
            }
            if ((header->t_infomask & HEAP_HASNULL) != 0 && att_isnull(index, header->t_bits)) {
                column.values[row] = 0;
                column.nulls[row] = column.has_nulls = true;
                continue;
            }
        }
        const char *data = data_[row];
        uint32 offset = offsets_[row];
        // A varlena with a one-byte header is not aligned, and padding is zero.
        if (length != -1 || !VARATT_NOT_PAD_BYTE(data + offset))
            offset = (offset + padding) & ~padding;
        column.values[row] = fetch_att(data + offset, by_value, length);
        offsets_[row] = att_addlength_pointer(offset, length, data + offset);
    }
}

} // namespace restock
