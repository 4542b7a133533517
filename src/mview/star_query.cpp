#include "mview/star_query.h"

#include "mview/star_types.h"
#include "pg/trees.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

using Aggregate = StarQuery::Aggregate;
using Measure = StarQuery::Measure;

List *conjuncts_of(Node *condition)
{
    if (!is_andclause(condition))
        return condition == nullptr ? NIL : list_make1(condition);
    List *all = NIL;
    for (Node *part : each<Node>(castNode(BoolExpr, condition)->args))
        all = list_concat(all, conjuncts_of(part));
    return all;
}

class Recognizer {
public:
    Recognizer(const Survey &survey, StarQuery &star)
        : survey_(survey), query_(survey.definition.query), tables_(survey.definition.tables),
          star_(star)
    {
        drafts_.resize(tables_.size());
    }

    void recognize(Node *bound)
    {
        walk(as_node(query_->jointree));
        for (size_t i = 1; i < tables_.size(); i++)
            if (drafts_[i].key < 0)
                refuse("a table is not joined by one column of a plain type");
        if (star_.obstacle != nullptr)
            return;
        for (size_t i = 1; i < tables_.size(); i++)
            axis(root_of(i))
                .joins.push_back({i, !tables_[i].preserved, drafts_[i].key, drafts_[i].parent_key,
                                  StarRow::compile_filter(drafts_[i].filter)});
        for (SortGroupClause *clause : each<SortGroupClause>(query_->groupClause))
            add_grouping(flat(get_sortgroupclause_expr(clause, query_->targetList)));

        Vector<Node *> outputs;
        for (const TargetEntry *column : output_columns(query_))
            outputs.push_back(flat(as_node(column->expr)));
        List *having = add_bound(bound, outputs);
        having = list_concat(having, conjuncts_of(flat(query_->havingQual)));
        Node *grouped_having = on_groups(as_node(having));
        for (Node *&output : outputs)
            output = on_groups(output);
        if (star_.obstacle == nullptr)
            finish(outputs, reinterpret_cast<List *>(grouped_having));
    }

private:
    struct TableDraft {
        int key = -1;
        int parent_key = -1;
        List *filter = NIL;
    };

    struct Known {
        Node *expression;
        int number;
    };

    static std::optional<int> find(std::span<const Known> known, const Node *expression)
    {
        for (const Known &other : known)
            if (equal(other.expression, expression))
                return other.number;
        return std::nullopt;
    }

    void refuse(const char *why)
    {
        if (star_.obstacle == nullptr)
            star_.obstacle = why;
    }

    Node *flat(Node *expression) const { return compat::flatten(query_, expression); }

    size_t table_at(int position)
    {
        for (size_t i = 0; i < tables_.size(); i++)
            if (tables_[i].position == static_cast<Index>(position))
                return i;
        refuse("FROM has something other than a table");
        return 0;
    }

    // The fact's column from which the table is reached.
    AttrNumber root_of(size_t table) const
    {
        while (tables_[table].parent > 0)
            table = tables_[table].parent;
        return tables_[table].parent_key[0];
    }

    // What `of(table, column)` gives for all of the expression's columns, if that is one thing.
    template <typename Of>
    std::optional<int> common(Node *expression, Of of)
    {
        Vector<int> found;
        for_each_node(expression, [&](Node *node) {
            if (!IsA(node, Var))
                return;
            const int value = of(table_at(castNode(Var, node)->varno), castNode(Var, node));
            if (!found.contains(value))
                found.push_back(value);
        });
        return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
    }

    std::optional<int> only_table(Node *expression)
    {
        if (!contain_var_clause(expression))
            return 0;
        return common(expression, [](size_t table, Var *) { return static_cast<int>(table); });
    }

    std::optional<int> only_axis(Node *expression)
    {
        return common(expression, [&](size_t table, const Var *column) {
            return table == 0 ? column->varattno : root_of(table);
        });
    }

    StarQuery::Axis &axis(int column)
    {
        for (StarQuery::Axis &known : star_.axes)
            if (known.column == column)
                return known;
        Oid type = InvalidOid;
        int32 typmod = -1;
        Oid collation = InvalidOid;
        const auto number = static_cast<AttrNumber>(column);
        get_atttypetypmodcoll(tables_[0].relid, number, &type, &typmod, &collation);
        const int place = star_.row.place_of(0, makeVar(1, number, type, typmod, collation, 0));
        return star_.axes.push_back({number, place, {}, {}, {}});
    }

