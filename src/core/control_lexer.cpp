#include "core/control_lexer.h"

#include "core/ascii.h"

#include <charconv>

namespace restock::core::control {
namespace {

using namespace ascii;

// SQL*Loader knows these, so they are no slips of the pen.
constexpr std::array<std::string_view, 37> unsupported_words{
    "BFILE",    "BYTEINT", "BYTEORDER",  "BYTEORDERMARK", "COLUMN", "CONTINUE_LOAD", "DECIMAL",
    "DOUBLE",   "EOF",     "EXCEPTIONS", "RESUME",        "FLOAT",  "GRAPHIC",       "INTEGER",
    "INTERVAL", "LLS",     "LOBFILE",    "LONG",          "NESTED", "OID",           "PIECED",
    "RAW",      "REF",     "SDF",        "SID",           "SKIP",   "SMALLINT",      "TREAT",
    "VAR",      "VARCHAR", "VARCHARC",   "VARGRAPHIC",    "VARRAW", "VARRAWC",       "VARRAY",
    "XMLTYPE",  "ZONED"};

bool is_continuation_byte(char c)
{
    return (c & 0xC0) == 0x80;
}

std::string unescaped(std::string_view text, char quote, bool with_controls)
{
    constexpr std::string_view letters = "tnrfv";
    constexpr std::string_view controls = "\t\n\r\f\v";
    std::string result;
    for (size_t i = 0; i < text.size(); i++) {
        const char next = i + 1 < text.size() ? text[i + 1] : '\0';
        if (text[i] == '\\' && with_controls && letters.contains(next))
            result += controls[letters.find(text[++i])];
        else if (text[i] == quote ||
                 (text[i] == '\\' && (next == '\\' || next == '"' || next == '\'')))
            result += text[++i];
        else
            result += text[i];
    }
    return result;
}

} // namespace

void fail(Place place, const std::string &message, Error::Kind kind)
{
    Error error{kind, place};
    size_t size = std::min(message.size(), error.message.size() - 1);
    while (size > 0 && is_continuation_byte(message[size]))
        size--;
    message.copy(error.message.data(), size);
    throw Error(error);
}

Name make_name(std::string_view text, bool quoted, Place place)
{
    std::string in_lower(text);
    std::string in_upper(text);
    std::transform(text.begin(), text.end(), in_lower.begin(), lower);
    std::transform(text.begin(), text.end(), in_upper.begin(), upper);
    if (!quoted)
        return {in_lower, in_upper, place};
    return {std::string(text), text == in_upper ? in_lower : std::string(text), place};
}

Lexer::Lexer(std::string_view text, File &file, Place start)
    : text_(text), rest_(text), place_(start), file_(&file), is_statement_(file.statement.empty())
{
    if (is_statement_)
        file.statement = text.substr(0, max_statement_bytes);
    if (rest_.starts_with("\xEF\xBB\xBF"))
        rest_.remove_prefix(3);
    skip_space();
}

void Lexer::advance(size_t count)
{
    if (text_.size() - rest_.size() + count > max_statement_bytes)
        fail(place_, "the text before BEGINDATA is longer than 1 MB", Error::Kind::too_large);
    for (const char c : rest_.substr(0, count)) {
        if (c == '\0')
            fail(place_, "the text has a zero byte");
        if (c == '\n')
            place_ = {place_.line + 1, 1};
        else if (!is_continuation_byte(c))
            place_.column++;
    }
    rest_.remove_prefix(count);
}

void Lexer::take(size_t count)
{
    advance(count);
    skip_space();
}

void Lexer::skip_space()
{
    for (;;) {
        advance(std::find_if_not(rest_.begin(), rest_.end(), is_space) - rest_.begin());
        if (!rest_.starts_with("--"))
            return;
        const size_t start = text_.size() - rest_.size();
        const size_t size = std::min(rest_.find('\n'), rest_.size());
        advance(size);
        if (is_statement_)
            file_->statement.replace(start, size, size, ' ');
    }
}

std::string_view Lexer::word() const
{
    return rest_.substr(0,
                        std::find_if_not(rest_.begin(), rest_.end(), is_in_name) - rest_.begin());
}

bool Lexer::at(std::string_view token) const
{
    return is_letter(token.front()) ? same_word(word(), token) : rest_.starts_with(token);
}

bool Lexer::at_number() const
{
    return !rest_.empty() && is_digit(rest_.front());
}

bool Lexer::accept(std::string_view tokens)
{
    const Lexer before = *this;
    while (!tokens.empty()) {
        const std::string_view token = tokens.substr(0, tokens.find(' '));
        if (!at(token)) {
            *this = before;
            return false;
        }
        take(token.size());
        tokens = trim_left(tokens.substr(token.size()));
    }
    return true;
}

void Lexer::expect(std::string_view tokens)
{
    if (!accept(tokens))
        unexpected(is_letter(tokens.front()) ? std::string(tokens)
                                             : '"' + std::string(tokens) + '"');
}

void Lexer::unexpected(std::string_view wanted) const
{
    for (const std::string_view known : unsupported_words)
        if (at(known))
            fail(place_, std::string(known) + " is not supported here", Error::Kind::unsupported);
    const std::string token(word().empty() ? rest_.substr(0, 1) : word());
    fail(place_, "expected " + std::string(wanted) + ", found " +
                     (at_end()      ? "the end"
                      : at_string() ? "a string"
                                    : '"' + token + '"'));
}

// Between the quotes, still escaped.
std::string_view Lexer::quoted()
{
    if (!at_string())
        unexpected("a quoted string");
    const char quote = rest_.front();
    for (size_t i = 1; i < rest_.size(); i++) {
        if (rest_[i] == '\\' || (rest_[i] == quote && rest_.substr(i + 1).starts_with(quote))) {
            i++;
        } else if (rest_[i] == quote) {
            const std::string_view inside = rest_.substr(1, i - 1);
            take(i + 1);
            return inside;
        }
    }
    fail(place_, "the string is not closed");
}

std::string Lexer::string()
{
    const char quote = at_double_quote() ? '"' : '\'';
    return unescaped(quoted(), quote, false);
}

Name Lexer::name()
{
    const Place start = place_;
    const bool is_quoted = at_string();
    const std::string text = is_quoted ? string() : std::string(word());
    if (text.empty())
        unexpected("a name");
    if (!is_quoted)
        take(text.size());
    return make_name(text, is_quoted, start);
}

uint64_t Lexer::number(uint64_t least, uint64_t most)
{
    if (!at_number())
        unexpected("a number");
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < least || value > most)
        fail(place_, "the number must be between " + std::to_string(least) + " and " +
                         std::to_string(most));
    take(end - rest_.data());
    return value;
}

