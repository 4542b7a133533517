#include "core/control_table.h"

#include "core/control_sql.h"
#include "core/date_mask.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace restock::core::control {
namespace {

Literal parse_delimiter(Lexer &lexer)
{
    const Place place = lexer.place();
    const Literal delimiter = lexer.literal();
    if (delimiter.bytes.empty())
        fail(place, "a delimiter cannot be empty");
    return delimiter;
}

bool accept_delimiter(Lexer &lexer, Delimiters &delimiters)
{
    if (lexer.accept("TERMINATED")) {
        lexer.accept("BY");
        delimiters.whitespace = lexer.accept("WHITESPACE");
        delimiters.terminator = delimiters.whitespace ? Literal() : parse_delimiter(lexer);
        return true;
    }
    const bool optional = lexer.accept("OPTIONALLY ENCLOSED");
    if (!optional && !lexer.accept("ENCLOSED"))
        return false;
    lexer.accept("BY");
    delimiters.optional = optional;
    delimiters.opening = parse_delimiter(lexer);
    delimiters.closing = lexer.accept("AND") ? parse_delimiter(lexer) : delimiters.opening;
    return true;
}

void parse_fields_clause(Lexer &lexer, TableDefaults &defaults)
{
    if (lexer.accept("CSV")) {
        defaults.delimiters = {{","}, false, {"\""}, {"\""}, true};
        defaults.embedded_terminators = !lexer.accept("WITHOUT EMBEDDED");
        lexer.accept("WITH EMBEDDED");
        lexer.accept("RECORD TERMINATORS");
    }
    while (accept_delimiter(lexer, defaults.delimiters))
        lexer.accept(",");
}

std::string parse_mask(Lexer &lexer)
{
    const Place place = lexer.place();
    std::string mask = lexer.string();
    if (const char *problem = DateMask().compile(mask, 2000, 1))
        fail(place, "date mask \"" + mask + "\" is not valid: " + problem);
    return mask;
}

Conditions parse_conditions(Lexer &lexer)
{
    Conditions conditions;
    int open = 0;
    do {
        Condition &condition = conditions.emplace_back();
        while (lexer.accept("("))
            open++;
        if (lexer.at_number()) {
            parse_range(lexer, condition);
        } else {
            condition.field_name = lexer.name();
        }
        if (open > 0 && lexer.accept(")"))
            open--;
        parse_comparison(lexer, condition);
        while (open > 0 && lexer.accept(")"))
            open--;
    } while (lexer.accept("AND"));
    if (lexer.at("OR"))
        fail(lexer.place(), "conditions can be joined only by AND");
    if (open > 0)
        lexer.unexpected("\")\"");
    return conditions;
}

class FieldParser {
public:
    FieldParser(Lexer &lexer, const TableDefaults &defaults) : lexer_(lexer), defaults_(defaults) {}

    Field parse()
    {
        field_.name = lexer_.name();
        if (!accept_generated()) {
            while (accept_kind() || accept_position() || accept_type() ||
                   accept_delimiter(lexer_, field_.delimiters) || accept_rule())
                ;
            apply_defaults();
        }
        return std::move(field_);
    }

private:
    void parse_expression()
    {
        const Place place = lexer_.place();
        field_.expression = Expression{lexer_.string(), {}, place};
    }

    bool accept_generated()
    {
        const Place place = lexer_.place();
        if (lexer_.accept("CONSTANT")) {
            field_.kind = Field::Kind::constant;
            field_.constant =
                lexer_.keep(lexer_.at_string() ? lexer_.string() : lexer_.verbatim(",)"));
        } else if (lexer_.accept("RECNUM")) {
            field_.kind = Field::Kind::record_number;
        } else if (lexer_.accept("SEQUENCE")) {
            field_.kind = Field::Kind::sequence;
            parse_sequence();
        } else if (lexer_.accept("SYSDATE")) {
            field_.kind = Field::Kind::expression;
            field_.expression = Expression{"SYSDATE", {}, place};
        } else if (lexer_.accept("EXPRESSION")) {
            field_.kind = Field::Kind::expression;
            parse_expression();
        }
        return !field_.is_read();
    }

    void parse_sequence()
    {
        if (!lexer_.accept("("))
            return;
        if (lexer_.accept("MAX"))
            field_.sequence_from = Field::SequenceFrom::max;
        else if (lexer_.accept("COUNT"))
            field_.sequence_from = Field::SequenceFrom::count;
        else
            field_.sequence_start = static_cast<int64_t>(lexer_.number(0, INT64_MAX));
        if (lexer_.accept(","))
            field_.sequence_step = static_cast<int64_t>(lexer_.number(1, INT32_MAX));
        lexer_.expect(")");
    }