    Node *on_inputs(Node *expression)
    {
        return replace_nodes(expression, [&](Node *node) -> Node * {
            if (!IsA(node, Var))
                return nullptr;
            const Var *column = castNode(Var, node);
            return star_.row.variable(star_.row.place_of(table_at(column->varno), column));
        });
    }

    void walk(Node *node)
    {
        if (IsA(node, RangeTblRef)) {
            table_at(castNode(RangeTblRef, node)->rtindex);
            return;
        }
        if (IsA(node, FromExpr)) {
            for (Node *item : each<Node>(castNode(FromExpr, node)->fromlist))
                walk(item);
            add_conditions(castNode(FromExpr, node)->quals, 0);
            return;
        }
        const JoinExpr *join = castNode(JoinExpr, node);
        walk(join->larg);
        walk(join->rarg);
        Node *nullable = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
        if (join->jointype == JOIN_INNER)
            add_conditions(join->quals, 0);
        else if (join->jointype != JOIN_FULL && IsA(nullable, RangeTblRef))
            add_conditions(join->quals, table_at(castNode(RangeTblRef, nullable)->rtindex));
        else
            refuse("an outer join has more than one table on its nullable side");
    }

    // `nullable` is the table whose outer join has the condition, or 0.
    void add_conditions(Node *condition, size_t nullable)
    {
        for (Node *part : each<Node>(conjuncts_of(flat(condition)))) {
            if (star_.obstacle != nullptr || add_link(part, nullable))
                continue;
            const std::optional<int> table = only_table(part);
            const bool is_local =
                table.has_value() && (nullable == 0 ? tables_[*table].preserved
                                                    : static_cast<size_t>(*table) == nullable);
            const std::optional<int> column = only_axis(part);
            if (is_local)
                drafts_[*table].filter = lappend(drafts_[*table].filter, on_inputs(part));
            else if (nullable == 0 && column.has_value())
                axis_filters_.push_back({on_inputs(part), axis(*column).column});
            else
                refuse("a condition depends on several of the fact's columns and on a dimension");
        }
    }

    bool add_link(Node *condition, size_t nullable)
    {
        const OpExpr *comparison = as_comparison(condition);
        if (comparison == nullptr)
            return false;
        Node *left = without_relabeling(get_leftop(condition));
        Node *right = without_relabeling(get_rightop(condition));
        if (!IsA(left, Var) || !IsA(right, Var) ||
            !joins_by_image(comparison, exprType(left), exprType(right)))
            return false;
        const Var *key = castNode(Var, left);
        const Var *parent_key = castNode(Var, right);
        if (table_at(key->varno) < table_at(parent_key->varno))
            std::swap(key, parent_key);
        const size_t number = table_at(key->varno);
        const size_t parent = table_at(parent_key->varno);
        const BaseTable &table = tables_[number];
        if (table.parent != static_cast<int>(parent) || table.key[0] != key->varattno ||
            table.parent_key[0] != parent_key->varattno ||
            nullable != (table.preserved ? 0 : number))
            return false;
        drafts_[number].key = star_.row.place_of(number, key);
        drafts_[number].parent_key = star_.row.place_of(parent, parent_key);
        return true;
    }

    bool stands_for_axis(Node *expression)
    {
        if (!IsA(expression, Var) || !equates_by_image(expression))
            return false;
        const size_t number = table_at(castNode(Var, expression)->varno);
        const BaseTable &table = tables_[number];
        return number == 0 || (table.parent == 0 && table.preserved &&
                               table.key[0] == castNode(Var, expression)->varattno);
    }

    int add_grouping(Node *expression)
    {
        const int place = star_.row.add_place(expression);
        const std::optional<int> column = only_axis(expression);
        if (!column.has_value()) {
            refuse("a grouping expression does not follow from one of the fact's columns");
            return place;
        }
        StarQuery::Axis &owner = axis(*column);
        owner.groupings.push_back({StarRow::compile(on_inputs(expression)), place});
        owner.is_grouped_by_value |= stands_for_axis(expression);
        if (!equates_by_image(expression))
            needing_equality_.push_back(*column);
        return results_.push_back({expression, place}).number;
    }

    // Returns the conditions that have to wait for the groups.
    List *add_bound(Node *bound, std::span<Node *const> outputs)
    {
        List *later = NIL;
        for (Node *part : each<Node>(conjuncts_of(bound))) {
            part = replace_nodes(part, [&](Node *node) {
                return IsA(node, Var) ? outputs[castNode(Var, node)->varattno - 1] : nullptr;
            });
            if (const std::optional<int> column = only_axis(part))
                axis_filters_.push_back({on_inputs(part), axis(*column).column});
            else
                later = lappend(later, part);
        }
        return later;
    }