Literal Lexer::keep(std::string bytes, bool hexadecimal)
{
    return {file_->literal_bytes.emplace_back(std::move(bytes)), hexadecimal};
}

Literal Lexer::literal()
{
    const Place start = place_;
    if (!accept("X")) {
        const char quote = at_double_quote() ? '"' : '\'';
        return keep(unescaped(quoted(), quote, true));
    }
    std::string digits(quoted());
    if (digits.size() % 2 != 0)
        digits.insert(0, "0");
    std::string bytes;
    for (size_t i = 0; i < digits.size(); i += 2) {
        if (hex_value(digits[i]) < 0 || hex_value(digits[i + 1]) < 0)
            fail(start, "the string is not hexadecimal");
        bytes += static_cast<char>(hex_value(digits[i]) * 16 + hex_value(digits[i + 1]));
    }
    return keep(bytes, true);
}

std::string Lexer::verbatim(std::string_view ends)
{
    if (at_string())
        return std::string(quoted());
    std::string text(rest_.begin(), std::ranges::find_if(rest_, [&](char c) {
                         return is_space(c) || ends.contains(c);
                     }));
    if (text.empty())
        unexpected("a value");
    take(text.size());
    return text;
}

void Lexer::skip_list()
{
    expect("(");
    for (int open = 1; open > 0;) {
        if (accept("("))
            open++;
        else if (accept(")"))
            open--;
        else
            verbatim("()");
    }
}

void Lexer::finish()
{
    if (at_end())
        return;
    if (!at("BEGINDATA"))
        unexpected("INTO TABLE, BEGINDATA or the end");
    advance(word().size());
    file_->statement.resize(text_.size() - rest_.size());
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    const std::string_view after = trim_left(line);
    if (!after.empty() && after != "\r" && !after.starts_with("--"))
        fail(place_, "the data must start on the line after BEGINDATA");
    file_->inline_data = rest_.substr(std::min(line.size() + 1, rest_.size()));
    file_->inline_line = place_.line + 1;
}

} // namespace restock::core::control
