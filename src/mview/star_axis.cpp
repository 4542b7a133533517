#include "mview/star_axis.h"

#include "pg/types.h"

namespace restock {
namespace {

const char *const too_many_values = "the distinct keys do not fit in maintenance_work_mem";

// Where only an expression needs the values, such as date_trunc() of a timestamp, they are a cache.
constexpr uint32 cached_values = 1 << 15;

} // namespace

StarAxis::StarAxis(const StarQuery::Axis &axis, StarRow &row, LookupMemory &memory)
    : axis_(axis), row_(row), memory_(memory), group_images_(memory.limit())
{
    for (const StarQuery::Join &join : axis.joins)
        dimensions_.push_back(make<StarDimension>(join, row, memory));
    for (const StarQuery::Grouping &grouping : axis.groupings)
        groups_.add_place(grouping.place);
    initStringInfo(&image_);
    if (dimensions_.empty())
        forget_values();
    else
        values_ = &dimensions_[0]->keys();
}

void StarAxis::forget_values()
{
    MemoryContextReset(values_context_);
    in_context(values_context_, [&] { values_ = make<ImageSet>(memory_.limit()); });
    states_.clear();
}

void StarAxis::read(const Column &column, Rows rows)
{
    if (dimensions_.empty() && !axis_.is_grouped_by_value && values_->size() > cached_values)
        forget_values();
    column_ = &column;
    if (column.has_nulls)
        std::fill_n(numbers_.begin(), rows.size(), 0);
    const Rows present = without_nulls({&column_, 1}, rows, admitted_);

    std::array<ImageSet::Key, batch_capacity> keys;
    const FormData_pg_attribute &type = row_.type(axis_.place);
    in_context(row_.scratch(), [&] {
        for (const int row : present)
            keys[row] = values_->prefetch(value_image(column.values[row], type));
    });
    if (values_->size() > cached_values)
        for (const int row : present)
            values_->prefetch_record(keys[row]);
    for (const int row : present) {
        uint32 number = values_->find(keys[row]);
        if (number == ImageSet::absent)
            number = values_->insert(keys[row]);
        if (number == ImageSet::absent)
            obstacle_ = too_many_values;
        numbers_[row] = number + 1;
    }
    row_.reset();

    states_.resize(values_->size() + 1);
    for (const int row : rows)
        states_[numbers_[row]] = std::max<uint32>(states_[numbers_[row]], seen);
}

// Fills the places of the value and of its dimensions. False if an inner join finds no row.
bool StarAxis::join(int row)
{
    row_.set(axis_.place, column_->values[row], column_->nulls[row]);
    for (StarDimension *dimension : dimensions_) {
        StarDimension::Match match = StarDimension::Match::none;
        if (dimension == dimensions_[0])
            match = dimension->join(numbers_[row] - 1);
        else
            in_context(row_.scratch(), [&] { match = dimension->join_to_parent(); });
        if (match == StarDimension::Match::several)
            obstacle_ = "a key matches several rows of a dimension";
        if (match != StarDimension::Match::one)
            return false;
    }
    return true;
}

Rows StarAxis::admit(Rows rows)
{
    if (dimensions_.empty() && axis_.filter.state == nullptr)
        return rows;
    admitted_.assign(rows, [&](int row) {
        uint32 &state = states_[numbers_[row]];
        if (state == seen) {
            state = join(row) && row_.passes(axis_.filter) ? admitted : dropped;
            row_.reset();
        }
        return state != dropped;
    });
    return admitted_.rows();
}

// Gives a new group the next code.
uint32 StarAxis::find_equal_group()
{
    resetStringInfo(&image_);
    for (const int place : groups_.places()) {
        const FormData_pg_attribute &type = row_.type(place);
        const Datum value =
            type.attbyval ? as_stored(row_.values[place], type.attlen) : row_.values[place];
        const std::string_view bytes = row_.nulls[place] ? "" : value_image(value, type);
        const int length = row_.nulls[place] ? -1 : static_cast<int>(bytes.size());
        appendBinaryStringInfoNT(&image_, reinterpret_cast<const char *>(&length), sizeof length);
        appendBinaryStringInfoNT(&image_, bytes.data(), static_cast<int>(bytes.size()));
    }
    const uint32 code = group_images_.insert(
        group_images_.prefetch({image_.data, static_cast<size_t>(image_.len)}));
    if (code != ImageSet::absent)
        return code;
    obstacle_ = too_many_values;
    return 0;
}

uint32 StarAxis::code_for_row()
{
    for (const auto &[formula, place] : axis_.groupings)
        row_.values[place] = row_.evaluate(formula, &row_.nulls[place]);
    if (!axis_.is_grouped_by_value)
        if (const uint32 code = find_equal_group(); code < group_count_)
            return code;
    // A dimension's own columns are kept already.
    for (const auto &[formula, place] : axis_.groupings)
        if (!row_.nulls[place] && (formula.place < 0 || formula.place == axis_.place))
            row_.values[place] = memory_.keep(row_.values[place], row_.type(place));
    groups_.add(row_);
    return group_count_++;
}

const uint32 *StarAxis::encode(Rows rows)
{
    for (const int row : rows) {
        uint32 &state = states_[numbers_[row]];
        if (state < first_code) {
            join(row);
            in_context(row_.scratch(), [&] { state = first_code + code_for_row(); });
            row_.reset();
        }
        codes_[row] = state - first_code;
    }
    return codes_.data();
}

void StarAxis::add_values_to(KeySet &keys) const
{
    const FormData_pg_attribute &type = row_.type(axis_.place);
    KeyNumbering numbering;
    numbering.add_column(type.atttypid);
    size_t number = 0;
    values_->for_each([&](std::string_view image) {
        CHECK_FOR_INTERRUPTS();
        number++;
        if (number >= states_.size() || states_[number] == unseen)
            return;
        Datum value = PointerGetDatum(image.data());
        if (type.attbyval)
            memcpy(&value, image.data(), sizeof value);
        else if (type.attlen == -1)
            value = PointerGetDatum(
                cstring_to_text_with_len(image.data(), static_cast<int>(image.size())));
        keys.add(numbering.number(&value));
        if (type.attlen == -1)
            pfree(DatumGetPointer(value));
    });
}

} // namespace restock
