#include "mview/star_measure.h"

#include "pg/types.h"

extern "C" {
#include "utils/numeric.h"
}

namespace restock {

inline bool MeasureReader::store(int row, Datum value, bool is_null)
{
    using Kind = StarQuery::Measure::Kind;
    readings_.scales[row] = is_null ? Readings::null : 0;
    readings_.values[row] = 0;
    if (is_null || measure_.kind == Kind::presence)
        return true;
    if (measure_.kind == Kind::integer) {
        readings_.values[row] = as_integer(as_stored(value, measure_.length));
        return true;
    }
    if (!is_plain_varlena(value))
        return false;
    const core::NumericView number(varlena_bytes(value));
    if (!number.to_scaled(readings_.values[row]))
        return false;
    readings_.scales[row] = static_cast<uint8>(number.scale());
    scales_seen_ |= uint64{1} << number.scale();
    return true;
}

bool MeasureReader::read(const Column *const *columns, Rows rows)
{
    bool exact = true;
    if (measure_.formula.place >= 0) {
        const Column &column = *columns[measure_.formula.place];
        for (const int row : rows)
            exact &= store(row, column.values[row], column.nulls[row]);
    } else {
        for (const int row : rows) {
            row_.fetch(measure_.formula, columns, row);
            bool is_null = false;
            const Datum value = row_.evaluate(measure_.formula, &is_null);
            exact &= store(row, value, is_null);
            row_.reset();
        }
    }
    count_ += rows.size();
    const int spread = scales_seen_ == 0
                           ? 0
                           : 63 - std::countl_zero(scales_seen_) - std::countr_zero(scales_seen_);
    // Extremes are compared as integers. Of 1.0 and 1.00, the server's plan decides which wins.
    return exact && core::DecimalSum::can_hold(count_, spread) &&
           (spread == 0 || !measure_.has_extremes);
}

AggregateResult::AggregateResult(const StarQuery::Aggregate &aggregate, StarRow &row)
    : aggregate_(aggregate), row_(&row)
{
    if (row.type(aggregate.place).atttypid == NUMERICOID)
        numeric_ = allocate<char>(VARHDRSZ + core::max_numeric_bytes);
}

Datum AggregateResult::value_of(core::Int128 value, int scale)
{
    if (numeric_ == nullptr)
        return Int64GetDatum(static_cast<int64>(value));
    SET_VARSIZE(numeric_, VARHDRSZ + core::write_numeric(value, scale, VARDATA(numeric_)));
    return PointerGetDatum(numeric_);
}

void AggregateResult::put(int64 rows, const Total *totals)
{
    using Kind = StarQuery::Aggregate::Kind;
    const Kind kind = aggregate_.kind;
    if (kind == Kind::rows) {
        row_->set(aggregate_.place, Int64GetDatum(rows), false);
        return;
    }
    const Total &total = totals[aggregate_.measure];
    if (kind == Kind::count || total.count == 0) {
        row_->set(aggregate_.place, Int64GetDatum(total.count), kind != Kind::count);
        return;
    }
    Datum result = value_of(kind == Kind::min   ? total.least
                            : kind == Kind::max ? total.greatest
                                                : total.sum.value,
                            total.sum.scale);
    if (kind == Kind::avg)
        result = DirectFunctionCall2(numeric_div, result,
                                     NumericGetDatum(int64_to_numeric(total.count)));
    row_->set(aggregate_.place, result, false);
}

} // namespace restock
