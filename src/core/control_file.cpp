#include "core/control_file.h"

#include "core/ascii.h"
#include "core/control_table.h"

#include <charconv>
#include <memory>
#include <utility>

namespace restock::core::control {
namespace {

using namespace ascii;

constexpr std::array<std::string_view, 18> tuning_options{"BINDSIZE",
                                                          "COLUMNARRAYROWS",
                                                          "DATE_CACHE",
                                                          "DEGREE_OF_PARALLELISM",
                                                          "DIRECT",
                                                          "DIRECT_PATH_LOCK_WAIT",
                                                          "MULTITHREADING",
                                                          "NO_INDEX_ERRORS",
                                                          "PARALLEL",
                                                          "READSIZE",
                                                          "RESUMABLE",
                                                          "RESUMABLE_NAME",
                                                          "RESUMABLE_TIMEOUT",
                                                          "ROWS",
                                                          "SILENT",
                                                          "SKIP_INDEX_MAINTENANCE",
                                                          "SKIP_UNUSABLE_INDEXES",
                                                          "STREAMSIZE"};

Options::Outcome set_count(uint64_t &count, std::string_view text, bool may_be_unlimited)
{
    const char *end = text.data() + text.size();
    if (may_be_unlimited && (text == "-1" || same_word(text, "ALL")))
        count = unlimited;
    else if (const auto read = std::from_chars(text.data(), end, count);
             read.ec != std::errc() || read.ptr != end)
        return Options::Outcome::bad_value;
    count = std::min(count, unlimited);
    return Options::Outcome::set;
}

class Parser {
public:
    Parser(std::string_view text, File &file) : lexer_(text, file), file_(file) {}

    void parse()
    {
        while (lexer_.accept("OPTIONS"))
            parse_options();
        if (!lexer_.accept("UNRECOVERABLE"))
            lexer_.accept("RECOVERABLE");
        lexer_.expect("LOAD");
        lexer_.accept("DATA");
        file_.inputs.emplace_back();
        while (accept_input_clause() || accept_text_clause() || accept_continuation() ||
               defaults_.accept(lexer_))
            ;
        if (!lexer_.at("INTO"))
            lexer_.unexpected("a clause or INTO TABLE");
        while (lexer_.at("INTO")) {
            parse_into_table();
            lexer_.accept(",");
        }
        lexer_.accept(";");
        lexer_.finish();
        if (file_.inline_data && !has_infile_)
            file_.inputs[0].is_inline = true;
    }

private:
    void parse_options()
    {
        lexer_.expect("(");
        do {
            const Name name = lexer_.name();
            lexer_.expect("=");
            const Place place = lexer_.place();
            std::string value;
            if (lexer_.at("("))
                lexer_.skip_list();
            else
                value = lexer_.verbatim(",)");
            const Options::Outcome outcome = file_.options.set(name.text, value);
            if (outcome == Options::Outcome::unknown)
                fail(name.place, "option " + name.otherwise + " is not supported",
                     Error::Kind::unsupported);
            if (outcome == Options::Outcome::bad_value)
                fail(place, "the value of option " + name.otherwise + " is not valid");
            lexer_.accept(",");
        } while (!lexer_.accept(")"));
    }

    void parse_infile()
    {
        if (std::exchange(has_infile_, true))
            file_.inputs.emplace_back();
        Input &input = file_.inputs.back();
        const Place place = lexer_.place();
        const std::string name = lexer_.verbatim("\"'");
        input.is_inline = name == "*";
        if (input.is_inline && file_.inputs.size() > 1)
            fail(place, "INFILE * must be the first INFILE");
        if (!input.is_inline)
            input.file = with_default_extension(name, ".dat");
    }

    // "str '|\n'" or "fix 80"
    void parse_record_format(RecordShape &shape)
    {
        const Place place = lexer_.place();
        const std::string text = lexer_.verbatim();
        Lexer inner(text, file_, {place.line, place.column + 1});
        if (inner.accept("FIX"))
            shape.fixed_size = inner.number(1, max_position);
        else if (inner.accept("STR"))
            shape.terminator = inner.at_end() ? Literal() : inner.literal();
        else if (!inner.at_end())
            inner.unexpected("\"str\" or \"fix\"");
        if (!inner.at_end())
            inner.unexpected("the end of the record format");
        if (shape.terminator.bytes == "\n")
            shape.terminator = {};
    }

    bool accept_input_clause()
    {
        Input &input = file_.inputs.back();
        if (lexer_.accept("INFILE") || lexer_.accept("INDDN"))
            parse_infile();
        else if (lexer_.at_double_quote())
            parse_record_format(input.shape);
        else if (lexer_.accept("BADFILE") || lexer_.accept("BADDN"))
            input.bad_file = with_default_extension(lexer_.verbatim(), ".bad");
        else if (lexer_.accept("DISCARDFILE") || lexer_.accept("DISCARDDN"))
            input.discard_file = with_default_extension(lexer_.verbatim(), ".dsc");
        else if (lexer_.accept("DISCARDMAX") || lexer_.accept("DISCARDS"))
            input.discard_limit = lexer_.number(0, unlimited);
        else if (lexer_.accept("READBUFFERS") || lexer_.accept("READSIZE") ||
                 lexer_.accept("MAXRECORDSIZE"))
            lexer_.number(0, unlimited);
        else
            return lexer_.accept(",");
        return true;
    }

