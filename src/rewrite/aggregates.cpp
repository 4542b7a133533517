#include "rewrite/aggregates.h"

#include "pg/types.h"
#include "rewrite/settings.h"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace restock::rewrite {
namespace {

struct Addition {
    Oid sum;
    Oid avg;
    Oid type;     // of the sum
    Oid resum;    // adds up such sums
    Oid division; // as avg's final function does it
};

// avg(real) adds in double precision, so it does not follow from sum(real).
constexpr std::array<Addition, 8> additions{{
    {F_SUM_INT2, F_AVG_INT2, INT8OID, F_SUM_INT8, F_NUMERIC_DIV},
    {F_SUM_INT4, F_AVG_INT4, INT8OID, F_SUM_INT8, F_NUMERIC_DIV},
    {F_SUM_INT8, F_AVG_INT8, NUMERICOID, F_SUM_NUMERIC, F_NUMERIC_DIV},
    {F_SUM_NUMERIC, F_AVG_NUMERIC, NUMERICOID, F_SUM_NUMERIC, F_NUMERIC_DIV},
    {F_SUM_INTERVAL, F_AVG_INTERVAL, INTERVALOID, F_SUM_INTERVAL, F_INTERVAL_DIV},
    {F_SUM_MONEY, InvalidOid, MONEYOID, F_SUM_MONEY, InvalidOid},
    {F_SUM_FLOAT4, InvalidOid, FLOAT4OID, F_SUM_FLOAT4, InvalidOid},
    {F_SUM_FLOAT8, F_AVG_FLOAT8, FLOAT8OID, F_SUM_FLOAT8, F_FLOAT8DIV},
}};

// Such an aggregate ignores repeated values, and can be applied to its own results.
bool is_idempotent(const Aggref *call)
{
    if (!is_builtin(call->aggfnoid))
        return false;
    const std::string_view name = get_func_name(call->aggfnoid);
    return name == "min" || name == "max" || name == "bool_and" || name == "bool_or" ||
           name == "every" || name == "bit_and" || name == "bit_or";
}

Node *argument_of(const Aggref *call)
{
    return call->args != NIL ? as_node(linitial_node(TargetEntry, call->args)->expr) : nullptr;
}

Node *cast(Node *value, Oid type)
{
    return coerce_to_target_type(nullptr, value, exprType(value), type, -1, COERCION_EXPLICIT,
                                 COERCE_EXPLICIT_CAST, -1);
}

Node *add_up(Oid function, Node *argument, Node *filter)
{
    return as_node(make_aggregate(function, argument, filter));
}

// AND goes on to its next operand after NULL, and stops after this.
Node *is_true(Node *condition)
{
    if (condition == nullptr)
        return nullptr;
    BooleanTest *test = makeNode(BooleanTest);
    test->arg = as_expr(condition);
    test->booltesttype = IS_TRUE;
    return as_node(test);
}

Node *is_positive(Node *count)
{
    return make_call(F_INT8GT, list_make2(count, make_int8(0)));
}

class Combiner {
public:
    Combiner(Translator &translator, Aggref *call, Combination combination)
        : translator_(translator), view_(translator.view()), call_(call),
          argument_(argument_of(call)), filter_(as_node(call->aggfilter)), combination_(combination)
    {
    }

    Node *translate()
    {
        if (view_.summary.has_detail_rows)
            return over_keys();
        if (combination_ == Combination::none)
            if (Node *stored = translator_.aggregated(as_node(call_)))
                return stored;
        if (is_idempotent(call_))
            return extreme();
        if (call_->aggdistinct != NIL)
            return over_keys();
        if (call_->aggfnoid == F_COUNT_ || call_->aggfnoid == F_COUNT_ANY)
            return count();
        for (const Addition &addition : additions) {
            if (call_->aggfnoid == addition.sum)
                return cast(sum(addition), addition.type);
            if (call_->aggfnoid == addition.avg)
                return average(addition);
        }
        return translator_.fail_for_lack(
            "{} cannot be combined from groups: it needs a view that has it, with the query's own "
            "grouping",
            as_node(call_));
    }

private:
    struct Partial {
        Node *column = nullptr;
        Node *filter = nullptr; // that remains to be applied
    };

    bool is_never_null(Node *canonical) const
    {
        if (IsA(canonical, Const))
            return !castNode(Const, canonical)->constisnull;
        const Vector<Var *> &columns = view_.summary.not_null;
        return std::ranges::any_of(columns, [&](Var *column) {
            return equal(view_.canonical_in_query(as_node(column)), canonical);
        });
    }

    // The function and canonical argument, with count(*) for the count of what is never NULL.
    std::pair<Oid, Node *> simplest(Oid function, Node *argument) const
    {
        if (function == F_COUNT_ANY && is_never_null(argument))
            return {F_COUNT_, nullptr};
        return {function, argument};
    }

    Node *stored(Oid function, Node *argument, Node *filter)
    {
        const auto wanted = simplest(function, view_.premises.canonical(argument));
        filter = view_.premises.canonical(filter);
        const bool compares = function == call_->aggfnoid && is_idempotent(call_);
        return translator_.aggregate_where([&](const Aggref *other) {
            const auto found = simplest(other->aggfnoid, argument_of(other));
            return found.first == wanted.first && equal(found.second, wanted.second) &&
                   equal(other->aggfilter, filter) && other->aggdistinct == NIL &&
                   (!compares || other->inputcollid == call_->inputcollid);
        });
    }

    Partial partial(Oid function, Node *argument)
    {
        if (Node *column = stored(function, argument, filter_))
            return {column};
        Node *column = filter_ != nullptr && combination_ == Combination::groups
                           ? stored(function, argument, nullptr)
                           : nullptr;
        return {column, column != nullptr ? translator_.value(filter_) : nullptr};
    }

