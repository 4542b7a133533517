#include "core/control_fields.h"

#include "core/ascii.h"
#include "core/field_values.h"

#include <bitset>

namespace restock::core::control {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view without_trailing_space(std::string_view text)
{
    while (!text.empty() && ascii::is_space(text.back()))
        text.remove_suffix(1);
    return text;
}

// Most fields are too short to repay a call of memchr(). This reads into the text's padding.
size_t size_before(std::string_view text, char mark)
{
    using core::detail::in_each_byte;
    const uint64_t word = core::detail::load_word(text.data()) ^ in_each_byte(mark);
    const uint64_t found = (word - in_each_byte(1)) & ~word & in_each_byte(0x80);
    const size_t size = found != 0 ? std::countr_zero(found) / 8 : text.find(mark, sizeof word);
    return std::min(size, text.size());
}

// False if the table takes fields from the record, and all of them are NULL.
bool finish_values(const Table &table, Values values)
{
    bool reads_any = false;
    bool has_any = false;
    core::Field *next = values.data();
    for (const Field &field : table.fields) {
        core::Field &value = *next++;
        if (field.kind != Field::Kind::data &&
            !(field.kind == Field::Kind::filler && field.is_referenced))
            continue;
        reads_any = true;
        if (field.trimmed && !value.empty() && (value.front() <= ' ' || value.back() <= ' '))
            value = without_trailing_space(ascii::trim_left(value));
        if (value.empty())
            value = {};
        else
            has_any = true;
    }
    return has_any || !reads_any;
}

} // namespace

const char *describe(Cut::Fault fault)
{
    constexpr std::array descriptions{
        "",
        "is not found before the end of the record (TRAILING NULLCOLS would make it null)",
        "is longer than its declared length",
        "does not start with its enclosure",
        "has no closing enclosure",
        "has no terminator after its closing enclosure"};
    return descriptions[static_cast<size_t>(fault)];
}

inline std::string_view FieldCutter::read_fixed(const Field &field)
{
    const size_t size = field.length_in_characters
                            ? characters_.size_of(clamped(record_, at_, npos), field.length)
                            : field.length;
    const std::string_view value = clamped(record_, at_, size);
    at_ += size;
    return field.preserve_blanks ? value : without_trailing_space(value);
}

std::string_view FieldCutter::undoubled(std::string_view text, std::string_view mark)
{
    char *const start = batch_.allocate(text.size());
    char *out = start;
    for (size_t at = 0; (at = characters_.find(text, mark, 0)) != npos;) {
        out += text.copy(out, at + mark.size());
        text = clamped(text, at + 2 * mark.size(), npos);
    }
    out += text.copy(out, npos);
    return {start, static_cast<size_t>(out - start)};
}

// After the opening mark.
Cut::Fault FieldCutter::read_enclosed(const Field &field, std::string_view text,
                                      std::string_view &value)
{
    const Delimiters &marks = field.delimiters;
    bool doubled = false;
    const size_t close = find_closing(characters_, text, marks.closing.bytes, at_, doubled);
    if (close == npos)
        return lost_ = Fault::not_closed;
    value = text.substr(at_, close - at_);
    if (doubled)
        value = undoubled(value, marks.closing.bytes);
    at_ = close + marks.closing.bytes.size();
    if (!marks.terminated())
        return Fault::none;

    const std::string_view terminator = marks.terminator.bytes;
    const size_t next = terminator == " " ? at_ : skip_space(text, at_, marks);
    if (next < text.size() &&
        (marks.whitespace ? next == at_ : !text.substr(next).starts_with(terminator)))
        return lost_ = Fault::not_terminated;
    at_ = next + terminator.size();
    return Fault::none;
}

inline std::string_view FieldCutter::read_terminated(const Field &field, std::string_view text)
{
    const Delimiters &marks = field.delimiters;
    const size_t start = at_;
    size_t stop = 0;
    if (marks.whitespace) {
        stop = std::find_if(text.begin() + start, text.end(), ascii::is_space) - text.begin();
        at_ = skip_space(text, stop, marks);
    } else {
        stop = std::min(characters_.find(text, marks.terminator.bytes, start), text.size());
        at_ = stop + marks.terminator.bytes.size();
    }
    const std::string_view value(text.data() + start, stop - start);
    if (field.preserve_blanks)
        return value;
    // Trailing blanks are data, unless there is nothing else or they fill a range.
    const std::string_view trimmed = without_trailing_space(value);
    return trimmed.empty() || (field.ends_at_length && stop == text.size()) ? trimmed : value;
}

