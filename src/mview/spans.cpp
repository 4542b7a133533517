#include "mview/spans.h"

#include "pg/trees.h"

extern "C" {
#include "utils/typcache.h"
}

namespace restock {
namespace {

PartitionRangeDatum *key_column(PartitionRangeDatumKind kind, Const *value)
{
    PartitionRangeDatum *column = makeNode(PartitionRangeDatum);
    column->kind = kind;
    column->value = as_node(value);
    column->location = -1;
    return column;
}

} // namespace

KeySpace::KeySpace(PartitionKey key)
{
    if (key->strategy == PARTITION_STRATEGY_HASH) {
        *this = KeySpace(INT4OID, InvalidOid);
        return;
    }
    for (int i = 0; i < key->partnatts; i++) {
        auto *compare = make<FmgrInfo>();
        fmgr_info(key->partsupfunc[i].fn_oid, compare);
        columns_.push_back({key->parttypid[i], key->partcollation[i], compare});
    }
}

KeySpace::KeySpace(Oid type, Oid collation)
{
    columns_.push_back(
        {type, collation, &lookup_type_cache(type, TYPECACHE_CMP_PROC_FINFO)->cmp_proc_finfo});
}

Cut KeySpace::edge(PartitionRangeDatumKind kind, bool after) const
{
    Cut cut{NIL, after};
    for (size_t i = 0; i < columns_.size(); i++)
        cut.key = lappend(cut.key, key_column(kind, nullptr));
    return cut;
}

int KeySpace::compare(const Cut &a, const Cut &b) const
{
    for (int i = 0; i < static_cast<int>(columns_.size()); i++) {
        const PartitionRangeDatum *left = a.column(i);
        const PartitionRangeDatum *right = b.column(i);
        if (left->kind != right->kind)
            return left->kind < right->kind ? -1 : 1;
        if (left->kind != PARTITION_RANGE_DATUM_VALUE)
            break;
        if (const int order =
                DatumGetInt32(FunctionCall2Coll(columns_[i].compare, columns_[i].collation,
                                                castNode(Const, left->value)->constvalue,
                                                castNode(Const, right->value)->constvalue)))
            return order;
    }
    return static_cast<int>(a.after) - static_cast<int>(b.after);
}

bool KeySpace::is_point(const Span &span) const
{
    return !span.low.after && compare({span.low.key, true}, span.high) == 0;
}

Span KeySpace::point(const Datum *values, const bool *nulls) const
{
    List *key = NIL;
    for (size_t i = 0; i < columns_.size(); i++) {
        if (nulls[i])
            return null();
        int16 length = 0;
        bool by_value = false;
        get_typlenbyval(columns_[i].type, &length, &by_value);
        key = lappend(
            key, key_column(PARTITION_RANGE_DATUM_VALUE,
                            makeConst(columns_[i].type, -1, columns_[i].collation, length,
                                      datumCopy(values[i], by_value, length), false, by_value)));
    }
    return {{key, false}, {key, true}};
}

Span KeySpace::point(Datum value) const
{
    Assert(columns_.size() == 1);
    const std::array<Datum, PARTITION_MAX_KEYS> values{value};
    const std::array<bool, PARTITION_MAX_KEYS> nulls{};
    return point(values.data(), nulls.data());
}

Vector<Span> KeySpace::spans_of(const PartitionBoundSpec *bound) const
{
    Vector<Span> spans;
    if (bound->strategy == PARTITION_STRATEGY_RANGE)
        spans.push_back({{bound->lowerdatums, false}, {bound->upperdatums, false}});
    else if (bound->strategy == PARTITION_STRATEGY_HASH)
        spans.push_back(point(Int32GetDatum(bound->remainder)));
    for (const Const *value : each<Const>(bound->listdatums))
        spans.push_back(value->constisnull ? null() : point(value->constvalue));
    normalize(spans);
    return spans;
}

bool KeySpace::can_bound(char strategy, const Span &span) const
{
    return strategy == PARTITION_STRATEGY_RANGE ? !span.low.after && !span.high.after
                                                : is_point(span);
}

PartitionBoundSpec *KeySpace::bound_of(char strategy, std::span<const Span> spans,
                                       int modulus) const
{
    PartitionBoundSpec *bound = makeNode(PartitionBoundSpec);
    bound->strategy = strategy;
    bound->location = -1;
    bound->is_default = spans.empty();
    for (const Span &span : spans) {
        if (strategy == PARTITION_STRATEGY_RANGE) {
            bound->lowerdatums = span.low.key;
            bound->upperdatums = span.high.key;
        } else if (strategy == PARTITION_STRATEGY_HASH) {
            bound->modulus = modulus;
            bound->remainder = DatumGetInt32(span.low.first()->constvalue);
        } else {
            bound->listdatums =
                lappend(bound->listdatums,
                        is_null(span) ? makeNullConst(columns_[0].type, -1, columns_[0].collation)
                                      : span.low.first());
        }
    }
    return bound;
}

void KeySpace::normalize(Vector<Span> &spans) const
{
    std::sort(spans.begin(), spans.end(),
              [&](const Span &a, const Span &b) { return compare(a.low, b.low) < 0; });
    size_t kept = 0;
    for (const Span &span : spans) {
        if (kept == 0 || compare(span.low, spans[kept - 1].high) >= 0)
            spans[kept++] = span;
        else if (compare(span.high, spans[kept - 1].high) > 0)
            spans[kept - 1].high = span.high;
    }
    spans.resize(kept);
}

std::pair<size_t, size_t> KeySpace::overlapping(const Span &span,
                                                std::span<const Span> others) const
{
    const auto first = std::partition_point(others.begin(), others.end(), [&](const Span &other) {
        return compare(other.high, span.low) <= 0;
    });
    const auto end = std::partition_point(
        first, others.end(), [&](const Span &other) { return compare(other.low, span.high) < 0; });
    return {first - others.begin(), end - others.begin()};
}

Vector<Span> KeySpace::subtract(const Span &span, std::span<const Span> others) const
{
    Vector<Span> rest;
    Cut from = span.low;
    const auto [first, end] = overlapping(span, others);
    for (const Span &other : others.subspan(first, end - first)) {
        if (compare(from, other.low) < 0)
            rest.push_back({from, other.low});
        from = other.high;
    }
    if (compare(from, span.high) < 0)
        rest.push_back({from, span.high});
    return rest;
}

PartitionBoundSpec *bound_of_partition(Oid partition)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
    if (!HeapTupleIsValid(row))
        return nullptr;
    bool is_null = false;
    const Datum stored = SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &is_null);
    void *bound = nullptr;
    if (!is_null) {
        char *source = TextDatumGetCString(stored);
        bound = stringToNode(source);
        pfree(source);
    }
    ReleaseSysCache(row);
    return static_cast<PartitionBoundSpec *>(bound);
}

} // namespace restock