    size_t add_measure(Node *argument)
    {
        if (const std::optional<int> known = find(arguments_, argument))
            return *known;
        if (only_table(argument) != 0)
            refuse("an aggregate reads a dimension");
        arguments_.push_back({argument, static_cast<int>(star_.measures.size())});
        star_.measures.push_back({StarRow::compile(on_inputs(argument)), Measure::Kind::presence,
                                  get_typlen(exprType(argument))});
        return star_.measures.size() - 1;
    }

    int add_aggregate(Aggref *call)
    {
        const int place = star_.row.add_place(as_node(call));
        const std::optional<Aggregate::Kind> kind = kind_of(call);
        if (!kind.has_value()) {
            refuse(
                psprintf("it does not compute %s() of this kind", get_func_name(call->aggfnoid)));
            return place;
        }
        const size_t number = kind == Aggregate::Kind::rows ? 0 : add_measure(argument_of(call));
        if (kind != Aggregate::Kind::rows && kind != Aggregate::Kind::count) {
            Measure &measure = star_.measures[number];
            measure.kind = linitial_oid(call->aggargtypes) == NUMERICOID ? Measure::Kind::numeric
                                                                         : Measure::Kind::integer;
            measure.has_extremes |= kind == Aggregate::Kind::min || kind == Aggregate::Kind::max;
        }
        star_.aggregates.push_back({*kind, number, place});
        return results_.push_back({as_node(call), place}).number;
    }

    // A column outside GROUP BY depends on its table's primary key, so grouping by it too changes
    // nothing. Children by inheritance do not share that key.
    Node *on_groups(Node *expression)
    {
        return replace_nodes(expression, [&](Node *node) -> Node * {
            if (const std::optional<int> place = find(results_, node))
                return star_.row.variable(*place);
            if (IsA(node, Aggref))
                return star_.row.variable(add_aggregate(castNode(Aggref, node)));
            if (!IsA(node, Var))
                return nullptr;
            if (survey_.leaves[table_at(castNode(Var, node)->varno)].size() > 1)
                refuse("a column is not in GROUP BY");
            return star_.row.variable(add_grouping(node));
        });
    }

    void finish(std::span<Node *const> outputs, List *having)
    {
        for (StarQuery::Axis &each_axis : star_.axes) {
            if (!each_axis.is_grouped_by_value && needing_equality_.contains(each_axis.column))
                refuse("equal values of a grouping expression may differ in their bytes");
            List *conditions = NIL;
            for (const Known &filter : axis_filters_)
                if (filter.number == each_axis.column)
                    conditions = lappend(conditions, filter.expression);
            each_axis.filter = StarRow::compile_filter(conditions);
        }
        star_.filter = StarRow::compile_filter(drafts_[0].filter);
        star_.having = StarRow::compile_filter(having);
        for (Node *output : outputs)
            star_.outputs.push_back(StarRow::compile(output));
        star_.has_group_by = query_->groupClause != NIL;
        star_.row.seal();
    }

    const Survey &survey_;
    Query *query_;
    const Vector<BaseTable> &tables_;
    StarQuery &star_;
    Vector<TableDraft> drafts_;
    Vector<Known> axis_filters_; // with the axis's column
    Vector<Known> results_;      // with the place
    Vector<Known> arguments_;    // with the measure
    Vector<int> needing_equality_;
};

const char *obstacle_in(const Definition &definition)
{
    Query *query = definition.query;
    if (!query->hasAggs && query->groupClause == NIL)
        return "the query does not aggregate";
    if (query->hasWindowFuncs || query->hasTargetSRFs || query->hasSubLinks ||
        query->cteList != NIL || query->groupingSets != NIL || query->distinctClause != NIL ||
        query->sortClause != NIL || query->limitCount != nullptr || query->limitOffset != nullptr)
        return "the query does more than join, filter and group";
    if (!definition.has_fact ||
        std::any_of(definition.tables.begin() + 1, definition.tables.end(),
                    [](const BaseTable &table) { return table.key.size() != 1; }))
        return "the tables do not form a star with one-column keys";
    const char *found = nullptr;
    for_each_node(as_node(query), [&](Node *node) {
        if (IsA(node, GroupingFunc) || (IsA(node, Var) && castNode(Var, node)->varattno <= 0))
            found = "the query uses GROUPING or a whole row";
    });
    return found;
}

} // namespace

StarQuery *recognize_star(const Survey &survey, Node *bound)
{
    auto *star = make<StarQuery>();
    star->obstacle = obstacle_in(survey.definition);
    if (star->obstacle == nullptr)
        Recognizer(survey, *star).recognize(bound);
    return star;
}

} // namespace restock
