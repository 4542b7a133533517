#include "check/quick_predicate.h"

#include "pg/trees.h"
#include "pg/types.h"

#include "core/numeric.h"

extern "C" {
#include "access/stratnum.h"
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

// From 0, or -1 for anything but a user column.
int column_of(Expr *operand)
{
    Node *expression = without_relabeling(as_node(operand));
    return IsA(expression, Var) ? std::max(castNode(Var, expression)->varattno - 1, -1) : -1;
}

Const *constant_of(void *node)
{
    Node *expression = without_relabeling(as_node(node));
    return IsA(expression, Const) && !castNode(Const, expression)->constisnull
               ? castNode(Const, expression)
               : nullptr;
}

int passing_orders(int strategy)
{
    constexpr int less = 1;
    constexpr int equal = 2;
    constexpr int greater = 4;
    constexpr std::array<int, 7> orders{
        0, less, less | equal, equal, equal | greater, greater, less | greater};
    return orders[strategy];
}

// Empty if the array has a NULL.
std::span<Datum> elements_of(const Const *array)
{
    ArrayType *elements = DatumGetArrayTypeP(array->constvalue);
    if (array_contains_nulls(elements))
        return {};
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(elements), &length, &by_value, &alignment);
    Datum *values = nullptr;
    int count = 0;
    deconstruct_array(elements, ARR_ELEMTYPE(elements), length, by_value, alignment, &values,
                      nullptr, &count);
    return {values, static_cast<size_t>(count)};
}

} // namespace

QuickPredicate *QuickPredicate::compile(Expr *expression, const RowView &view)
{
    auto *predicate = make<QuickPredicate>();
    predicate->view_ = &view;
    for (Expr *conjunct : each<Expr>(make_ands_implicit(expression_planner(expression))))
        if (!predicate->add(conjunct))
            return nullptr;
    return predicate;
}

bool QuickPredicate::add(Expr *conjunct)
{
    if (IsA(conjunct, NullTest)) {
        const auto *test = castNode(NullTest, conjunct);
        const int column = column_of(test->arg);
        terms_.push_back({Term::Kind::not_null, column, 0, 0, 0, {}, nullptr});
        return column >= 0 && test->nulltesttype == IS_NOT_NULL && !test->argisrow;
    }
    if (IsA(conjunct, OpExpr) && list_length(castNode(OpExpr, conjunct)->args) == 2) {
        const auto *comparison = castNode(OpExpr, conjunct);
        const bool flipped = constant_of(linitial(comparison->args)) != nullptr;
        Const *constant = constant_of(list_nth(comparison->args, flipped ? 0 : 1));
        return constant != nullptr &&
               add_comparison(flipped ? get_commutator(comparison->opno) : comparison->opno,
                              comparison->inputcollid,
                              static_cast<Expr *>(list_nth(comparison->args, flipped ? 1 : 0)),
                              {&constant->constvalue, 1}, constant->consttype);
    }
    if (IsA(conjunct, ScalarArrayOpExpr)) {
        const auto *comparison = castNode(ScalarArrayOpExpr, conjunct);
        const Const *array = constant_of(lsecond(comparison->args));
        // The server hashes a long list.
        constexpr size_t longest_list = 16;
        const std::span<Datum> elements = array ? elements_of(array) : std::span<Datum>();
        return comparison->useOr && !elements.empty() && elements.size() <= longest_list &&
               add_comparison(comparison->opno, comparison->inputcollid,
                              static_cast<Expr *>(linitial(comparison->args)), elements,
                              get_element_type(array->consttype));
    }
    return false;
}

