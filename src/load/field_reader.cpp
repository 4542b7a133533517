#include "load/field_reader.h"

#include "check/conversion.h"
#include "load/quick_values.h"
#include "pg/roles.h"
#include "pg/types.h"

#include "core/ascii.h"
#include "core/field_values.h"

extern "C" {
#include "utils/datetime.h"
}

namespace restock {
namespace {

// As such, or as the elements of an array or a range.
bool holds_dates(Oid type)
{
    type = getBaseType(type);
    for (const Oid inner :
         {get_element_type(type), get_multirange_range(type), get_range_subtype(type)})
        if (OidIsValid(inner))
            return holds_dates(inner);
    return is_date_type(type);
}

bool looks_like_null(std::string_view text)
{
    for (const char *word : {"null", "na", "n/a", "#n/a", "nan", "none", "\\n", "-"})
        if (core::ascii::same_word(text, word))
            return true;
    return false;
}

class FieldReader final : public ValueReader {
public:
    FieldReader(int field, const FieldTarget &target, const Encoding &encoding,
                const Spelling &spelling)
        : field_(field), target_(target), encoding_(&encoding), spelling_(spelling),
          holds_dates_(holds_dates(target.type)),
          mask_(spelling.date_format != nullptr && is_date_type(target.type)
                    ? compile_date_mask(spelling.date_format)
                    : nullptr)
    {
        Oid function = InvalidOid;
        getTypeInputInfo(target.type, &function, &input_parameter_);
        fmgr_info(function, &input_);
        get_typlenbyval(target.type, &length_, &by_value_);
    }

    void read(const core::RecordBatch &records, Rows rows, Column &result,
              ValueFaults &faults) override
    {
        Selection rest;
        read_quickly(records, field_, rows, target_, *encoding_, spelling_, result, rest);
        if (rest.empty())
            return;
        records_ = &records;
        result_ = &result;
        faults_ = &faults;
        if (mask_ != nullptr) {
            for (const int row : rest.rows())
                read_by_mask(row);
            return;
        }
        const char **texts = allocate<const char *>(records.size());
        rest.assign(rest.rows(),
                    [&](int row) { return (texts[row] = input_text(row)) != nullptr; });
        run_as(target_.role, [&] { read_by_function(rest.rows(), texts); });
    }

private:
    core::Field field(int row) const { return records_->fields(row)[field_]; }

    void set(int row, Datum value) const
    {
        result_->values[row] = by_value_ ? as_stored(value, length_) : value;
        result_->nulls[row] = false;
    }

    const char *suggestion(std::string_view text) const
    {
        if (!spelling_.suggests_options)
            return "";
        if (looks_like_null(text))
            return " If it stands for NULL, set null_string.";
        if (is_date_type(target_.type) && mask_ == nullptr)
            return " To say how dates are written, set date_format, such as 'DD/MM/YYYY'.";
        if (is_number_type(target_.type) && text.find_first_of(",' ") != std::string_view::npos)
            return " To say how numbers are written, set decimal_mark and group_mark.";
        return "";
    }

    void fail(int row, int sqlstate, const char *why, const char *advice = nullptr) const
    {
        const char *text = encoding_->readable(field(row));
        faults_->add(
            row, sqlstate,
            psprintf("%s%s",
                     conversion_reason(text, target_.column, target_.type, target_.typmod, why),
                     advice != nullptr ? advice : suggestion(text)));
    }

    void read_by_mask(int row) const
    {
        core::DateTime time;
        if (const core::DateFault fault = mask_->parse(field(row), time)) {
            fail(row,
                 fault.out_of_range ? ERRCODE_DATETIME_VALUE_OUT_OF_RANGE
                                    : ERRCODE_INVALID_DATETIME_FORMAT,
                 psprintf("by the mask '%s', %s.", spelling_.date_format, fault.reason));
            return;
        }
        if (target_.type == DATEOID) {
            set(row, Int32GetDatum(time.days));
            return;
        }
        Datum value = TimestampGetDatum(target_.type == TIMESTAMPTZOID
                                            ? to_timestamptz(time.timestamp(), time.utc_offset)
                                            : time.timestamp());
        if (target_.typmod >= 0)
            value = DirectFunctionCall2(timestamp_scale, value, Int32GetDatum(target_.typmod));
        set(row, value);
    }

