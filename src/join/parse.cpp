#include "join/parse.h"

#include "pg/error_context.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/trees.h"

extern "C" {
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
}

namespace restock::join {
namespace {

struct Argument {
    const char *name;
    const char *text;
    // What makes the text a statement.
    const char *prefix = "";
};

// nullptr unless the text is one SELECT.
SelectStmt *parse_argument(const Argument &argument)
{
    const auto describe = [&] {
        report_position_in(argument.text, static_cast<int>(strlen(argument.prefix)));
        errcontext("argument \"%s\" of a partition join", argument.name);
    };
    const char *sql = psprintf("%s%s", argument.prefix, argument.text);
    List *statements = NIL;
    with_error_context(describe, [&] { statements = raw_parser(sql, RAW_PARSE_DEFAULT); });
    if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
        return nullptr;
    return castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
}

[[noreturn]] void refuse(const char *argument, const char *expected)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("argument \"%s\" must be %s", argument, expected));
}

template <typename Clause>
Clause parse_clause(const Argument &argument, Clause SelectStmt::*member, const char *expected)
{
    SelectStmt *statement = parse_argument(argument);
    if (statement == nullptr)
        refuse(argument.name, expected);
    Clause clause = std::exchange(statement->*member, nullptr);
    if (!equal(statement, parse_template("SELECT")))
        refuse(argument.name, expected);
    return clause;
}

bool writes(const SelectStmt *statement)
{
    if (statement->withClause != nullptr)
        for (const auto *table : each<CommonTableExpr>(statement->withClause->ctes))
            if (!IsA(table->ctequery, SelectStmt))
                return true;
    return statement->intoClause != nullptr;
}

RangeSubselect *parse_side(const Argument &argument, const char *alias)
{
    SelectStmt *statement = nullptr;
    if (OidIsValid(source_relation(argument.text))) {
        statement = parse_template("TABLE t");
        statement->fromClause = lappend(NIL, parse_table_name(argument.text));
    } else {
        statement = parse_argument(argument);
    }
    if (statement == nullptr || writes(statement))
        refuse(argument.name, "a table name or one query that only reads");
    RangeSubselect *side = makeNode(RangeSubselect);
    side->subquery = as_node(statement);
    side->alias = makeAlias(alias, NIL);
    return side;
}

} // namespace

SelectStmt *parse_template(const char *sql)
{
    return castNode(SelectStmt, linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt);
}

SelectStmt *parse_join(const char *sparse, const char *dense, const char *join_on,
                       const char *order_by)
{
    SelectStmt *statement = parse_template("SELECT");
    statement->fromClause = lappend(NIL, parse_side({"sparse", sparse}, "s"));
    statement->fromClause = lappend(statement->fromClause, parse_side({"dense", dense}, "d"));
    statement->whereClause = parse_clause({"join_on", join_on, "SELECT WHERE "},
                                          &SelectStmt::whereClause, "one condition");
    if (order_by != nullptr)
        statement->sortClause = parse_clause({"order_by", order_by, "SELECT ORDER BY "},
                                             &SelectStmt::sortClause, "one sort list");
    return statement;
}

Query *analyze_join(const SelectStmt *statement)
{
    const auto describe = [] {
        errposition(0); // it could be in any of the texts
        errcontext("arguments of a partition join");
    };
    ParseState *parser = make_parsestate(nullptr);
    Query *query = nullptr;
    with_error_context(
        describe, [&] { query = transformStmt(parser, as_node(compat::copy_node(statement))); });
    free_parsestate(parser);
    return linitial_node(Query, QueryRewrite(query));
}

} // namespace restock::join