    Node *fail_for_lack_of(Oid function, Node *argument)
    {
        Aggref *wanted = make_aggregate(function, argument, filter_);
        translator_.fail_for_lack("the view lacks {}: add it to the view's columns",
                                  as_node(wanted));
        return as_node(
            makeNullConst(function == F_SUM_INTERVAL ? INTERVALOID : INT8OID, -1, InvalidOid));
    }

    // A count is the same for any of the values that are equal.
    Node *operand(Translator &translator, Node *argument) const
    {
        return call_->aggfnoid == F_COUNT_ANY ? translator.key(argument)
                                              : translator.value(argument);
    }

    // Whether the argument has one value in each of the view's rows.
    bool is_of_keys() const
    {
        if (combination_ != Combination::groups || argument_ == nullptr)
            return false;
        Translator trial = translator_.trial();
        operand(trial, argument_);
        return !trial.failure() || trial.could_join_back();
    }

    Node *over_keys()
    {
        if (combination_ != Combination::groups)
            return translator_.fail_for_lack("the view lacks {}: add it to the view's columns",
                                             as_node(call_));
        Aggref *call = compat::copy_node(call_);
        call->aggdirectargs = castNode(List, translator_.value(as_node(call->aggdirectargs)));
        for (TargetEntry *argument : each<TargetEntry>(call->args))
            argument->expr = as_expr(operand(translator_, as_node(argument->expr)));
        call->aggfilter = as_expr(translator_.value(filter_));
        return as_node(call);
    }

    Node *extreme()
    {
        const Partial found = partial(call_->aggfnoid, argument_);
        if (found.column == nullptr)
            return is_of_keys() ? over_keys() : fail_for_lack_of(call_->aggfnoid, argument_);
        if (combination_ == Combination::none)
            return found.column;
        Aggref *call = make_aggregate(call_->aggfnoid, found.column, found.filter);
        call->aggtype = call_->aggtype; // min() and max() can be polymorphic
        call->aggcollid = call_->aggcollid;
        call->inputcollid = call_->inputcollid;
        return as_node(call);
    }

    // How often a group's key counts. The filter leaves out the groups where that is never.
    Partial repetitions()
    {
        Partial rows = partial(F_COUNT_, nullptr);
        if (rows.column != nullptr && filter_ != nullptr && rows.filter == nullptr)
            rows.filter = is_positive(rows.column);
        return rows;
    }

    // count(argument), where the argument is a key: the rows of the groups that have one.
    Partial rows_with_value()
    {
        Partial rows = repetitions();
        NullTest *test = makeNode(NullTest);
        test->arg = as_expr(translator_.key(argument_));
        test->nulltesttype = IS_NOT_NULL;
        rows.filter = make_and_qual(is_true(rows.filter), as_node(test));
        return rows;
    }

    Node *count()
    {
        const Oid function = argument_ != nullptr ? F_COUNT_ANY : F_COUNT_;
        Partial found = partial(function, argument_);
        if (found.column == nullptr && is_of_keys())
            found = rows_with_value();
        if (found.column == nullptr)
            return fail_for_lack_of(function, argument_);
        if (combination_ == Combination::none)
            return found.column;
        // The sum of no rows is NULL.
        CoalesceExpr *total = makeNode(CoalesceExpr);
        total->coalescetype = INT8OID;
        total->args =
            list_make2(cast(add_up(F_SUM_INT8, found.column, found.filter), INT8OID), make_int8(0));
        return as_node(total);
    }

    // Of the sum's type, or numeric in place of bigint.
    Node *sum(const Addition &addition)
    {
        if ((addition.type == FLOAT4OID || addition.type == FLOAT8OID) &&
            (combination_ == Combination::groups || call_->aggorder != NIL) &&
            integrity() == Integrity::enforced)
            translator_.fail("{} of floats depends on the order of the rows: use numeric, or set "
                             "restock.query_rewrite_integrity to trusted",
                             as_node(call_));
        if (const Partial found = partial(addition.sum, argument_); found.column != nullptr)
            return combination_ == Combination::none
                       ? found.column
                       : add_up(addition.resum, found.column, found.filter);

        if (addition.division == F_NUMERIC_DIV && is_of_keys()) {
            const Partial rows = repetitions();
            if (rows.column == nullptr)
                return fail_for_lack_of(F_COUNT_, nullptr);
            Node *product =
                make_call(F_NUMERIC_MUL, list_make2(cast(translator_.value(argument_), NUMERICOID),
                                                    cast(rows.column, NUMERICOID)));
            return add_up(F_SUM_NUMERIC, product, rows.filter);
        }
        return fail_for_lack_of(addition.sum, argument_);
    }

    // With no values the sum is NULL, so nothing is divided by zero.
    Node *average(const Addition &addition)
    {
        const bool is_numeric = addition.division == F_NUMERIC_DIV;
        Node *total = cast(sum(addition), is_numeric ? NUMERICOID : addition.type);
        return make_call(addition.division,
                         list_make2(total, cast(count(), is_numeric ? NUMERICOID : FLOAT8OID)));
    }

    Translator &translator_;
    const PairedView &view_;
    Aggref *call_;
    Node *argument_;
    Node *filter_;
    Combination combination_;
};

} // namespace

Node *translate_aggregate(Translator &translator, Aggref *call, Combination combination)
{
    return Combiner(translator, call, combination).translate();
}

Node *group_has_rows()
{
    return is_positive(add_up(F_COUNT_, nullptr, nullptr));
}

} // namespace restock::rewrite
