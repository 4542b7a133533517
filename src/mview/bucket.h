// A function of a range key that never decreases, such as date_trunc('week', key).
#pragma once

#include "mview/spans.h"

namespace restock {

class Bucket {
public:
    // nullptr unless the expression is such a function of the key. Both are simplified.
    static Bucket *recognize(Node *expression, Node *key);

    // The values that the function takes on the keys of a span, and perhaps some more.
    // With `whole`, the result ends where the next bucket starts, so that it can be a range bound.
    Span image(const Span &keys, const KeySpace &values, bool whole) const;

    // Whether the function is known not to decrease on the span. image() needs that.
    bool keeps_order(const Span &keys) const;

private:
    bool is_sortable_label(Node *expression);
    bool is_monotonic(Node *expression);
    bool is_monotonic_call(Oid function, List *arguments);
    bool enters_local_time(Node *instant, Node *zone);
    Span value_at(int64 key, const KeySpace &values) const;
    Vector<int64> clock_changes(int64 first, int64 last) const;
    Cut start_of_next(int64 key, const Cut &after_bucket, const KeySpace &values) const;

    Node *key_ = nullptr;
    Oid key_type_ = InvalidOid;
    bool is_label_ = false;
    Vector<pg_tz *> zones_;
    ExprState *state_ = nullptr;
    ExprContext *context_ = nullptr;
};

bool is_discrete(Oid type);

} // namespace restock
