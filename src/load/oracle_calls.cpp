#include "load/oracle_calls.h"

#include "load/field_reader.h"
#include "load/oracle_functions.h"

namespace restock::oracle {
namespace {

Node *nvl(Builder &build, const Nodes &arguments)
{
    build.unify(arguments);
    return build.coalesce(arguments);
}

Node *nvl2(Builder &build, const Nodes &arguments)
{
    NullTest *raw = makeNode(NullTest);
    raw->arg = as_expr(build.hold(arguments[0]));
    raw->nulltesttype = IS_NOT_NULL;
    const Nodes results = nodes({arguments[1], arguments[2]});
    build.unify(results);
    return build.choose(nullptr, nodes({build.analyze(as_node(raw))}), results);
}

// The first search value decides how to compare, and the first result what to return. Where that
// is NULL, Oracle goes through text, which changes nothing unless text is among them.
void unify_for_decode(Builder &build, const Nodes &values)
{
    if (kind_of(values[0]) == Kind::null &&
        std::ranges::any_of(values, [](Node *value) { return kind_of(value) == Kind::text; }))
        values[0] = build.as(Kind::text, values[0]);
    build.unify(values);
}

Node *decode(Builder &build, const Nodes &arguments)
{
    Nodes tests;
    Nodes results;
    for (size_t i = 1; i < arguments.size(); i++)
        (i % 2 == 1 && i + 1 < arguments.size() ? tests : results).push_back(arguments[i]);
    unify_for_decode(build, tests);
    unify_for_decode(build, results);
    Node *subject = build.as(kind_of(tests[0]), arguments[0]);

    // Here NULL matches NULL, which a simple CASE cannot say. So its subject is added afterwards.
    for (Node *&test : tests) {
        CaseTestExpr *placeholder = makeNode(CaseTestExpr);
        placeholder->typeId = exprType(subject);
        placeholder->typeMod = -1;
        placeholder->collation = get_typcollation(placeholder->typeId);
        test = build.apply("=", as_node(placeholder), test, AEXPR_NOT_DISTINCT);
    }
    Node *choice = build.choose(nullptr, tests, results);
    castNode(CaseExpr, choice)->arg = build.finish(subject, exprType(subject), -1);
    return choice;
}

Node *concat(Builder &build, const Nodes &arguments)
{
    return build.empty_as_null(
        build.builtin("textcat", {build.or_empty(arguments[0]), build.or_empty(arguments[1])}));
}

Node *replacement(Builder &build, const Nodes &arguments)
{
    return arguments.size() > 2 ? build.or_empty(arguments[2]) : build.text("");
}

Node *replace(Builder &build, const Nodes &arguments)
{
    return build.empty_as_null(
        build.builtin("replace", {build.as(Kind::text, arguments[0]), build.or_empty(arguments[1]),
                                  replacement(build, arguments)}));
}

// By default, Oracle replaces every match.
Node *regexp_replace(Builder &build, const Nodes &arguments)
{
    const size_t count = arguments.size();
    // A NULL pattern matches nothing.
    Node *pattern = build.coalesce(nodes({build.as(Kind::text, arguments[1]), build.text("(?!)")}));
    return build.empty_as_null(
        build.builtin("regexp_replace",
                      {build.as(Kind::text, arguments[0]), pattern, replacement(build, arguments),
                       build.as_integer(count > 3 ? arguments[3] : build.text("1")),
                       build.as_integer(count > 4 ? arguments[4] : build.text("0")),
                       count > 5 ? build.or_empty(arguments[5]) : build.text("")}));
}

Node *call_on_part(Builder &build, const char *name, const Nodes &arguments)
{
    for (size_t i = 0; i < arguments.size(); i++)
        arguments[i] = i == 0 ? build.as(Kind::text, arguments[i]) : build.as_integer(arguments[i]);
    return build.own(name, arguments);
}

Node *substr(Builder &build, const Nodes &arguments)
{
    return call_on_part(build, "oracle_substr", arguments);
}

Node *substrb(Builder &build, const Nodes &arguments)
{
    return call_on_part(build, "oracle_substrb", arguments);
}

Node *instr(Builder &build, const Nodes &arguments)
{
    return build.builtin("strpos",
                         {build.as(Kind::text, arguments[0]), build.as(Kind::text, arguments[1])});
}

// A bad mask is the control file's fault, and must not reject each record in turn.
template <typename Check>
void check_literal(const Nodes &arguments, size_t number, Check &&check)
{
    if (const char *text = number < arguments.size() ? literal_text(arguments[number]) : nullptr)
        check(text);
}

Node *call_on_text(Builder &build, const char *name, const Nodes &arguments)
{
    for (Node *&argument : arguments)
        argument = build.as(Kind::text, argument);
    return build.own(name, arguments);
}

Node *to_number(Builder &build, const Nodes &arguments)
{
    check_literal(arguments, 1, number_mask);
    check_literal(arguments, 2, numeric_characters);
    return call_on_text(build, "oracle_to_number", arguments);
}

Node *read_date(Builder &build, const char *function, Nodes arguments)
{
    if (arguments.size() == 3) {
        const char *setting = literal_text(arguments[2]);
        if (setting == nullptr || (strcasestr(setting, "american") == nullptr &&
                                   strcasestr(setting, "english") == nullptr))
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("only English names of months and days are supported"));
        arguments.pop_back();
    }
    check_literal(arguments, 1, compile_date_mask);
    return kind_of(arguments[0]) == Kind::date ? arguments[0]
                                               : call_on_text(build, function, arguments);
}

Node *to_date(Builder &build, const Nodes &arguments)
{
    return read_date(build, "oracle_to_date", arguments);
}

Node *to_timestamp_tz(Builder &build, const Nodes &arguments)
{
    return read_date(build, "oracle_to_timestamp_tz", arguments);
}

Node *to_char(Builder &build, const Nodes &arguments)
{
    if (arguments.size() == 1)
        return build.as(Kind::text, arguments[0]);
    if (kind_of(arguments[0]) != Kind::date)
        return build.builtin("to_char", {build.as(Kind::number, arguments[0]), arguments[1]});
    // The server would print these elements as they are.
    Node *mask = arguments[1];
    for (const auto &[from, to] : {std::pair{"RR", "YY"}, {"FF(?![1-6])\\d?", "FF6"}})
        mask = build.builtin("regexp_replace",
                             {mask, build.text(from), build.text(to), build.text("gi")});
    return build.builtin("to_char", {arguments[0], mask});
}

Node *trunc(Builder &build, const Nodes &arguments)
{
    const bool has_unit = arguments.size() > 1;
    if (kind_of(arguments[0]) != Kind::date)
        return build.builtin("trunc",
                             {build.as_numeric(arguments[0]),
                              build.as_integer(has_unit ? arguments[1] : build.text("0"))});
    const char *unit = has_unit ? literal_text(arguments[1]) : "DD";
    for (const auto &[own, servers] : {std::pair{"YYYY", "year"},
                                       {"YEAR", "year"},
                                       {"Q", "quarter"},
                                       {"MM", "month"},
                                       {"MON", "month"},
                                       {"MONTH", "month"},
                                       {"IW", "week"},
                                       {"DD", "day"},
                                       {"HH", "hour"},
                                       {"HH24", "hour"},
                                       {"MI", "minute"}})
        if (unit != nullptr && pg_strcasecmp(unit, own) == 0)
            return build.builtin("date_trunc",
                                 {build.text(servers), build.cast(arguments[0], TIMESTAMPOID)});
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("this unit of TRUNC is not supported"));
}