    bool accept_text_clause()
    {
        if (lexer_.accept("CHARACTERSET")) {
            file_.character_set_place = lexer_.place();
            file_.character_set = make_name(lexer_.verbatim(), false, {}).otherwise;
        } else if (lexer_.accept("LENGTH")) {
            lexer_.accept("SEMANTICS");
            defaults_.length_in_characters = lexer_.accept("CHAR") || lexer_.accept("CHARACTER");
            if (!defaults_.length_in_characters)
                lexer_.expect("BYTE");
        } else if (lexer_.accept("FIELD NAMES FIRST FILE IGNORE")) {
            file_.headers = File::Headers::first_file;
        } else if (lexer_.accept("FIELD NAMES ALL FILES IGNORE")) {
            file_.headers = File::Headers::all_files;
        } else if (lexer_.accept("FIELD NAMES NONE")) {
            file_.headers = File::Headers::none;
        } else if (lexer_.at("FIELD")) {
            fail(lexer_.place(), "FIELD NAMES is supported only with IGNORE",
                 Error::Kind::unsupported);
        } else {
            return lexer_.accept("BYTEORDERMARK CHECK"); // as always
        }
        return true;
    }

    bool accept_continuation()
    {
        Continuation &continuation = file_.continuation;
        if (!lexer_.at("CONCATENATE") && !lexer_.at("CONTINUEIF"))
            return false;
        if (continuation.kind != Continuation::Kind::none)
            fail(lexer_.place(), "there can be only one CONCATENATE or CONTINUEIF");
        if (lexer_.accept("CONTINUEIF")) {
            parse_continue_if(continuation);
            return true;
        }
        lexer_.expect("CONCATENATE");
        const bool in_parentheses = lexer_.accept("(");
        continuation.kind = Continuation::Kind::count;
        continuation.count = lexer_.number(1, max_position);
        if (in_parentheses)
            lexer_.expect(")");
        return true;
    }

    void parse_continue_if(Continuation &continuation)
    {
        using enum Continuation::Kind;
        continuation.kind = lexer_.accept("NEXT")   ? if_next
                            : lexer_.accept("LAST") ? if_last
                                                    : if_this;
        lexer_.accept("THIS");
        continuation.preserve = lexer_.accept("PRESERVE");
        int open = 0;
        while (lexer_.accept("("))
            open++;
        if (continuation.kind != if_last) {
            parse_range(lexer_, continuation.condition);
            if (open > 0 && lexer_.accept(")"))
                open--;
        }
        parse_comparison(lexer_, continuation.condition);
        for (; open > 0; open--)
            lexer_.expect(")");
    }

    void parse_into_table()
    {
        const Place place = lexer_.place();
        if (file_.tables.size() == max_tables)
            fail(place,
                 "there can be at most " + std::to_string(max_tables) + " INTO TABLE clauses",
                 Error::Kind::too_large);
        lexer_.expect("INTO TABLE");
        TableDefaults own = defaults_;
        file_.tables.push_back(parse_table(lexer_, own));
        if (own.embedded_terminators && file_.continuation.kind == Continuation::Kind::none) {
            file_.continuation.kind = Continuation::Kind::enclosure;
            file_.continuation.delimiters = own.delimiters;
        }
    }

    Lexer lexer_;
    File &file_;
    TableDefaults defaults_;
    bool has_infile_ = false;
};

} // namespace

Options::Outcome Options::set(std::string_view name, std::string_view value) noexcept
{
    if (same_word(name, "SKIP"))
        return set_count(skip, value, false);
    if (same_word(name, "ERRORS"))
        return set_count(errors, value, true);
    if (same_word(name, "LOAD"))
        return set_count(load, value, true);
    if (same_word(name, "DISCARDMAX"))
        return set_count(discard_limit.emplace(), value, true);
    if (same_word(name, "EXTERNAL_TABLE")) {
        generate_only = same_word(value, "GENERATE_ONLY");
        return generate_only || same_word(value, "NOT_USED") || same_word(value, "EXECUTE")
                   ? Outcome::set
                   : Outcome::bad_value;
    }
    return std::ranges::any_of(tuning_options,
                               [&](std::string_view option) { return same_word(name, option); })
               ? Outcome::set
               : Outcome::unknown;
}

std::string with_default_extension(std::string_view file, std::string_view extension)
{
    const size_t last = file.find_last_of("./");
    const bool has_one = last != std::string_view::npos && file[last] == '.';
    return std::string(file).append(
        has_one || file == "-" || file.starts_with("/dev/") ? "" : extension);
}

File *parse(std::string_view text, Error &error) noexcept
{
    try {
        auto file = std::make_unique<File>();
        Parser(text, *file).parse();
        return file.release();
    } catch (const Error &thrown) {
        error = thrown;
    } catch (const std::exception &) {
        error = {Error::Kind::out_of_memory, {}, {"out of memory"}};
    }
    return nullptr;
}

void release(void *file) noexcept
{
    delete static_cast<File *>(file);
}

} // namespace restock::core::control