    // The field as the input function wants it, or nullptr after a fault.
    const char *input_text(int row) const
    {
        const std::optional<std::string_view> decoded = encoding_->decode(field(row));
        if (!decoded) {
            fail(row, ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
                 psprintf("it has a byte that is invalid in %s, or that this database cannot hold.",
                          encoding_->name()),
                 spelling_.suggests_options ? " If the file is in another, set encoding." : "");
            return nullptr;
        }
        if (holds_dates_ && core::has_ambiguous_date(*decoded)) {
            fail(row, ERRCODE_INVALID_DATETIME_FORMAT,
                 "the order of its day, month and year is not known.");
            return nullptr;
        }
        char *text = pnstrdup(decoded->data(), decoded->size());
        if (spelling_.finite_numerics && getBaseType(target_.type) == NUMERICOID &&
            strpbrk(text, "0123456789") == nullptr) {
            fail(row, ERRCODE_INVALID_TEXT_REPRESENTATION, "it is not a number.");
            return nullptr;
        }
        if (!is_number_type(target_.type) ||
            (spelling_.decimal_mark == '.' && spelling_.group_mark == '\0'))
            return text;
        const char *why = core::respell_number(text, spelling_.decimal_mark, spelling_.group_mark);
        if (why != nullptr)
            fail(row, ERRCODE_INVALID_TEXT_REPRESENTATION, psprintf("%s.", why));
        return why == nullptr ? text : nullptr;
    }

    void read_by_function(Rows rows, const char *const *texts)
    {
        const auto read_with = [&](int32 typmod) {
            return [this, texts, typmod](int row) {
                CHECK_FOR_INTERRUPTS();
                // An input function may write on its argument.
                set(row, InputFunctionCall(&input_, pstrdup(texts[row]), input_parameter_, typmod));
            };
        };
        Selection too_large;
        for_each_value(rows, read_with(target_.typmod), [&](int row, const ErrorData &error) {
            fail(row, error.sqlerrcode, error_text(error));
            if (target_.typmod >= 0 && error.sqlerrcode != ERRCODE_INVALID_TEXT_REPRESENTATION)
                too_large.add(row);
        });
        // The rejects table keeps a value that only breaks the column's limit.
        for_each_value(too_large.rows(), read_with(-1), [](int, const ErrorData &) {});
    }

    int field_;
    FieldTarget target_;
    const Encoding *encoding_;
    Spelling spelling_;
    bool holds_dates_;
    const core::DateMask *mask_;
    FmgrInfo input_{};
    Oid input_parameter_ = InvalidOid;
    int16 length_ = 0;
    bool by_value_ = false;

    // Of the batch being read.
    const core::RecordBatch *records_ = nullptr;
    Column *result_ = nullptr;
    ValueFaults *faults_ = nullptr;
};

} // namespace

FieldTarget FieldTarget::column_of(Relation table, int index)
{
    const FormData_pg_attribute &column = *TupleDescAttr(RelationGetDescr(table), index);
    int32 typmod = column.atttypmod;
    const Oid type = getBaseTypeAndTypmod(column.atttypid, &typmod);
    return {pstrdup(NameStr(column.attname)), type, typmod, role_for_expressions(table)};
}

const core::DateMask *compile_date_mask(const char *text)
{
    pg_tm now{};
    GetCurrentDateTime(&now);
    auto *mask = make<core::DateMask>();
    if (const char *why = mask->compile(text, now.tm_year, now.tm_mon))
        ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
                errmsg("invalid date mask \"%s\": %s", text, why));
    return mask;
}

ValueReader *make_field_reader(int field, const FieldTarget &target, const Encoding &encoding,
                               const Spelling &spelling)
{
    return make<FieldReader>(field, target, encoding, spelling);
}

} // namespace restock
