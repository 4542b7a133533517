#include "load/oracle_functions.h"

#include "load/quick_values.h"
#include "pg/function.h"
#include "pg/types.h"

#include "core/ascii.h"
#include "core/decimal.h"
#include "core/field_values.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace restock {
namespace {

namespace ascii = core::ascii;

std::string_view view_arg(FunctionCallInfo fcinfo, int number)
{
    return varlena_bytes(PointerGetDatum(PG_GETARG_TEXT_PP(number)));
}

const char *shown(std::string_view text)
{
    return clipped(pnstrdup(text.data(), text.size()));
}

// Each call site keeps the last mask that it has compiled.
template <typename Mask>
Mask &cached_mask(FunctionCallInfo fcinfo, std::string_view source, Mask (*compile)(const char *))
{
    struct Cache {
        char *source;
        Mask mask;
    };
    auto *cache = static_cast<Cache *>(fcinfo->flinfo->fn_extra);
    if (cache != nullptr && source == cache->source)
        return cache->mask;
    const Mask mask = compile(pnstrdup(source.data(), source.size()));
    in_context(fcinfo->flinfo->fn_mcxt, [&] {
        char *copy = pnstrdup(source.data(), source.size());
        if (cache == nullptr)
            fcinfo->flinfo->fn_extra = cache = make<Cache>();
        else
            pfree(cache->source);
        *cache = {copy, mask};
    });
    return cache->mask;
}

Datum to_numeric(const core::PlainNumber &number)
{
    core::Decimal value{};
    if (!core::read_decimal(number.text(), '.', value))
        return DirectFunctionCall3(numeric_in, CStringGetDatum(number.c_str()), InvalidOid,
                                   Int32GetDatum(-1));
    char *result = allocate<char>(VARHDRSZ + core::max_numeric_bytes);
    const auto digits = static_cast<int64>(value.digits);
    SET_VARSIZE(result, VARHDRSZ + core::write_numeric(value.negative ? -digits : digits,
                                                       value.scale, result + VARHDRSZ));
    return PointerGetDatum(result);
}

bool has_iso_form(std::string_view text)
{
    return oracle::starts_with_year(text) && ascii::trim_left(text)[4] == '-';
}

Datum read_timestamp(FunctionCallInfo fcinfo, bool with_zone)
{
    const std::string_view text = view_arg(fcinfo, 0);
    std::string_view source = view_arg(fcinfo, 1);
    if (ascii::trim(text).empty())
        PG_RETURN_NULL();
    if (source.empty() && has_iso_form(text))
        return DirectFunctionCall3(with_zone ? timestamptz_in : timestamp_in,
                                   CStringGetDatum(pnstrdup(text.data(), text.size())), InvalidOid,
                                   Int32GetDatum(-1));
    if (source.empty())
        source = oracle::default_date_mask;
    core::DateTime value;
    const auto compile = +[](const char *mask) { return *compile_date_mask(mask); };
    if (const core::DateFault fault = cached_mask(fcinfo, source, compile).parse(text, value))
        ereport(ERROR,
                errcode(fault.out_of_range ? ERRCODE_DATETIME_FIELD_OVERFLOW
                                           : ERRCODE_INVALID_DATETIME_FORMAT),
                errmsg("\"%s\" does not fit date mask \"%s\": %s", shown(text), shown(source),
                       fault.reason));
    return TimestampGetDatum(with_zone ? to_timestamptz(value.timestamp(), value.utc_offset)
                                       : value.timestamp());
}

struct Part {
    int offset;
    int length; // below 1 if there is no such part
};

// SUBSTR's start and length, in a text of this size.
Part part_args(FunctionCallInfo fcinfo, int size)
{
    const int position = PG_GETARG_INT32(1);
    const int offset = position < 0 ? size + position : std::max(position, 1) - 1;
    return {offset, offset < 0 ? 0 : std::min(PG_GETARG_INT32(2), size - offset)};
}

} // namespace

