// Makes the target's rows from the source's: columns by name, casts, defaults, generated columns.
#pragma once

#include "check/expression.h"

namespace restock {

// `why` ends the sentence.
const char *conversion_reason(const char *value, const char *column, Oid type, int32 typmod,
                              const char *why);

class Conversion {
public:
    // With omit, columns that the source lacks get no defaults either.
    enum class Generated { compute, take_from_source, omit };

    // Sets up batch.target. A source column that the target lacks raises 42703.
    Conversion(RowBatch &batch, Relation target, Generated generated);

    void run();

    // Whether the target's rows only rearrange the source's values.
    bool computes_nothing() const { return steps_.empty(); }

    // Puts back, into a loaded row, the values that failed only a length limit or a domain.
    void loosen(int row, Datum *values, bool *nulls) const;

private:
    struct Step {
        int column;
        int source; // -1 for a default or a generated column
        BatchExpression *to_loose;
        BatchExpression *to_column;
        Column *loose;
        Column *result;
    };

    void plan_column(Relation target, int column, int source);
    void plan_expression(Relation target, int column);
    void match_columns(Relation target) const;
    void convert(const Step &step);
    void evaluate(const Step &step);

    RowBatch *batch_;
    Vector<Step> steps_;
    bool is_replay_;
};

} // namespace restock