inline Cut::Fault FieldCutter::read_delimited(const Field &field, std::string_view &value)
{
    const Delimiters &marks = field.delimiters;
    std::string_view text = record_;
    if (field.ends_at_length)
        text = text.substr(0, at_ + field.length);
    const size_t first = ascii::is_space(text[at_]) && (marks.enclosed() || marks.whitespace)
                             ? skip_space(text, at_, marks)
                             : at_;
    if (marks.enclosed() && first < text.size() && text[first] == marks.opening.bytes.front() &&
        text.substr(first).starts_with(marks.opening.bytes)) {
        at_ = first + marks.opening.bytes.size();
        if (const Fault fault = read_enclosed(field, record_, value); fault != Fault::none)
            return fault;
    } else if (marks.enclosed() && !marks.optional) {
        const std::string_view terminator = marks.terminator.bytes;
        if (first < text.size() &&
            (terminator.empty() || !text.substr(first).starts_with(terminator)))
            return lost_ = Fault::not_opened;
        at_ = first + terminator.size();
    } else {
        if (!field.preserve_blanks || marks.whitespace)
            at_ = first;
        value = read_terminated(field, text);
    }
    const bool fits =
        field.length == 0 || value.size() <= field.length ||
        (field.length_in_characters && value.size() <= characters_.size_of(value, field.length));
    return fits ? Fault::none : Fault::too_long;
}

// Only ever accepts, and leaves blanks, enclosures and faults to read().
inline bool FieldCutter::read_plain(const Field &field, std::string_view &value)
{
    if (at_ >= record_.size() || lost_ != Fault::none || characters_.hides_ascii)
        return false;
    const Delimiters &marks = field.delimiters;
    const std::string_view rest(record_.data() + at_, record_.size() - at_);
    if (static_cast<uint8_t>(rest[0]) <= ' ' ||
        (marks.enclosed() && rest[0] == marks.opening.bytes[0]))
        return false;
    const size_t size = size_before(rest, marks.terminator.bytes[0]);
    if (field.length != 0 && size > field.length)
        return false;
    value = {rest.data(), size};
    at_ += size + 1;
    return true;
}

inline Cut::Fault FieldCutter::read(const Field &field, bool trailing_nulls,
                                    std::string_view &value)
{
    value = {};
    if (field.start) {
        at_ = *field.start;
        lost_ = Fault::none;
    } else if (lost_ != Fault::none) {
        return lost_;
    }
    at_ += field.gap;
    if (at_ >= record_.size())
        return field.start || trailing_nulls ? Fault::none : Fault::missing;
    if (field.delimiters.any())
        return read_delimited(field, value);
    value = read_fixed(field);
    return Fault::none;
}

bool FieldCutter::all_hold(std::span<const Condition> conditions, Values values) const
{
    return std::ranges::all_of(conditions, [&](const Condition &condition) {
        return holds(condition, condition.field >= 0
                                    ? values[condition.field]
                                    : clamped(record_, condition.start, range_length(condition)));
    });
}

// Every condition sees the fields as they were read.
void FieldCutter::apply_rules(const Table &table, Values values)
{
    std::bitset<max_fields> to_null;
    std::bitset<max_fields> to_zero;
    for (size_t i = 0; i < table.fields.size(); i++) {
        const Field &field = table.fields[i];
        if (values[i].empty())
            continue;
        if (!field.null_if.empty() && all_hold(field.null_if, values))
            to_null[i] = true;
        else if (!field.default_if.empty() && all_hold(field.default_if, values))
            (field.type == Field::Type::number ? to_zero : to_null)[i] = true;
    }
    for (size_t i = 0; i < table.fields.size(); i++)
        if (to_null[i] || to_zero[i])
            values[i] = to_zero[i] ? batch_.keep("0") : core::Field();
}

Cut FieldCutter::cut(const Table &table, Values values)
{
    Cut result;
    int first_lost = INT32_MAX;
    int number = -1;
    for (const Field &field : table.fields) {
        number++;
        if (field.is_plain ? read_plain(field, values[number]) : !field.is_read())
            continue;
        const Fault fault = read(field, table.trailing_nulls, values[number]);
        if (fault == Fault::none)
            continue;
        if (lost_ != Fault::none)
            first_lost = std::min(first_lost, number);
        if (result.fault == Fault::none ||
            (result.fault == Fault::missing && fault != Fault::missing))
            result = {Cut::Verdict::selected, fault, number};
    }

    // A record is not discarded on the word of a field that could not be read.
    for (const Condition &condition : table.when)
        if (condition.field < first_lost && !all_hold({&condition, 1}, values))
            return {Cut::Verdict::failed_when};
    if (result.fault != Fault::none && result.fault != Fault::missing)
        return result;
    if (table.has_rules)
        apply_rules(table, values);

    return finish_values(table, values) ? result : Cut{Cut::Verdict::all_null};
}

} // namespace restock::core::control