struct Special {
    std::string_view name;
    size_t least;
    size_t most;
    Node *(*translate)(Builder &, const Nodes &);
};

constexpr Special specials[] = {
    {"concat", 2, 2, concat},
    {"decode", 3, SIZE_MAX, decode},
    {"instr", 2, 2, instr},
    {"nvl", 1, SIZE_MAX, nvl},
    {"nvl2", 3, 3, nvl2},
    {"regexp_replace", 2, 6, regexp_replace},
    {"replace", 2, 3, replace},
    {"substr", 2, 3, substr},
    {"substrb", 2, 3, substrb},
    {"to_char", 1, 2, to_char},
    {"to_date", 1, 3, to_date},
    {"to_number", 1, 3, to_number},
    {"to_timestamp", 1, 3, to_date},
    {"to_timestamp_tz", 1, 3, to_timestamp_tz},
    {"trunc", 1, 2, trunc},
};

// The server has these as they are. The letters are their arguments: text, integer or numeric.
constexpr std::pair<std::string_view, std::string_view> namesakes[] = {
    {"abs", "n"},         {"ascii", "t"},
    {"btrim", "tt"},      {"ceil", "n"},
    {"chr", "i"},         {"floor", "n"},
    {"initcap", "t"},     {"length", "t"},
    {"lower", "t"},       {"lpad", "tit"},
    {"ltrim", "tt"},      {"mod", "nn"},
    {"power", "nn"},      {"regexp_substr", "ttiiti"},
    {"round", "ni"},      {"rpad", "tit"},
    {"rtrim", "tt"},      {"sign", "n"},
    {"translate", "ttt"}, {"upper", "t"},
};

} // namespace

Node *translate_call(Builder &build, const char *name, const Nodes &arguments)
{
    const size_t count = arguments.size();
    for (const Special &special : specials)
        if (special.name == name && count >= special.least && count <= special.most)
            return special.translate(build, arguments);
    for (const auto &[known, letters] : namesakes) {
        if (known != name || count > letters.size())
            continue;
        for (size_t i = 0; i < count; i++)
            arguments[i] = letters[i] == 't'   ? build.as(Kind::text, arguments[i])
                           : letters[i] == 'i' ? build.as_integer(arguments[i])
                                               : build.as_numeric(arguments[i]);
        return build.empty_as_null(build.builtin(name, arguments));
    }
    return nullptr;
}

} // namespace restock::oracle