bool QuickPredicate::add_comparison(Oid operation, Oid collation, Expr *left,
                                    std::span<Datum> constants, Oid constant_type)
{
    const int column = column_of(left);
    if (column < 0 || !OidIsValid(operation) || !is_builtin(operation))
        return false;
    Oid left_type = InvalidOid;
    Oid right_type = InvalidOid;
    op_input_types(operation, &left_type, &right_type);

    const int strategy =
        constants.size() == 1 ? compat::comparison_strategy(operation, is_builtin) : 0;
    if (same_integer_family(left_type, right_type) &&
        add_integer_range(column, strategy,
                          as_integer(as_stored(constants[0], get_typlen(right_type)))))
        return true;
    if (strategy != 0 && left_type == NUMERICOID && constant_type == NUMERICOID) {
        constants[0] = PointerGetDatum(PG_DETOAST_DATUM(constants[0]));
        terms_.push_back(
            {Term::Kind::numeric, column, 0, 0, passing_orders(strategy), constants, nullptr});
        return true;
    }

    // A leakproof function raises no error that depends on its arguments.
    const Oid function = get_opcode(operation);
    if (!get_func_leakproof(function) || !func_strict(function))
        return false;
    auto *info = make<FmgrInfo>();
    fmgr_info(function, info);
    auto *call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(2)));
    InitFunctionCallInfoData(*call, info, 2, collation, nullptr, nullptr);
    terms_.push_back({Term::Kind::any_of, column, 0, 0, 0, constants, call});
    return true;
}

bool QuickPredicate::add_integer_range(int column, int strategy, int64 constant)
{
    if (strategy == 0 || strategy == ROWCOMPARE_NE || constant == INT64_MIN ||
        constant == INT64_MAX)
        return false;
    Term *range = std::ranges::find_if(terms_, [&](const Term &term) {
        return term.kind == Term::Kind::integer_range && term.column == column;
    });
    if (range == terms_.end())
        range = &terms_.push_back(
            {Term::Kind::integer_range, column, INT64_MIN, INT64_MAX, 0, {}, nullptr});
    if (strategy <= BTEqualStrategyNumber)
        range->high = std::min(range->high, constant - (strategy == BTLessStrategyNumber ? 1 : 0));
    if (strategy >= BTEqualStrategyNumber)
        range->low = std::max(range->low, constant + (strategy == BTGreaterStrategyNumber ? 1 : 0));
    return true;
}

void QuickPredicate::test(const Term &term, Rows rows, bool *doubtful) const
{
    const Column &column = view_->column(term.column);
    // A comparison with NULL is NULL, which passes.
    const auto doubt_unless = [&](auto &&passes) {
        for (const int row : rows)
            if (!column.nulls[row] && !passes(column.values[row]))
                doubtful[row] = true;
    };
    switch (term.kind) {
    case Term::Kind::not_null:
        if (column.has_nulls)
            for (const int row : rows)
                doubtful[row] |= column.nulls[row];
        break;
    case Term::Kind::integer_range:
        doubt_unless([low = term.low, high = term.high](Datum value) {
            return as_integer(value) >= low && as_integer(value) <= high;
        });
        break;
    case Term::Kind::numeric:
        doubt_unless([constant = core::NumericView(varlena_bytes(term.constants[0])),
                      orders = term.passing_orders](Datum value) {
            if (!is_plain_varlena(value) || !constant.finite())
                return false;
            const core::NumericView number(varlena_bytes(value));
            return number.finite() && (orders >> (number.compare(constant) + 1) & 1) != 0;
        });
        break;
    case Term::Kind::any_of:
        doubt_unless([&](Datum value) {
            term.call->args[0].value = value;
            return std::ranges::any_of(term.constants, [&](Datum constant) {
                term.call->args[1].value = constant;
                return DatumGetBool(FunctionCallInvoke(term.call));
            });
        });
        break;
    }
}

void QuickPredicate::find_doubtful(Rows rows, Selection &doubtful) const
{
    std::array<bool, batch_capacity> flags{};
    for (const Term &term : terms_)
        test(term, rows, flags.data());
    const void *flag = memchr(flags.data(), 1, flags.size());
    while (flag != nullptr) {
        const size_t row = static_cast<const bool *>(flag) - flags.data();
        doubtful.add(static_cast<int>(row));
        flag = memchr(flags.data() + row + 1, 1, flags.size() - row - 1);
    }
}

} // namespace restock