bool oracle::starts_with_year(std::string_view text)
{
    text = ascii::trim_left(text);
    return text.size() > 4 && std::all_of(text.begin(), text.begin() + 4, ascii::is_digit);
}

core::NumberMask oracle::number_mask(const char *source)
{
    core::NumberMask mask;
    if (const char *problem = *source == '\0' ? nullptr : mask.compile(source))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid number mask \"%s\": %s", source, problem));
    return mask;
}

std::string_view oracle::numeric_characters(std::string_view nls_setting)
{
    std::string_view rest = ascii::trim(nls_setting);
    if (rest.empty())
        return ".,";
    const bool named = ascii::take_word(rest, "NLS_NUMERIC_CHARACTERS");
    rest = ascii::trim_left(rest);
    const bool assigned = ascii::take(rest, '=');
    rest = ascii::trim_left(rest);
    if (rest.size() == 4 && (rest[0] == '\'' || rest[0] == '"') && rest[3] == rest[0])
        rest = rest.substr(1, 2);
    if (!named || !assigned || rest.size() != 2 || rest[0] == rest[1] ||
        std::ranges::any_of(rest, ascii::is_in_name))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("NLS setting \"%s\" is not supported", shown(nls_setting)),
                errhint("Write NLS_NUMERIC_CHARACTERS = ',.' with the decimal mark first."));
    return rest;
}

RESTOCK_FUNCTION(oracle_to_number)
{
    const std::string_view text = view_arg(fcinfo, 0);
    const std::string_view source = view_arg(fcinfo, 1);
    if (ascii::trim(text).empty())
        PG_RETURN_NULL();
    core::NumberMask &mask = cached_mask(fcinfo, source, oracle::number_mask);
    const std::string_view marks = oracle::numeric_characters(view_arg(fcinfo, 2));
    mask.set_marks(marks[0], marks[1]);
    core::PlainNumber number;
    if (const char *problem = mask.parse(text, number))
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                source.empty() ? errmsg("\"%s\" is not a number: %s", shown(text), problem)
                               : errmsg("\"%s\" does not fit number mask \"%s\": %s", shown(text),
                                        shown(source), problem));
    return to_numeric(number);
}

RESTOCK_FUNCTION(oracle_to_date)
{
    return read_timestamp(fcinfo, false);
}

RESTOCK_FUNCTION(oracle_to_timestamp_tz)
{
    return read_timestamp(fcinfo, true);
}

RESTOCK_FUNCTION(oracle_substr)
{
    const std::string_view text = view_arg(fcinfo, 0);
    const Part part =
        part_args(fcinfo, pg_mbstrlen_with_len(text.data(), static_cast<int>(text.size())));
    if (part.length < 1)
        PG_RETURN_NULL();
    return DirectFunctionCall3(text_substr, PG_GETARG_DATUM(0), Int32GetDatum(part.offset + 1),
                               Int32GetDatum(part.length));
}

// What is left of a character that is cut becomes spaces.
RESTOCK_FUNCTION(oracle_substrb)
{
    const std::string_view bytes = view_arg(fcinfo, 0);
    const int size = static_cast<int>(bytes.size());
    const Part part = part_args(fcinfo, size);
    if (part.length < 1)
        PG_RETURN_NULL();
    const auto boundary_before = [&](int at) { return pg_mbcliplen(bytes.data(), size, at); };
    int first = boundary_before(part.offset);
    if (first < part.offset)
        first += pg_encoding_mblen(GetDatabaseEncoding(), bytes.data() + first);
    const int end = boundary_before(part.offset + part.length);

    text *result = cstring_to_text_with_len(bytes.data() + part.offset, part.length);
    for (int at = part.offset; at < part.offset + part.length; at++)
        if (at < first || at >= end)
            VARDATA(result)[at - part.offset] = ' ';
    PG_RETURN_TEXT_P(result);
}

} // namespace restock
