#include "load/control_expression.h"

#include "load/oracle_calls.h"
#include "load/oracle_sql.h"
#include "pg/error_context.h"
#include "pg/sql.h"
#include "pg/types.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace restock {
namespace {

// The server's errors get the string's place, and lose a position in text that nobody wrote.
template <typename Body>
void at_place_of(const ctl::Field &field, Body &&body)
{
    const ctl::Place place = field.expression ? field.expression->place : field.name.place;
    const auto describe = [&] {
        errposition(0);
        errcontext("control file line %d, column %d", place.line, place.column);
    };
    with_error_context(describe, body);
}

// A foreign table's reader did not write its strings, and must not choose what they call: a
// function of theirs would see fields that the table hides.
template <typename Body>
void with_names_for(Relation table, Body &&body)
{
    if (table->rd_rel->relkind != RELKIND_FOREIGN_TABLE) {
        body();
        return;
    }
    const char *schema = quote_identifier(get_namespace_name(RelationGetNamespace(table)));
    with_pinned_settings([&] {
        set_for_now("search_path", psprintf("%s, pg_temp", schema));
        body();
    });
}

int parameter_count(const ctl::Field &field)
{
    return field.expression ? static_cast<int>(field.expression->fields.size()) : 1;
}

// A mask applies to the result of the SQL string.
Node *value_of(oracle::Builder &build, const ctl::Field &field, bool with_zone)
{
    Node *value = oracle::translate(build, field.expression ? field.expression->sql.c_str() : "$1");
    if (!field.is_date())
        return value;
    oracle::Nodes arguments = oracle::nodes({value});
    if (!field.mask.empty())
        arguments.push_back(build.text(field.mask.c_str()));
    return oracle::translate_call(build, with_zone ? "to_timestamp_tz" : "to_date", arguments);
}

class ExpressionReader final : public ValueReader {
public:
    ExpressionReader(const ctl::Table &clause, int number, Relation table, int column,
                     const Encoding &encoding)
        : target_(FieldTarget::column_of(table, column))
    {
        const ctl::Field &field = clause.fields[number];
        const int count = parameter_count(field);
        context_->ecxt_param_list_info = makeParamList(count);
        for (int i = 0; i < count; i++) {
            const int input = field.expression ? field.expression->fields[i] : number;
            const char *name = clause.fields[input].name.text.c_str();
            inputs_.push_back(
                {make_field_reader(input, {name, TEXTOID, -1, target_.role}, encoding),
                 make<Column>()});
        }
        get_typlenbyval(target_.type, &length_, &by_value_);
        at_place_of(field, [&] {
            Expr *value = nullptr;
            with_names_for(table, [&] {
                oracle::Builder build(count);
                value = build.finish(value_of(build, field, target_.type == TIMESTAMPTZOID),
                                     target_.type, target_.typmod);
            });
            state_ = ExecInitExpr(expression_planner(value), nullptr);
        });
    }

    void read(const core::RecordBatch &records, Rows rows, Column &result,
              ValueFaults &faults) override
    {
        for (const Parameter &input : inputs_)
            input.reader->read(records, rows, *input.values, faults);
        result.has_nulls = true;
        for_each_value(
            rows, [&](int row) { evaluate(row, result); },
            [&](int row, const ErrorData &error) {
                faults.add(row, error.sqlerrcode,
                           psprintf("Column \"%s\" could not be computed: %s", target_.column,
                                    error_text(error)));
            });
    }

private:
    struct Parameter {
        ValueReader *reader;
        Column *values;
    };

    void evaluate(int row, Column &result)
    {
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context_);
        ParamExternData *parameter = context_->ecxt_param_list_info->params;
        for (const Parameter &input : inputs_)
            *parameter++ = {input.values->values[row], input.values->nulls[row], 0, TEXTOID};
        result.values[row] = 0;
        result.nulls[row] = true;
        bool is_null = false;
        const Datum value = ExecEvalExprSwitchContext(state_, context_, &is_null);
        if (!is_null)
            result.values[row] =
                by_value_ ? as_stored(value, length_) : datumCopy(value, false, length_);
        result.nulls[row] = is_null;
    }

    FieldTarget target_;
    Vector<Parameter> inputs_;
    ExprContext *context_ = CreateStandaloneExprContext();
    ExprState *state_ = nullptr;
    int16 length_ = 0;
    bool by_value_ = false;
};

} // namespace

ValueReader *make_expression_reader(const ctl::Table &clause, int field, Relation table, int column,
                                    const Encoding &encoding)
{
    return make<ExpressionReader>(clause, field, table, column, encoding);
}

Oid expression_type(const ctl::Field &field)
{
    Oid type = InvalidOid;
    at_place_of(field, [&] {
        oracle::Builder build(parameter_count(field));
        type = exprType(value_of(build, field, field.type == ctl::Field::Type::timestamp_tz));
    });
    return type == UNKNOWNOID ? TEXTOID : getBaseType(type);
}

} // namespace restock
