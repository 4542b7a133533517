#include "load/oracle_sql.h"

#include "load/oracle_calls.h"
#include "pg/sql.h"

extern "C" {
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "parser/scanner.h"
}

namespace restock::oracle {
namespace {

[[noreturn]] void refuse(Node *raw)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg(IsA(raw, SubLink) ? "a subquery in a SQL string is not supported"
                                     : "a construct in a SQL string is not supported"),
            errhint("Put it in a function, and call that."));
}

// In Oracle, || binds as + does, and in the server more loosely. So the grammar is shown a +.
char *with_plus_for_concat(const char *query)
{
    char *result = pstrdup(query);
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(query, &state, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE token;
    for (YYLTYPE at = 0; core_yylex(&token, &at, scanner) != 0;)
        if (strncmp(query + at, "||", 2) == 0)
            std::copy_n("+ ", 2, result + at);
    scanner_finish(scanner);
    return result;
}

Node *parse_expression(const char *query)
{
    List *statements = NIL;
    List *bare = NIL;
    with_pinned_settings([&] {
        statements = raw_parser(with_plus_for_concat(query), RAW_PARSE_DEFAULT);
        bare = raw_parser("SELECT", RAW_PARSE_DEFAULT);
    });
    auto *select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
    List *targets = std::exchange(select->targetList, NIL);
    if (list_length(targets) != 1 || !equal(statements, bare))
        ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
                errmsg("a SQL string must be one expression"));
    return linitial_node(ResTarget, targets)->val;
}

Node *timestamp_constant(Oid type, Datum value)
{
    return as_node(makeConst(type, -1, InvalidOid, sizeof(Timestamp), value, false, true));
}

class Translator {
public:
    Translator(Builder &build, const char *query) : build_(build), query_(query) {}

    Node *translate(Node *raw)
    {
        check_stack_depth();
        CHECK_FOR_INTERRUPTS();
        switch (nodeTag(raw)) {
        case T_A_Const:
            return constant(raw);
        case T_ParamRef:
        case T_SQLValueFunction:
            return build_.analyze(raw);
        case T_ColumnRef:
            return pseudocolumn(castNode(ColumnRef, raw));
        case T_A_Expr:
            return operation(castNode(A_Expr, raw));
        case T_FuncCall:
            return function(castNode(FuncCall, raw));
        case T_CaseExpr:
            return case_of(castNode(CaseExpr, raw));
        case T_CoalesceExpr:
            return translate_call(build_, "nvl", translate(castNode(CoalesceExpr, raw)->args));
        case T_BoolExpr:
            castNode(BoolExpr, raw)->args = build_.hold(translate(castNode(BoolExpr, raw)->args));
            return build_.analyze(raw);
        case T_NullTest:
            return null_test(castNode(NullTest, raw));
        case T_TypeCast:
            return cast(castNode(TypeCast, raw));
        default:
            refuse(raw);
        }
    }

private:
    Nodes translate(List *raws)
    {
        Nodes values;
        for (Node *raw : each<Node>(raws))
            values.push_back(translate(raw));
        return values;
    }

    Node *null_test(NullTest *raw)
    {
        raw->arg = as_expr(build_.hold(translate(as_node(raw->arg))));
        return build_.analyze(as_node(raw));
    }

    // The server's own cast would guess between day and month, and its date has no time.
    Node *cast(TypeCast *raw)
    {
        Node *value = translate(raw->arg);
        Oid type = InvalidOid;
        int32 typmod = -1;
        typenameTypeIdAndMod(nullptr, raw->typeName, &type, &typmod);
        if (kind_of(type) == Kind::date && literal_text(value) == nullptr)
            return as_node(type == DATEOID ? build_.finish(value, TIMESTAMPOID, 0)
                                           : build_.finish(value, type, typmod));
        raw->arg = build_.hold(value);
        return build_.analyze(as_node(raw));
    }

    Node *constant(Node *raw)
    {
        Node *value = build_.analyze(raw);
        const char *string = literal_text(value);
        return string != nullptr && *string == '\0' ? build_.text(nullptr) : value;
    }

