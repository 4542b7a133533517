// A view's query in the form that the aggregator runs. See "The aggregator" in README.md.
#pragma once

#include "mview/star_row.h"

namespace restock {

struct StarQuery {
    struct Join {
        size_t table;
        bool is_outer;
        int key; // a place, like the next
        int parent_key;
        Formula filter; // on the table alone
    };

    struct Grouping {
        Formula formula;
        int place;
    };

    // A column of the fact, with all that follows from its value.
    struct Axis {
        AttrNumber column;
        int place;
        Vector<Join> joins; // parents first
        Formula filter;
        Vector<Grouping> groupings;
        bool is_grouped_by_value = false; // so the other groupings need not be compared
    };

    // An argument of aggregates, from the fact alone.
    struct Measure {
        enum class Kind { presence, integer, numeric };
        Formula formula;
        Kind kind;
        int length; // of an integer
        bool has_extremes = false;
    };

    struct Aggregate {
        enum class Kind { rows, count, sum, avg, min, max };
        Kind kind;
        size_t measure;
        int place;
    };

    StarRow row;
    Formula filter; // on the fact alone
    Vector<Axis> axes;
    Vector<Measure> measures;
    Vector<Aggregate> aggregates;
    Formula having;
    Vector<Formula> outputs;
    bool has_group_by = false;
    const char *obstacle = nullptr; // if set, the query is not of this form, and the rest is unset
};

// The bound, if any, is a condition on the query's output, whose columns are Vars numbered from 1.
StarQuery *recognize_star(const Survey &survey, Node *bound);

} // namespace restock