    bool accept_kind()
    {
        if (!lexer_.accept("FILLER") && !lexer_.accept("BOUNDFILLER"))
            return false;
        field_.kind = Field::Kind::filler;
        return true;
    }

    bool accept_position()
    {
        if (!lexer_.accept("POSITION"))
            return false;
        lexer_.expect("(");
        if (lexer_.accept("*")) {
            field_.gap = lexer_.accept("+") ? lexer_.number(0, max_position) : 0;
        } else {
            Condition range;
            parse_range(lexer_, range);
            field_.start = range.start;
            range_length_ = range.length;
        }
        lexer_.expect(")");
        return true;
    }

    size_t parse_length(uint64_t least)
    {
        if (!lexer_.accept("("))
            return 0;
        const size_t length = lexer_.number(least, max_position);
        if (field_.type == Field::Type::number && lexer_.at(","))
            fail(lexer_.place(), "a scale is not supported here", Error::Kind::unsupported);
        lexer_.expect(")");
        return length;
    }

    bool accept_type()
    {
        if (lexer_.accept("CHAR")) {
            field_.length = parse_length(1);
        } else if (lexer_.accept("INTEGER EXTERNAL") || lexer_.accept("DECIMAL EXTERNAL") ||
                   lexer_.accept("FLOAT EXTERNAL") || lexer_.accept("ZONED EXTERNAL")) {
            field_.type = Field::Type::number;
            field_.length = parse_length(1);
        } else if (lexer_.accept("DATE")) {
            field_.type = Field::Type::date;
            lexer_.accept("EXTERNAL");
            field_.length = parse_length(1);
            field_.mask = lexer_.at_string() ? parse_mask(lexer_) : defaults_.date_mask;
        } else if (lexer_.accept("TIMESTAMP")) {
            parse_length(0); // the precision, which the column has too
            field_.type = lexer_.accept("WITH TIME ZONE") || lexer_.accept("WITH LOCAL TIME ZONE")
                              ? Field::Type::timestamp_tz
                              : Field::Type::timestamp;
            field_.mask = lexer_.at_string() ? parse_mask(lexer_) : defaults_.timestamp_mask;
        } else {
            return false;
        }
        return true;
    }

    bool accept_rule()
    {
        if (lexer_.accept("NULLIF"))
            field_.null_if = parse_conditions(lexer_);
        else if (lexer_.accept("NO NULLIF"))
            takes_default_null_if_ = false;
        else if (lexer_.accept("DEFAULTIF"))
            field_.default_if = parse_conditions(lexer_);
        else if (lexer_.accept("PRESERVE BLANKS"))
            preserve_blanks_ = true;
        else if (lexer_.accept("NO PRESERVE BLANKS"))
            preserve_blanks_ = false;
        else if (lexer_.at_double_quote() && !field_.expression)
            parse_expression();
        else
            return false;
        return true;
    }

    void apply_defaults()
    {
        Delimiters &own = field_.delimiters;
        const Delimiters &common = defaults_.delimiters;
        if (!own.terminated()) {
            own.terminator = common.terminator;
            own.whitespace = common.whitespace;
        }
        if (!own.enclosed()) {
            own.opening = common.opening;
            own.closing = common.closing;
            own.optional = common.optional;
        }
        if (own.optional && !own.terminated())
            fail(field_.name.place, "OPTIONALLY ENCLOSED BY needs TERMINATED BY");

        field_.preserve_blanks = preserve_blanks_.value_or(defaults_.preserve_blanks);
        if (defaults_.null_if && field_.null_if.empty() && takes_default_null_if_)
            field_.null_if.emplace_back(*defaults_.null_if).field_name = field_.name;

        field_.length_in_characters = defaults_.length_in_characters && field_.length != 0;
        field_.ends_at_length = range_length_ != 0;
        if (field_.length == 0)
            field_.length = range_length_;
        if (field_.length == 0 && !own.any())
            field_.length = std::max<size_t>(1, field_.mask.size());
        const std::string_view terminator = own.terminator.bytes;
        field_.is_plain = !field_.start && field_.gap == 0 && terminator.size() == 1 &&
                          (terminator[0] & 0x80) == 0 && (own.optional || !own.enclosed());
    }