    Node *pseudocolumn(ColumnRef *reference)
    {
        List *names = reference->fields;
        const std::string_view last = IsA(llast(names), String) ? strVal(llast(names)) : "";
        const Datum now = TimestampTzGetDatum(GetCurrentStatementStartTimestamp());
        if (list_length(names) == 1 && last == "systimestamp")
            return timestamp_constant(TIMESTAMPTZOID, now);
        if (list_length(names) == 1 && last == "sysdate") {
            const Timestamp local =
                DatumGetTimestamp(DirectFunctionCall1(timestamptz_timestamp, now));
            return timestamp_constant(TIMESTAMPOID,
                                      TimestampGetDatum(local - local % USECS_PER_SEC));
        }
        if (list_length(names) > 1 && (last == "nextval" || last == "currval"))
            return build_.builtin(last.data(), {build_.text(NameListToQuotedString(
                                                   list_truncate(names, list_length(names) - 1)))});
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("\"%s\" means nothing in a SQL string", NameListToString(names)),
                errhint("Put a colon before the name of a field."));
    }

    Node *function(FuncCall *call)
    {
        if (call->agg_order != NIL || call->agg_filter != nullptr || call->over != nullptr ||
            call->agg_star || call->agg_distinct || call->func_variadic)
            refuse(as_node(call));
        const Nodes arguments = translate(call->args);
        // The grammar qualifies what it makes of TRIM and the like.
        if (list_length(call->funcname) == 1 || call->funcformat == COERCE_SQL_SYNTAX)
            if (Node *value = translate_call(build_, strVal(llast(call->funcname)), arguments))
                return value;
        return build_.empty_as_null(build_.call(call->funcname, arguments));
    }

    // Text gives way to a number or a date.
    void make_comparable(const Nodes &values)
    {
        for (const Kind kind : {Kind::number, Kind::date})
            if (std::ranges::any_of(values, [&](Node *value) { return kind_of(value) == kind; }))
                for (Node *&value : values)
                    value = build_.as(kind, value);
    }

    // To the second, as Oracle's dates are.
    Node *days(Node *number)
    {
        Node *seconds = build_.builtin("round", {arithmetic("*", number, build_.text("86400"))});
        return build_.apply("*", build_.cast(seconds, FLOAT8OID),
                            build_.cast(build_.text("1 second"), INTERVALOID));
    }

    Node *arithmetic(const char *symbol, Node *left, Node *right)
    {
        const Kind first = kind_of(left);
        const Kind second = kind_of(right);
        if (first == Kind::other || second == Kind::other)
            return build_.apply(symbol, left, right);
        if (first == Kind::date && second == Kind::date) {
            Node *span = build_.apply(symbol, build_.cast(left, TIMESTAMPOID),
                                      build_.cast(right, TIMESTAMPOID));
            return arithmetic("/", build_.builtin("extract", {build_.text("epoch"), span}),
                              build_.text("86400"));
        }
        if (first == Kind::date || second == Kind::date)
            return build_.apply(symbol, first == Kind::date ? left : days(left),
                                second == Kind::date ? right : days(right));
        Node *result = build_.apply(symbol, build_.as_numeric(left), build_.as_numeric(right));
        return *symbol == '/' ? build_.builtin("trim_scale", {result}) : result;
    }

    Node *operation(A_Expr *raw)
    {
        const bool is_concat = raw->location >= 0 && strncmp(query_ + raw->location, "||", 2) == 0;
        const char *symbol = is_concat ? "||" : strVal(llast(raw->name));
        const std::string_view name = symbol;
        if (raw->lexpr == nullptr)
            return build_.apply(symbol, nullptr, build_.as(Kind::number, translate(raw->rexpr)));
        const bool has_list = IsA(raw->rexpr, List);
        const Nodes values = translate(
            lcons(raw->lexpr, has_list ? castNode(List, raw->rexpr) : list_make1(raw->rexpr)));
        if (raw->kind == AEXPR_OP && name == "||")
            return translate_call(build_, "concat", values);
        if (raw->kind == AEXPR_OP && (name == "+" || name == "-" || name == "*" || name == "/"))
            return arithmetic(symbol, values[0], values[1]);
        if (raw->kind == AEXPR_LIKE)
            values[0] = build_.as(Kind::text, values[0]);
        make_comparable(values);
        List *held = build_.hold(values);
        raw->lexpr = static_cast<Node *>(linitial(held));
        raw->rexpr =
            has_list ? as_node(list_delete_first(held)) : static_cast<Node *>(lsecond(held));
        return build_.analyze(as_node(raw));
    }

    Node *case_of(CaseExpr *raw)
    {
        Nodes tests;
        Nodes results;
        if (raw->arg != nullptr)
            tests.push_back(translate(as_node(raw->arg)));
        for (CaseWhen *when : each<CaseWhen>(raw->args)) {
            tests.push_back(translate(as_node(when->expr)));
            results.push_back(translate(as_node(when->result)));
        }
        if (raw->defresult != nullptr)
            results.push_back(translate(as_node(raw->defresult)));
        make_comparable(tests);
        build_.unify(results);
        const size_t skipped = raw->arg != nullptr ? 1 : 0;
        return build_.choose(skipped != 0 ? tests[0] : nullptr,
                             {tests.begin() + skipped, tests.end()}, results);
    }

    Builder &build_;
    const char *query_;
};

} // namespace

Node *translate(Builder &build, const char *sql)
{
    const char *query = psprintf("SELECT (%s\n)", sql);
    return Translator(build, query).translate(parse_expression(query));
}

} // namespace restock::oracle
