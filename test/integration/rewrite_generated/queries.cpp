#include "queries.h"

#include "support/text.h"

#include <algorithm>
#include <regex>

namespace restock::test {
namespace {

using Strings = std::vector<std::string>;

// An expression of a view, and others that a query may have. Not all of those follow from it.
struct Family {
    std::string stored;
    Strings relatives;
    Strings conditions;
};

const Strings &day_relatives()
{
    static const Strings relatives{"date_trunc('month', s.day)::date",
                                   "date_trunc('quarter', s.day)",
                                   "date_trunc('week', s.day)::date",
                                   "extract(year FROM s.day)",
                                   "extract(month FROM s.day)",
                                   "date_part('week', s.day)",
                                   "to_char(s.day, 'YYYY-\"Q\"Q')",
                                   "to_char(s.day, 'IYYY-IW')",
                                   "t.fiscal"};
    return relatives;
}

const Strings &day_conditions()
{
    static const Strings conditions{"s.day >= '2024-01-01'",
                                    "s.day < '2024-03-01'",
                                    "s.day <= '2024-03-01'",
                                    "s.day > '2024-01-31'",
                                    "s.day BETWEEN '2024-02-01' AND '2024-02-29'",
                                    "timestamp '2024-02-01' <= s.day",
                                    "s.day < timestamp '2024-02-01 12:00'",
                                    "s.day >= '2024-02-05'",
                                    "extract(year FROM s.day) = 2024"};
    return conditions;
}

const std::vector<Family> &time_keys()
{
    static const Strings instants{"s.at::date", "date_trunc('month', s.at)",
                                  "extract(dow FROM s.at)", "date_trunc('day', s.at)",
                                  "extract(hour FROM s.at)"};
    // No constant depends on the zone in which a statement was prepared.
    static const Strings limits{"s.at >= timestamp '2024-03-10'", "s.at < '2024-02-01 00:00+00'",
                                "s.at < date '2024-03-01'", "s.at <= '2024-02-01 00:00-05'",
                                "s.at >= '2024-02-01 00:00-05'"};
    static const std::vector<Family> families{
        {"s.day", day_relatives(), day_conditions()},
        {"t.day", day_relatives(), day_conditions()},
        {"date_trunc('month', s.day)::date", day_relatives(), day_conditions()},
        {"date_trunc('month', s.day::timestamp)", day_relatives(), day_conditions()},
        {"date_trunc('week', s.day)::date", day_relatives(), day_conditions()},
        {"to_char(s.day, 'YYYY-MM')", {"left(to_char(s.day, 'YYYY-MM'), 4)"}, day_conditions()},
        {"t.fiscal", {"t.fiscal / 2"}, {"t.fiscal IN (1, 2)"}},
        {"date_trunc('day', s.at)", instants, limits},
        {"date_trunc('hour', s.at)", instants, limits}};
    return families;
}

const std::vector<Family> &other_keys()
{
    static const std::vector<Family> families{
        {"s.prod_id",
         {"p.name", "g.name", "p.prod_id", "s.prod_id % 2"},
         {"s.prod_id < 4", "p.price > 2"}},
        {"p.prod_id", {"s.prod_id", "p.cat_id", "g.name"}, {"s.prod_id <> 2", "g.name = 'food'"}},
        {"p.name", {"upper(p.name)", "p.name COLLATE \"POSIX\""}, {"p.name LIKE '%1'"}},
        {"p.cat_id", {"g.name", "g.cat_id"}, {"g.name IS NULL", "p.cat_id = 1"}},
        {"g.name", {"coalesce(g.name, 'none')"}, {"g.name IS NOT NULL", "g.name = 'toys'"}},
        {"s.cust_id",
         {"c.region"},
         {"c.region = 'north'", "s.cust_id IN (SELECT 1 UNION SELECT 3)"}},
        {"c.region", {"c.region IS NULL"}, {"c.region IS NULL", "c.region IN ('north', 'east')"}},
        {"s.promo_id", {"r.kind", "r.promo_id"}, {"s.promo_id IS NULL", "r.kind IS NULL"}},
        {"r.kind", {"length(r.kind)"}, {"r.kind = 'tv'", "r.kind IS DISTINCT FROM 'tv'"}},
        {"s.channel",
         {"s.channel || '!'"},
         {"s.channel = 'web'", "s.channel IS NULL OR s.channel > 'p'"}},
        {"s.quantity", {"s.quantity > 2"}, {"s.quantity > 2", "s.quantity = 1"}}};
    return families;
}

const std::vector<Family> &measures()
{
    static const std::vector<Family> families{
        {"sum(s.amount), count(s.amount)", {"avg(s.amount)", "round(sum(s.amount) / 3, 4)"}, {}},
        {"sum(s.quantity), count(s.quantity)",
         {"avg(s.quantity)", "sum(s.quantity) FILTER (WHERE s.channel = 'web')"},
         {}},
        {"count(*), sum(s.price)",
         {"avg(s.price)", "count(s.price)", "count(1)", "count(s.channel)", "sum(p.price)",
          "avg(s.prod_id)", "count(r.kind)", "sum(2)"},
         {}},
        {"min(s.amount), max(s.channel)",
         {"max(s.channel COLLATE \"POSIX\")", "max(s.amount)"},
         {}},
        {"sum(s.wait), count(s.wait)", {"avg(s.wait)"}, {}},
        {"sum(s.weight), count(s.weight)", {"avg(s.weight)"}, {}},
        {"count(DISTINCT s.cust_id), avg(s.amount)", {"count(DISTINCT s.prod_id)"}, {}},
        {"bool_or(s.quantity > 3), sum(s.price) FILTER (WHERE s.quantity > 1)",
         {"max(s.day)"},
         {}}};
    return families;
}

// A view's condition, and a query's that may or may not imply it.
const std::vector<Family> &filters()
{
    static const std::vector<Family> families{
        {"s.quantity > 1", {"s.quantity > 2", "s.quantity >= 1", "1 < s.quantity"}, {}},
        {"s.channel IN ('web', 'shop')", {"s.channel = 'web'", "s.channel <> 'mail'"}, {}},
        {"s.day >= '2024-01-01'", {"s.day >= '2024-02-01'", "s.day >= '2023-12-01'"}, {}},
        {"c.region IS NOT NULL", {"c.region = 'north'", "c.cust_id > 0"}, {}},
        {"s.at::date < '2024-03-10'", {"s.at::date < '2024-02-10'"}, {}}};
    return families;
}

const Family *family_of(const std::string &stored)
{
    for (const auto *families : {&time_keys(), &other_keys(), &measures(), &filters()})
        for (const Family &family : *families)
            if (family.stored == stored)
                return &family;
    return nullptr;
}

void add_once(Strings &list, const std::string &item)
{
    if (!std::ranges::contains(list, item))
        list.push_back(item);
}

bool mentions(const std::string &text, char table)
{
    for (size_t at = 0; at + 1 < text.size(); at++)
        if (text[at] == table && text[at + 1] == '.' &&
            (at == 0 || std::isalnum(text[at - 1]) == 0))
            return true;
    return false;
}

// FROM and WHERE, in any of the ways to write the same joins.
std::string from_sql(const Report &report, Random &random)
{
    struct Join {
        char table;
        const char *name;
        const char *own;
        const char *other;
    };
    const std::string text = join(report.keys) + " " + join(report.aggregates) + " " +
                             join(report.conditions) + " " + report.having + " " +
                             report.extra_tables;
    const auto joins = random.shuffled<Join>({{'p', "products p", "p.prod_id", "s.prod_id"},
                                              {'c', "customers c", "c.cust_id", "s.cust_id"},
                                              {'t', "times t", "t.day", "s.day"},
                                              {'r', "promotions r", "r.promo_id", "s.promo_id"}});
    std::string from = "sales s";
    Strings listed;
    Strings conditions = report.conditions;
    for (const Join &next : joins) {
        const bool with_category = next.table == 'p' && mentions(text, 'g');
        if (!mentions(text, next.table) && !with_category)
            continue;
        const std::string on = join(random.shuffled<std::string>({next.own, next.other}), " = ");
        const std::string table =
            with_category ? "(categories g JOIN products p USING (cat_id))" : next.name;
        if (next.table == 'r') {
            from += fill(" {kind} JOIN promotions r ON {on}",
                         {{"kind", random.percent(85) ? "LEFT" : "INNER"}, {"on", on}});
        } else if (random.percent(70)) {
            from += fill(" JOIN {table} ON {on}", {{"table", table}, {"on", on}});
        } else {
            listed.push_back(table);
            conditions.push_back(on);
        }
    }
    listed.push_back(from);
    return " FROM " + join(random.shuffled(listed)) +
           (conditions.empty() ? ""
                               : " WHERE (" + join(random.shuffled(conditions), ") AND (") + ")");
}

// Splits at the commas that are outside parentheses.
Strings calls_in(const std::string &list)
{
    Strings calls(1);
    int depth = 0;
    for (const char letter : list) {
        depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
        if (letter == ',' && depth == 0)
            calls.emplace_back();
        else
            calls.back() += letter;
    }
    return calls;
}

Strings outputs_of(const Report &report)
{
    Strings outputs = report.keys;
    for (const std::string &list : report.aggregates)
        for (const std::string &call : calls_in(list))
            outputs.push_back(call);
    if (report.shows_grouping)
        outputs.push_back("GROUPING(" + join(report.keys) + ")");
    return outputs;
}

std::string select_sql(const Report &report, const Strings &outputs, Random &random)
{
    std::string sql = (report.grouping == "DISTINCT" ? "SELECT DISTINCT " : "SELECT ") +
                      join(outputs) + from_sql(report, random);
    if (report.grouping == "DISTINCT" || report.grouping == "DETAIL")
        return sql;
    if (report.grouping == "ROLLUP" && report.keys.size() > 1 && report.keys.size() % 2 == 1)
        sql += " GROUP BY " + report.keys[0] + ", ROLLUP(" +
               join({report.keys.begin() + 1, report.keys.end()}) + ")";
    else if (!report.keys.empty())
        sql += " GROUP BY " + (report.grouping.empty()
                                   ? join(report.keys)
                                   : report.grouping + "(" + join(report.keys) + ")");
    return report.having.empty() ? sql : sql + " HAVING " + report.having;
}

Strings named(Strings outputs)
{
    for (size_t i = 0; i < outputs.size(); i++)
        outputs[i] += " AS c" + std::to_string(i);
    return outputs;
}

void choose_keys(Report &query, const Report &view, Random &random)
{
    const bool same = random.percent(20);
    for (const std::string &key : view.keys) {
        const Family *family = family_of(key);
        if (family == nullptr) {
            // 1.0 and 1.00 are one group, and which of them shows is open.
            if (random.percent(40))
                query.conditions.emplace_back(random.word({"s.rate = 1", "scale(s.rate) = 1"}));
            if (random.percent(10))
                add_once(query.keys, "s.rate::text");
            continue;
        }
        if (same || random.percent(55))
            add_once(query.keys, same || random.percent(60) ? key : random.pick(family->relatives));
        if (random.percent(22))
            query.conditions.push_back(random.pick(family->conditions));
    }
    if (random.percent(5))
        add_once(query.keys, random.pick(other_keys()).stored);
}

void choose_aggregates(Report &query, const Report &view, Random &random)
{
    for (const std::string &list : view.aggregates)
        if (query.aggregates.empty() || random.percent(40))
            query.aggregates.push_back(
                random.pick(random.percent(65) ? calls_in(list) : family_of(list)->relatives));
    if (!view.keys.empty() && view.keys[0] != "s.rate" &&
        (query.aggregates.empty() || random.percent(15)))
        query.aggregates.push_back(random.word({"count(DISTINCT ", "min(", "max("}) + view.keys[0] +
                                   ")");
    if (query.aggregates.empty() || random.percent(5))
        query.aggregates.emplace_back("count(*)");
}

Report near(const Report &view, Random &random)
{
    Report query;
    choose_keys(query, view, random);
    for (const std::string &condition : view.conditions)
        if (random.percent(95))
            query.conditions.push_back(
                random.percent(70) ? condition : random.pick(family_of(condition)->relatives));
    if (random.percent(4))
        query.conditions.emplace_back(random.word({"false", "now() < '2000-01-01'"}));
    query.extra_tables =
        random.percent(50) ? view.extra_tables : random.word({"", "", "", "p.", "r."});
    if (!query.keys.empty() && random.percent(8)) {
        query.grouping = view.grouping == "DETAIL" ? "DETAIL" : "DISTINCT";
        return query;
    }
    choose_aggregates(query, view, random);
    if (!query.keys.empty() && random.percent(20)) {
        query.grouping = random.word({"ROLLUP", "CUBE"});
        query.shows_grouping = random.percent(50);
    }
    if (random.percent(view.having.empty() ? 12 : 80))
        query.having = random.word({"count(*) > 2", "count(*) > 5", "count(*) > 0"});
    return query;
}

} // namespace

Report random_view(Random &random)
{
    Report view;
    if (random.percent(85))
        view.keys.push_back(random.pick(time_keys()).stored);
    for (int i = random.between(0, 3); i > 0; i--)
        add_once(view.keys, random.percent(6) ? "s.rate" : random.pick(other_keys()).stored);
    if (random.percent(20))
        view.conditions.push_back(random.pick(filters()).stored);
    view.extra_tables = random.word({"", "", "p.", "g.", "c. t.", "r."});
    if (!view.keys.empty() && random.percent(8)) {
        view.grouping = random.word({"DISTINCT", "DETAIL"});
        return view;
    }
    if (random.percent(80))
        view.aggregates.emplace_back("count(*), sum(s.price)");
    for (int i = random.between(1, 3); i > 0; i--)
        add_once(view.aggregates, random.pick(measures()).stored);
    if (!view.keys.empty() && random.percent(25)) {
        view.grouping = random.word({"ROLLUP", "CUBE"});
        view.shows_grouping = random.percent(40);
    }
    if (random.percent(5))
        view.having = "count(*) > 2";
    return view;
}

std::string view_sql(const Report &view, Random &random)
{
    return select_sql(view, named(outputs_of(view)), random);
}

std::string random_query(const Report &view, Random &random)
{
    const Report query = near(view, random);
    Strings outputs = outputs_of(query);
    if (!query.aggregates.empty() && random.percent(10))
        outputs.push_back("rank() OVER (ORDER BY " + query.aggregates[0] + ")");
    std::string sql = select_sql(query, random.percent(50) ? named(outputs) : outputs, random);
    // The server itself may sort subtotals wrongly by a key that WHERE fixes.
    const bool has_subtotals = query.grouping == "ROLLUP" || query.grouping == "CUBE";
    if (random.percent(10) && (!has_subtotals || query.conditions.empty())) {
        Strings positions;
        for (size_t i = 1; i <= outputs.size(); i++)
            positions.push_back(std::to_string(i) + random.word({"", " DESC"}));
        sql += " ORDER BY " + join(positions) + " LIMIT 5";
    }
    if (random.percent(10))
        sql = std::regex_replace(sql, std::regex("sales s"), "(SELECT * FROM sales) s");
    else if (random.percent(5))
        sql = "WITH facts AS (TABLE sales) " +
              std::regex_replace(sql, std::regex("sales s"), "facts s");
    if (random.percent(80))
        return sql;
    return fill(random.word({"SELECT * FROM ({q}) q", "WITH q AS ({q}) TABLE q UNION ALL TABLE q",
                             "({q}) UNION ALL ({q})", "SELECT (SELECT count(*) FROM ({q}) q)",
                             "SELECT q.* FROM categories o LEFT JOIN ({q}) q ON o.cat_id = 1"}),
                {{"q", sql}});
}

} // namespace restock::test