    Lexer &lexer_;
    const TableDefaults &defaults_;
    Field field_;
    size_t range_length_ = 0;
    std::optional<bool> preserve_blanks_;
    bool takes_default_null_if_ = true;
};

void resolve(Conditions &conditions, const Table &table)
{
    for (Condition &condition : conditions) {
        if (condition.field_name.text.empty())
            continue;
        condition.field = find_field(table, condition.field_name);
        if (!table.fields[condition.field].is_read())
            fail(condition.field_name.place, "a condition needs a field of the record");
    }
}

void resolve_references(Table &table)
{
    resolve(table.when, table);
    Field *before = nullptr;
    for (Field &field : table.fields) {
        resolve(field.null_if, table);
        resolve(field.default_if, table);
        if (field.expression)
            bind_fields(*field.expression, table);
        if (!field.is_read())
            continue;
        table.has_rules |= !field.null_if.empty() || !field.default_if.empty();
        // A field that starts after the terminator needs there to be one.
        if (before != nullptr && !field.start)
            before->ends_at_length = false;
        before = &field;
    }
    if (std::ranges::none_of(table.fields, std::mem_fn(&Field::is_loaded)))
        fail(table.name.place, "the table has no field to load");
}

bool accept_table_clause(Lexer &lexer, Table &table)
{
    if (lexer.accept("PARTITION") || lexer.accept("SUBPARTITION")) {
        const bool in_parentheses = lexer.accept("(");
        table.partition = lexer.name();
        if (in_parentheses)
            lexer.expect(")");
    } else if (lexer.accept("WHEN")) {
        table.when = parse_conditions(lexer);
    } else if (lexer.accept("SORTED") || lexer.accept("OPTIONS")) {
        lexer.accept("INDEXES");
        lexer.skip_list();
    } else {
        // Constraints are always checked.
        return lexer.accept("SINGLEROW") || lexer.accept("EVALUATE CHECK_CONSTRAINTS") ||
               lexer.accept("REENABLE") || lexer.accept("DISABLED_CONSTRAINTS");
    }
    return true;
}

} // namespace

void parse_range(Lexer &lexer, Condition &condition)
{
    const uint64_t first = lexer.number(1, max_position);
    condition.start = first - 1;
    if (lexer.accept(":") || lexer.accept("-"))
        condition.length = lexer.number(first, max_position) - condition.start;
}

void parse_comparison(Lexer &lexer, Condition &condition)
{
    condition.equal = lexer.accept("=");
    if (!condition.equal && !lexer.accept("!=") && !lexer.accept("<>") && !lexer.accept("^="))
        lexer.unexpected("\"=\" or \"!=\"");
    if (!lexer.accept("BLANKS"))
        condition.value = lexer.literal();
}

bool TableDefaults::accept(Lexer &lexer)
{
    constexpr std::array<std::string_view, 4> methods{"INSERT", "APPEND", "REPLACE", "TRUNCATE"};
    for (size_t i = 0; i < methods.size(); i++) {
        if (lexer.accept(methods[i])) {
            method = static_cast<Method>(i);
            return true;
        }
    }
    if (lexer.accept("FIELDS") || lexer.accept("COLUMNS")) {
        parse_fields_clause(lexer, *this);
    } else if (lexer.accept("TRAILING")) {
        lexer.accept("NULLCOLS");
        trailing_nulls = true;
    } else if (lexer.accept("PRESERVE BLANKS")) {
        preserve_blanks = true;
    } else if (lexer.accept("DATE FORMAT")) {
        date_mask = parse_mask(lexer);
    } else if (lexer.accept("TIMESTAMP FORMAT")) {
        timestamp_mask = parse_mask(lexer);
    } else if (lexer.accept("NULLIF")) {
        parse_comparison(lexer, null_if.emplace());
    } else {
        return false;
    }
    return true;
}

Table parse_table(Lexer &lexer, TableDefaults &defaults)
{
    Table table;
    table.name = lexer.name();
    if (lexer.accept("."))
        table.schema = std::exchange(table.name, lexer.name());
    while (defaults.accept(lexer) || accept_table_clause(lexer, table))
        ;
    table.method = defaults.method;
    table.trailing_nulls = defaults.trailing_nulls;

    if (!lexer.accept("("))
        lexer.unexpected("a clause or the list of fields");
    do {
        if (table.fields.size() == max_fields)
            fail(lexer.place(),
                 "a table can have at most " + std::to_string(max_fields) + " fields",
                 Error::Kind::too_large);
        table.fields.push_back(FieldParser(lexer, defaults).parse());
    } while (lexer.accept(","));
    if (!lexer.accept(")"))
        lexer.unexpected("\",\" or \")\"");
    resolve_references(table);
    return table;
}

} // namespace restock::core::control
